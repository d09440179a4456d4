"""Textual LLVM IR, made ready to be linked into an empty gpu.module."""

import re

from flyviz import tools
from flyviz.findings import LoweringError
from flyviz.lowering.origins import SNIPPET
from flyviz.syntax.llvm_statements import STARTS_INSTRUCTION, statements

_DEFINE = re.compile(r'\s*define\b[^@]*(@(?:"[^"]*"|[\w$.-]+))')
_OWN_DEBUG_INFO = re.compile(
    r",? !dbg !\d+|^[ \t]*(?:#dbg_|(?:tail )?call void @llvm\.dbg\.|!llvm\.dbg\.cu|target |@llvm\.used ).*", re.M
)
_OWN_DEBUG_NODE = re.compile(r"^(!\d+ = )(?:distinct )?!DI.*", re.M)  # a loop's metadata may still name it
_GRAPHICS = re.compile(r"\bdefine\b[^@\n]*\bamdgpu_(?:[pvcghle]s|gfx)(?![a-z])")
_FIRST_NODE = 1_000_000  # above any metadata that the snippet has
_UNIT, _FILE, _VERSION, _TYPE = (f"!{_FIRST_NODE - n}" for n in range(1, 5))


def triple(source: str) -> str:
    return "amdgcn--" if _GRAPHICS.search(source) else "amdgcn-amd-amdhsa"


def code_object_version(source: str) -> str:
    """The empty module must agree with the snippet's own flag."""
    match = re.search(r'!"amdhsa_code_object_version", i32 (\d+)', source)
    return match[1] if match else "600"


def _mended(source: str) -> str:
    """Setting the target aside can empty an attribute group, and linked modules must agree on how flags merge."""
    source = re.sub(r"(?m)^(attributes #\d+ = \{) *\}", r'\1 "flyviz" }', source)
    return re.sub(r'i32 \d(?=, !"Debug Info Version")', "i32 2", source)


def linkable(source: str, line_maps: bool) -> str:
    """The IR with every function marked as used, and a debug location on each instruction.

    The locations map the ISA back to these lines. They also make LLVM verify the module as it reads it.
    """
    lines, nodes, functions, scope = [], [], [], ""
    bare = _OWN_DEBUG_NODE.sub(r'\1!{!"flyviz"}', _OWN_DEBUG_INFO.sub("", _mended(source)))
    for number, line in enumerate(statements(bare), 1):
        node = f"!{_FIRST_NODE + number}"
        if head := _DEFINE.match(line):
            functions.append(f"ptr {head[1]}")
            scope = node if line_maps and line.endswith("{") else ""
            if scope:
                line = f"{line[:-1]}!dbg {node} {{"
                nodes.append(
                    f'{node} = distinct !DISubprogram(name: "f", file: {_FILE}, line: {number}, scopeLine: {number}, '
                    f"type: {_TYPE}, spFlags: DISPFlagDefinition, unit: {_UNIT})"
                )
        elif line.strip() == "}":
            scope = ""
        elif scope and STARTS_INSTRUCTION.match(line) and not line.endswith((",", "[", "(", "}")):
            line = f"{line}, !dbg {node}"
            nodes.append(f"{node} = !DILocation(line: {number}, scope: {scope})")
        lines.append(line)
    if not functions:
        raise LoweringError("The LLVM IR defines no function: put it in `define amdgpu_kernel void @k(...) { ... }`.")
    version_flag = []
    if '"Debug Info Version"' not in source:
        version_flag = [
            f"!llvm.module.flags = !{{{_VERSION}}}",
            f'{_VERSION} = !{{i32 2, !"Debug Info Version", i32 3}}',
        ]
    return "\n".join(
        [
            *lines,
            f'@llvm.used = appending global [{len(functions)} x ptr] [{", ".join(functions)}], section "llvm.metadata"',
            f"!llvm.dbg.cu = !{{{_UNIT}}}",
            *version_flag,
            f"{_UNIT} = distinct !DICompileUnit(language: DW_LANG_C, file: {_FILE}, emissionKind: LineTablesOnly)",
            f'{_FILE} = !DIFile(filename: "{SNIPPET}", directory: "")',
            f"{_TYPE} = !DISubroutineType(types: !{{}})",
            *nodes,
        ]
    )


def parse_error(source: str) -> LoweringError:
    """The bindings say only that the IR did not load; llvm-as, where it is installed, says where and why."""
    try:
        line, message = tools.first_error(
            tools.run("llvm-as", "Finding the line", "--disable-output", text=_mended(source)).stderr
        )
    except tools.MissingTool as missing:
        line, message = None, str(missing)
    return LoweringError(f"The LLVM IR does not parse: {message or 'LLVM gives no reason'}", line)
