"""FlyDSL's Python, which is parsed and never run."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property

from flyviz.bits import Value
from flyviz.patches.hosts.base import Call, Edits, Guard, Host
from flyviz.patches.lacking import intrinsic_named, lacks_intrinsic
from flyviz.patches.strings import Template
from flyviz.patches.unified import Replacement
from flyviz.scanners.calls import magic_argument
from flyviz.syntax.spelling import spell

_OPERATION = re.compile(r"(?<!\w)\w*rocdl\.(?:[cr]dna\d\.)?(\w+)\s*\(")
_INTRINSIC = re.compile(r"llvm\.amdgcn\.([\w.]+)")
_TESTS_THE_GPU = re.compile(r"gfx|[cr]dna|(?<![a-z])arch|chip", re.I)
_OPERAND_KEYWORDS = {"cache_policy": ("aux", "cache_modifier"), "buffer_flags": ("flags",)}
_DIALECTS = "flydsl._mlir.dialects"
_OWN_NAME = "llvm_dialect"


def _is_inline_assembly(call: ast.Call) -> bool:
    return getattr(call.func, "attr", getattr(call.func, "id", "")) in ("inline_asm", "InlineAsmOp")


def _assembly_argument(call: ast.Call) -> ast.expr | None:
    named = [keyword.value for keyword in call.keywords if keyword.arg == "asm_string"]
    return next(iter(named or call.args[2:3]), None)


class PythonHost(Host):
    @cached_property
    def _module(self) -> ast.Module:
        """Empty where the text does not parse. Its calls are then named, and not patched."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return ast.Module([], [])

    @cached_property
    def _parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self._module) for child in ast.iter_child_nodes(node)}

    @cached_property
    def _calls(self) -> dict[int, ast.Call]:
        """By where each ends."""
        return {self.span(node)[1]: node for node in self._parents if isinstance(node, ast.Call)}

    def _offset(self, line: int, utf8_column: int) -> int:
        start = self.source.offset(line, 1)
        return start + len(self.text[start : start + utf8_column].encode()[:utf8_column].decode(errors="ignore"))

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def _lines_within(self, nodes: Sequence[ast.expr | ast.stmt]) -> set[int]:
        return {line for node in nodes for line in range(node.lineno, (node.end_lineno or 0) + 1)}

    @cached_property
    def _guarded_lines(self) -> set[int]:
        branches = (node for node in self._parents if isinstance(node, ast.If | ast.IfExp))
        return self._lines_within(
            [node for node in branches if _TESTS_THE_GPU.search(self.text, *self.span(node.test))]
        )

    def guard(self, offset: int) -> Guard:
        return "unsure" if self.source.place(offset)[0] in self._guarded_lines else "both"

    def _template(self, node: ast.expr, is_whole: bool) -> Iterator[Template]:
        if strings := self.lexed.strings_in(*self.span(node)):
            yield Template(strings, is_whole)

    def _may_be_assembly(self, literal: ast.AST) -> bool:
        """Docstrings, messages and what a test looks for are not."""
        parent: ast.AST | None = self._parents[literal]
        if isinstance(parent, ast.Expr | ast.JoinedStr | ast.FormattedValue | ast.Compare):
            return False
        while parent and not isinstance(parent, ast.stmt):
            parent = self._parents.get(parent)
        return not isinstance(parent, ast.Assert | ast.Raise)

    def assembly_calls(self) -> Iterator[tuple[ast.Call, ast.expr]]:
        for call in self._calls.values():
            if _is_inline_assembly(call) and (argument := _assembly_argument(call)):
                yield call, argument

    def function_round(self, node: ast.AST) -> tuple[int, int]:
        """The span of the innermost function that holds it."""
        while node in self._parents and not isinstance(node, ast.FunctionDef):
            node = self._parents[node]
        return self.span(node) if isinstance(node, ast.FunctionDef) else (0, 0)

    def templates(self) -> Iterator[Template]:
        if not re.search("inline_asm|InlineAsmOp", self.text):
            return
        if not self._module.body:
            yield from (Template([string], is_whole=False) for string in self.lexed.strings)
        given = {argument for _, argument in self.assembly_calls()}
        for node in self._parents:
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if isinstance(node, ast.expr) and (is_text or isinstance(node, ast.JoinedStr)):
                yield from self._template(node, node in given) if self._may_be_assembly(node) else ()

    def lacking_calls(self) -> Iterator[Call]:
        ends = {self.span(call.func)[1]: end for end, call in self._calls.items()}
        for call in _OPERATION.finditer(self.lexed.code):
            if lacks_intrinsic(call[1], self.there):
                written = self.text[call.start() : call.end(1)]
                yield Call(call.start(), ends.get(call.end(1), call.end()), written, intrinsic_named(call[1]))
        for string in self.lexed.strings if "call_intrinsic" in self.text else ():
            name = _INTRINSIC.fullmatch(self.text, string.start, string.end)
            if name and lacks_intrinsic(name[1], self.there):
                yield Call(string.start, string.end, name[0], intrinsic_named(name[1]))

    @cached_property
    def _llvm(self) -> tuple[str, Edits]:
        """The module's name for MLIR's llvm dialect, and the import that gives it one if it has none."""
        imports = [node for node in self._module.body if isinstance(node, ast.Import | ast.ImportFrom)]
        for node in imports:
            for alias in node.names if getattr(node, "module", "") == _DIALECTS else ():
                if alias.name == "llvm":
                    return alias.asname or alias.name, ()
        name = _OWN_NAME if re.search(r"(?<![\w.])llvm\b", self.lexed.code) else "llvm"
        statement = f"from {_DIALECTS} import llvm" + (f" as {name}" if name != "llvm" else "")
        ours = [node for node in imports if "flydsl" in ast.unparse(node) and node.col_offset == 0]
        is_preamble = lambda node: isinstance(node, ast.Expr) or "__future__" in self.text[slice(*self.span(node))]  # noqa: E731
        first = next(iter(ours or [node for node in self._module.body if not is_preamble(node)] or self._module.body))
        start = self.source.offset(min(node.lineno for node in [first, *getattr(first, "decorator_list", ())]), 1)
        return name, (Replacement(start, start, f"{statement}\n"),)

    def with_waits(self, start: int, end: int, waits: Sequence[Value]) -> Edits:
        if not (call := self._calls.get(end)):
            return ()
        start = self.span(call)[0]
        module = self.text[slice(*self.span(call.func))].rpartition(".")[0]
        codes, imports = [], ()
        for wait in waits:
            code = spell(wait, "flydsl")
            if code.startswith("rocdl.") and module.endswith("rocdl"):
                codes.append(module + code.removeprefix("rocdl"))
            else:
                llvm, imports = self._llvm
                codes.append(f'{llvm}.inline_asm(None, [], "{spell(wait)}", "", has_side_effects=True)')
        return Replacement(start, end, self._in_place_of(call, codes)), *imports

    def _in_place_of(self, call: ast.Call, codes: list[str]) -> str:
        start, statement = self.span(call)[0], self._parents[call]
        if not (isinstance(statement, ast.Expr) and self.span(statement) == self.span(call)):
            return f"({', '.join(codes)})" if len(codes) > 1 else next(iter(codes), "None")
        starts_its_line = not self.source.before(start).strip() and not self.text.endswith(
            "\\\n", 0, start - len(self.source.before(start))
        )
        return (self.source.new_line(start) if starts_its_line else "; ").join(codes) or "pass"

    def with_operand(self, start: int, end: int, value: Value) -> Edits:
        if not (call := self._calls.get(end)):
            return ()
        given = [keyword.value for keyword in call.keywords if keyword.arg in _OPERAND_KEYWORDS.get(value.encoding, ())]
        magic = magic_argument(getattr(call.func, "attr", ""))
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
        return (Replacement(*self.span(operand), hex(value.bits)),)
