"""MLIR as people have it, made into a gpu.module of ROCDL whose work cannot be optimised away."""

import re
from collections.abc import Iterator
from typing import Any

from flyviz.findings import Finding, LoweringError
from flyviz.lowering.jobs import Job
from flyviz.lowering.origins import SNIPPET
from flyviz.lowering.panes import source_line
from flyviz.lowering.worker.mlir import device_library
from flyviz.lowering.worker.mlir.bindings import children, has_pass, ir, parse, run_passes, symbol_name
from flyviz.targets import target

_HAS_FUNCTIONS = re.compile(r'^\s*"?(?:(?:func|llvm|gpu)\.func|(?:gpu\.|builtin\.)?module)\b', re.M)
_TOP_LEVEL = re.compile(r"^[ \t]*(?:memref\.global|llvm\.mlir\.global)\b.*", re.M)
_ALIAS = re.compile(r"^[ \t]*[#!][\w$.]+ *=.*", re.M)
_VALUE = r"%[\w$.-]+(?<!-)"
_TYPE_CLASH = re.compile(
    rf"use of value '({_VALUE})' expects different type than prior uses: '(.*?)' (?:\(aka '.*?'\) )?vs "
)
_LOCATION_ALIAS = re.compile(r"^[ \t]*#[\w$.]+ *= *loc\(.*", re.M)
_LOCATION_PIECE = re.compile(r'("(?:[^"\\\n]|\\.)*+"|//.*|(?<![\w.$%@#^])loc\(|[()])')
_EXTERNAL = "#llvm.linkage<external>"
_PLACEHOLDER = "none"
_MAX_FREE_VALUES = 200
_MAX_NESTING = 500


def _without_locations(text: str) -> str:
    """The snippet's own `loc(...)` would take the place of its lines in the line maps."""
    text = _LOCATION_ALIAS.sub("", text)
    kept, depth = [], 0
    for piece in _LOCATION_PIECE.split(text):
        if depth or piece == "loc(":
            depth += (piece in ("(", "loc(")) - (piece == ")")
            piece = "\n" * piece.count("\n")
        kept.append(piece)
    return "".join(kept)


def _parsed(text: str, before: str = "", after: str = "") -> Any:
    """Parses `text` between two pieces of wrapping, which go on its first and last lines. Aliases must be outermost."""
    aliases = " ".join(re.sub(r"//.*", "", alias) for alias in _ALIAS.findall(text))
    return parse(f"{aliases} module {{ {before} {_ALIAS.sub('', text)}\n{after} }}", SNIPPET)


def _from_bare_operations(text: str) -> Any:
    """A function whose arguments are the free values. The parser's complaints give away their types."""
    code = re.sub(r'//.*|"[^"\n]*"', "", text)
    left_sides = re.findall(rf"((?:{_VALUE}(?::\d+)?\s*,\s*)*{_VALUE}(?::\d+)?)\s*=", code)
    block_arguments = re.findall(r"\^\w+\([^)]*\)|(?:scf\.(?:parallel|forall)|affine\.parallel) *\([^)]*\)", code)
    defined = set(re.findall(_VALUE, " ".join(left_sides + block_arguments)))
    free = {name: _PLACEHOLDER for name in re.findall(_VALUE, code) if name not in defined}
    if len(free) > _MAX_FREE_VALUES:
        raise LoweringError(f"The snippet has over {_MAX_FREE_VALUES} free values; put it in a func.func.")
    outside, body = " ".join(_TOP_LEVEL.findall(re.sub(r"//.*", "", text))), _TOP_LEVEL.sub("", text)
    while True:
        signature = ", ".join(f"{name}: {kind}" for name, kind in free.items())
        try:
            return _parsed(body, f"{outside} func.func @{SNIPPET}({signature}) {{", "func.return }")
        except LoweringError as error:
            clash = _TYPE_CLASH.search(str(error))
            if not clash or free.get(clash[1]) != _PLACEHOLDER:
                raise
            free[clash[1]] = clash[2]


def _return_unused(function: Any) -> None:
    """Makes a function that returns nothing return the results that it computes and never uses."""
    signature = ir.FunctionType(ir.TypeAttr(function.attributes["function_type"]).value)
    if len(function.regions[0].blocks) != 1:
        return
    *operations, terminator = function.regions[0].blocks[0].operations
    unused = [result for operation in operations for result in operation.results if not any(True for _ in result.uses)]
    ir.Operation.create("func.return", operands=unused, loc=ir.Location.unknown(), ip=ir.InsertionPoint(terminator))
    terminator.erase()
    function.attributes["function_type"] = ir.TypeAttr.get(
        ir.FunctionType.get(signature.inputs, [v.type for v in unused])
    )


def _within(operation: Any) -> Iterator[Any]:
    for nested in (
        child.operation for region in operation.regions for block in region.blocks for child in block.operations
    ):
        yield nested
        yield from _within(nested)


def _unused_lines(module: Any) -> Iterator[int | None]:
    """Results in a loop, a branch or a finished kernel cannot be returned for the user."""
    for operation in _within(module):
        computes = len(operation.results) and not len(operation.regions) and "constant" not in operation.name
        if computes and not any(True for result in operation.results for _ in result.uses):
            yield source_line(str(operation.location))


def _make_lds_static(gpu_module: Any) -> None:
    """A GPU has no malloc, so each memref.alloc of a fixed size in LDS becomes a global."""
    for number, allocation in enumerate(
        [operation for operation in _within(gpu_module) if operation.name == "memref.alloc"]
    ):
        if not len(allocation.operands) and re.search(
            r"(?:<workgroup>|, 3(?: : i\d+)?)>$", str(allocation.result.type)
        ):
            kind, name = allocation.result.type, f"lds{number}.{SNIPPET}"
            variable = parse(f"memref.global @{name} : {kind} = uninitialized", "flyviz")
            if "alignment" in allocation.attributes:
                variable.attributes["alignment"] = allocation.attributes["alignment"]
            ir.InsertionPoint.at_block_begin(gpu_module.regions[0].blocks[0]).insert(variable)
            for user in [use.owner.operation for use in allocation.result.uses]:
                if user.name == "memref.dealloc":
                    user.erase()
            with ir.InsertionPoint(allocation), allocation.location:
                address = ir.Operation.create("memref.get_global", [kind], [], {"name": ir.FlatSymbolRefAttr.get(name)})
            allocation.result.replace_all_uses_with(address.result)
            allocation.erase()


def _flattened(module: Any) -> list[Any]:
    return [
        inner
        for child in children(module)
        for inner in (_flattened(child) if child.name == "builtin.module" else [child])
    ]


def _device_code(module: Any) -> Any:
    """The snippet's own gpu.modules without their host code, or else all of it in a new one."""
    operations = _flattened(module)
    own = [operation for operation in operations if operation.name == "gpu.module"]
    device = parse("module {}" if own else f"module {{ gpu.module @{SNIPPET} {{}} }}", "flyviz")
    block = (device if own else children(device)[0]).regions[0].blocks[0]
    for operation in reversed(own or operations):
        if "targets" in operation.attributes:
            del operation.attributes["targets"]
        ir.InsertionPoint.at_block_begin(block).insert(operation.detach_from_parent())
    return device


def _as_kernel(function: Any) -> None:
    """A kernel returns nothing, so what the function returned is stored through one more argument."""
    function.attributes["rocdl.kernel"] = ir.UnitAttr.get()
    blocks = list(function.regions[0].blocks)
    returns = [last for block in blocks if (last := list(block.operations)[-1].operation).name == "llvm.return"]
    if not (returns and len(returns[0].operands)):
        return
    inputs = [str(argument.type) for argument in blocks[0].arguments] + ["!llvm.ptr<1>"]
    function.attributes["function_type"] = ir.TypeAttr.get(ir.Type.parse(f"!llvm.func<void ({', '.join(inputs)})>"))
    out = blocks[0].add_argument(ir.Type.parse(inputs[-1]), ir.Location.unknown())
    for name in ("res_attrs", "arg_attrs"):
        if name in function.attributes:
            del function.attributes[name]
    for terminator in returns:
        with ir.InsertionPoint(terminator), terminator.location:
            ir.Operation.create("llvm.store", operands=[terminator.operands[0], out])
            ir.Operation.create("llvm.return")
        terminator.erase()


def _is_lds(variable: Any) -> bool:
    return bool(ir.IntegerAttr(variable.attributes["addr_space"]).value == 3)


def _keep_alive(gpu_module: Any, wrapped: set[str]) -> None:
    """Makes kernels of the functions that nothing calls: a plain function starts by waiting for everything."""
    for function in children(gpu_module):
        if function.name == "llvm.func" and symbol_name(function).startswith("_mlir_ciface_"):
            function.erase()  # a wrapper for callers on the host
        elif function.name == "llvm.mlir.global" and symbol_name(gpu_module) == SNIPPET and _is_lds(function):
            function.attributes["linkage"] = ir.Attribute.parse(_EXTERNAL)  # or stores that nothing reads would go
    plain = [
        function
        for function in children(gpu_module)
        if function.name == "llvm.func"
        and len(function.regions[0].blocks)
        and "rocdl.kernel" not in function.attributes
    ]
    called = set(re.findall(r"llvm\.(?:call|mlir\.addressof) (?:\w+ )*@([\w$.]+)", str(gpu_module)) if plain else ())
    for function in plain:
        convention = str(function.attributes["CConv"]) if "CConv" in function.attributes else "ccc"
        if symbol_name(function) in called or "amdgpu" in convention:
            continue
        returns_nothing = str(ir.TypeAttr(function.attributes["function_type"]).value).startswith("!llvm.func<void")
        if (
            symbol_name(function) in wrapped
            or returns_nothing
            or re.search(r"s[._]wait|rsrc|ptr<[78]>|tensor\.", str(function))
        ):
            _as_kernel(function)
        function.attributes["linkage"] = ir.Attribute.parse(_EXTERNAL)


def _pipeline(job: Job, text: str) -> str:
    gpu = target(job.arch)
    bare_pointers = not re.search(r"memref<[^>]*(?:[?*]|strided|affine_map|, #map)", text)
    math = "convert-math-to-rocdl" if device_library.INSTALLED else f"math-expand-ops{{ops={device_library.EXPANDED}}}"
    # Passes with nothing to do are left out, since a small snippet's time goes on setting them up.
    passes = []
    if "atomic" in text:
        passes.append(f"amdgpu-emulate-atomics{{chipset={gpu.chipset}}}")
    if "multi_reduction" in text:
        passes.append("func.func(lower-vector-multi-reduction)")
    if "vector." in text:
        passes.append("convert-vector-to-scf{full-unroll=true}")
    if "memref." in text:
        passes.append("expand-strided-metadata")
    passes.append("lower-affine")
    if "f8" in text or "f4" in text:
        passes.append(f"convert-arith-to-amdgpu{{chipset={gpu.chipset}}}")
    if "math." in text:
        passes.append(math)
    passes.append("convert-scf-to-cf")
    if "vector" in text:
        passes.append("convert-vector-to-llvm")
    passes += [
        f"convert-gpu-to-rocdl{{chipset={gpu.chipset} runtime=HIP "
        f"use-bare-ptr-memref-call-conv={str(bare_pointers).lower()}}}",
        "convert-ub-to-llvm",
        "reconcile-unrealized-casts",
    ]
    return f"gpu.module({','.join(filter(has_pass, passes))})"


def _check_nesting(text: str) -> None:
    depth = 0
    for bracket in re.findall(r"[][(){}]|<|(?<!-)>", text) if len(text) > _MAX_NESTING else ():
        depth = max(depth + (1 if bracket in "([{<" else -1), 0)
        if depth > _MAX_NESTING:
            raise LoweringError(f"The snippet nests deeper than the limit of {_MAX_NESTING}.")


def to_rocdl(job: Job, findings: list[Finding]) -> Any:
    _check_nesting(job.source)
    text = _without_locations(job.source) if "loc(" in job.source else job.source
    text = device_library.with_shuffles(text, job.wave_size, findings)
    module = _parsed(text) if _HAS_FUNCTIONS.search(text) else _from_bare_operations(text)
    if re.search(r"gpu\.launch\s", text):
        run_passes(module, "gpu-kernel-outlining")
    module = _device_code(module)
    for gpu_module in children(module) if "memref.alloc" in text else ():
        _make_lds_static(gpu_module)
    called = set(re.findall(r"(?:call|constant) @([\w$.]+)", text))
    wrapped = set()
    for function in (
        function for gpu_module in children(module) for function in children(gpu_module) if function.name == "func.func"
    ):
        if symbol_name(function) not in called and str(function.attributes["function_type"]).endswith("-> ()"):
            _return_unused(function)
            wrapped.add(symbol_name(function))
    if line := next(_unused_lines(module), None):
        message = "Nothing uses this result, so the compiler may remove what computes it. Store it somewhere."
        findings.append(Finding("note", "unused-result", message, line))
    run_passes(module, _pipeline(job, text))
    expanded = re.search(rf"math\.({device_library.EXPANDED.replace(',', '|')})\b", text)
    if expanded and not device_library.INSTALLED:
        findings.append(device_library.note(expanded[0]))
    for gpu_module in children(module):
        _keep_alive(gpu_module, wrapped)
    return module
