"""FlyDSL's Python, which is parsed and never run."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from flyviz.bits import Value
from flyviz.encodings.counters import WAITS
from flyviz.generations import GFX94, RDNA3, RDNA4
from flyviz.patches.hosts.base import Call, Edits, Guard, Host
from flyviz.patches.hosts.python_assembly import InlineAssembly
from flyviz.patches.hosts.python_tree import Tree
from flyviz.patches.lacking import intrinsic_named, lacks_intrinsic
from flyviz.patches.strings import Template
from flyviz.patches.unified import Replacement
from flyviz.scanners.calls import magic_argument
from flyviz.scanners.python.folding import last_name
from flyviz.scanners.python.reader import GPU_TEST, POLICY_KEYWORDS
from flyviz.syntax.spelling import spell

_ALIAS = re.compile(r"\brocdl +as +(\w+)")
_ENCODES_WAITS = GFX94 | RDNA3 | RDNA4  # where FlyDSL's s_waitcnt takes keywords
_NAMED_IN_A_STRING = re.compile(r"""(?:rocdl, *["']|["'](?=llvm))(llvm\.amdgcn\.([\w.]+)|(\w+))["']""")
_MAY_NAME_AN_OPERATION = re.compile(r"rocdl|dna\d|amdgcn")
_OPERAND_KEYWORDS = {"cache_policy": POLICY_KEYWORDS, "buffer_flags": ("flags",)}
_DIALECTS = "flydsl._mlir.dialects"
_OWN_NAME = "llvm_dialect"


def _is_preamble(node: ast.stmt) -> bool:
    """No import may come before it."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or getattr(node, "module", "") == "__future__"


class PythonHost(Host):
    @cached_property
    def tree(self) -> Tree:
        return Tree(self.text)

    @cached_property
    def assembly(self) -> InlineAssembly:
        return InlineAssembly(self.tree, self.lexed)

    def templates(self) -> Iterator[Template]:
        return self.assembly.templates()

    @cached_property
    def _guarded_lines(self) -> set[int]:
        branches = (node for node in self.tree.parents if isinstance(node, ast.If | ast.IfExp))
        guarded = (node for node in branches if GPU_TEST.search(self.text, *self.tree.span(node.test)))
        return {line for node in guarded for line in range(node.lineno, (node.end_lineno or 0) + 1)}

    def guard(self, offset: int) -> Guard:
        return "unsure" if self.source.place(offset)[0] in self._guarded_lines else "both"

    @cached_property
    def _operations(self) -> list[tuple[int, int, str]]:
        """Most files of a tree name none, and are spared the parser."""
        return list(self._named_operations()) if _MAY_NAME_AN_OPERATION.search(self.text) else []

    def _named_operations(self) -> Iterator[tuple[int, int, str]]:
        """Each place that names one of rocdl's operations, called or not, or an intrinsic."""
        modules = "|".join([r"\w*rocdl(?:\.[cr]dna\d)?", r"[cr]dna\d", *_ALIAS.findall(self.lexed.code)[:9]])
        for operation in re.finditer(rf"(?<!\w)(?:{modules})\.(\w+)", self.lexed.code):
            yield *operation.span(), operation[1]
        for node in self.tree.parents:
            if isinstance(node, ast.ImportFrom) and "rocdl" in (node.module or ""):
                starts = ((self.tree.span(alias)[0], alias.name) for alias in node.names if alias.name not in WAITS)
                yield from ((start, start + len(name), name) for start, name in starts)
            elif isinstance(node, ast.Call) and last_name(node.func) in ("getattr", "call_intrinsic") and node.args[1:]:
                written = self.tree.written(node)
                if name := _NAMED_IN_A_STRING.search(written):
                    start = self.tree.span(node)[0]
                    yield start + name.start(1), start + name.end(1), name[2] or name[3]

    def lacking_calls(self) -> Iterator[Call]:
        for start, end, name in self._operations:
            if lacks_intrinsic(name, self.there) and intrinsic_named(name) not in WAITS:
                yield Call(start, self._call_ends.get(end, end), self.text[start:end], intrinsic_named(name))

    @cached_property
    def _call_ends(self) -> dict[int, int]:
        """By where each function's name ends."""
        return {self.tree.span(call.func)[1]: end for end, call in self.tree.calls.items()}

    def named_waits(self) -> Iterator[Call]:
        for start, end, name in self._operations:
            if intrinsic_named(name) in WAITS:
                yield Call(start, end, self.text[start:end], intrinsic_named(name))

    def _wait_call(self, start: int, end: int) -> ast.Call | None:
        call = self.tree.calls.get(end)
        return call if call and last_name(call.func).startswith("s_wait") and not self.lexed.string_at(start) else None

    def named_counts(self, start: int, end: int) -> dict[str, str]:
        call = self._wait_call(start, end)
        if not call or call.args or not re.search(r"rocdl\.s_waitcnt$", ast.unparse(call.func)):
            return {}
        written = {keyword.arg or "": ast.unparse(keyword.value) for keyword in call.keywords}
        if not written.keys() <= {"vmcnt", "lgkmcnt", "expcnt"}:
            return {}
        return {counter: count for counter, count in written.items() if count != "None"}

    def is_encoded_anew(self, start: int, end: int) -> bool:
        call = self._wait_call(start, end)
        if not call or call.args or last_name(call.func) != "s_waitcnt":
            return True
        return self.there.generation in _ENCODES_WAITS and "dna" not in ast.unparse(call.func)

    @cached_property
    def _llvm(self) -> tuple[str, Edits]:
        """The module's name for MLIR's llvm dialect, and the import that gives it one if it has none."""
        imports = [node for node in self.tree.module.body if isinstance(node, ast.Import | ast.ImportFrom)]
        for node in imports:
            for alias in node.names if getattr(node, "module", "") == _DIALECTS else ():
                if alias.name == "llvm" and not self.tree.is_a_variable(alias.asname or alias.name):
                    return alias.asname or alias.name, ()
        name = _OWN_NAME if re.search(r"(?<![\w.])llvm\b", self.lexed.code) else "llvm"
        statement = f"from {_DIALECTS} import llvm" + (f" as {name}" if name != "llvm" else "")
        ours = (node for node in imports if "flydsl" in ast.unparse(node) and node.col_offset == 0)
        first = next(ours, None) or next(node for node in self.tree.module.body if not _is_preamble(node))
        start = self.source.offset(min(node.lineno for node in [first, *getattr(first, "decorator_list", ())]), 1)
        return name, (Replacement(start, start, f"{statement}\n"),)

    def with_waits(self, start: int, end: int, waits: Sequence[Value]) -> Edits:
        if not (call := self._wait_call(start, end)):
            return ()
        start = self.tree.span(call)[0]
        module = self.tree.written(call.func).rpartition(".")[0]
        codes = []
        imports: Edits = ()
        for wait in waits:
            code = spell(wait, "flydsl")
            if code.startswith("rocdl.") and module.endswith("rocdl"):
                codes.append(module + code.removeprefix("rocdl"))
            else:
                llvm, imports = self._llvm
                codes.append(f'{llvm}.inline_asm(None, [], "{spell(wait)}", "", has_side_effects=True)')
        return Replacement(start, end, self._in_place_of(call, codes)), *imports

    def _in_place_of(self, call: ast.Call, codes: list[str]) -> str:
        start, statement = self.tree.span(call)[0], self.tree.parents[call]
        if not (isinstance(statement, ast.Expr) and self.tree.span(statement) == self.tree.span(call)):
            return f"({', '.join(codes)})" if len(codes) > 1 else next(iter(codes), "None")
        indentation = self.source.before(start)
        is_continued = self.text.endswith("\\\n", 0, start - len(indentation))
        starts_its_line = not indentation.strip() and not is_continued
        return (self.source.new_line(start) if starts_its_line else "; ").join(codes) or "pass"

    def with_operand(self, start: int, end: int, value: Value) -> Edits:
        if not (call := self.tree.calls.get(end)):
            return ()
        given = [keyword.value for keyword in call.keywords if keyword.arg in _OPERAND_KEYWORDS.get(value.encoding, ())]
        magic = magic_argument(last_name(call.func))
        is_plain = call.args and not call.keywords and not any(isinstance(node, ast.Starred) for node in call.args)
        if not given and magic and magic[0] == value.encoding and is_plain and len(call.args) >= abs(magic[1]):
            given = [call.args[magic[1]]]
        if len(given) != 1:
            return ()
        # A call may wrap the number in a type that the operation needs, so only what is inside that is replaced.
        operand = given[0]
        while isinstance(operand, ast.Call):
            numbers = [node for node in operand.args if isinstance(node, ast.Constant)]
            if len(numbers) != 1 or not re.search(r"(?:[iI]nt32|constant)$", ast.unparse(operand.func)):
                return ()
            operand = numbers[0]
        return (Replacement(*self.tree.span(operand), hex(value.bits)),)
