"""C, C++ and HIP."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from flyviz.bits import Value
from flyviz.patches.hosts.base import Call, Edits, Guard, Host
from flyviz.patches.lacking import lacks_builtin, lacks_intrinsic
from flyviz.patches.strings import String, Template
from flyviz.patches.unified import Replacement
from flyviz.scanners.calls import MAX_CALL, arguments, magic_argument
from flyviz.scanners.cpp.lexing import masked
from flyviz.scanners.cpp.preprocessor import Preprocessor
from flyviz.scanners.cpp.reader import ASM_STATEMENT, follows_a_gpu_test
from flyviz.syntax.spelling import spell

_TEMPLATE_MARKS = re.compile(r"[():;]")
_BUILTIN = re.compile(r"__builtin_amdgcn_(\w+)[\s\\]*\(")
_CALLED = re.compile(r"\w*?amdgcn_(\w+)\s*\(")
_ASM_LABEL = re.compile(r"llvm\.amdgcn\.([\w.]+)")  # declares an intrinsic that has no builtin
_STATEMENT_START = re.compile(r"(?:[;{})]|\belse|\bdo)$")
_WAIT_TEXT = re.compile(r"s_wait\w+ +(?:\w+\(|\d|%)")
_DIRECTIVE = re.compile(r"\n[ \t]*#")
_NO_CODE = re.compile(r"\s*(?:#\s*(?:if|el|endif).*)?")
_NEARBY = 200


class _Line(NamedTuple):
    number: int
    is_old: bool  # it may be built for the old GPU
    is_new: bool
    is_empty: bool


class CHost(Host):
    @cached_property
    def _builds(self) -> tuple[Preprocessor, Preprocessor]:
        text, code = masked(self.text)
        return Preprocessor(text, code, self.here), Preprocessor(text, code, self.there)

    @cached_property
    def _lines_with_a_new_branch(self) -> set[int]:
        """Those in a run of GPU branches of which one is built for the new GPU alone."""
        old, new = self._builds
        rows = (
            _Line(number, old.state(start) != "off", new.state(start) != "off", bool(_NO_CODE.fullmatch(text)))
            for number, (start, text) in enumerate(
                zip(self.source.line_starts, self.lexed.code.split("\n"), strict=True), 1
            )
        )
        numbers: set[int] = set()
        for _, run in groupby(rows, lambda line: line.is_old and line.is_new and not line.is_empty):
            lines = list(run)
            if any(line.is_new and not (line.is_old or line.is_empty) for line in lines):
                numbers.update(line.number for line in lines)
        return numbers

    def guard(self, offset: int) -> Guard:
        old, new = (build.state(offset) for build in self._builds)
        if old == "off":
            return "neither"
        if new == "off":
            return "neither" if self.source.place(offset)[0] in self._lines_with_a_new_branch else "old-only"
        is_tested = follows_a_gpu_test(self.lexed.code, offset)
        return "unsure" if is_tested or new == "other-gpu?" else "both"

    def _template_end(self, start: int) -> int:
        depth = 0
        for mark in _TEMPLATE_MARKS.finditer(self.lexed.code, start):
            depth += {"(": 1, ")": -1}.get(mark[0], 0)
            if depth < 0 or mark[0] == ";" or (mark[0] == ":" and depth == 0):
                return mark.start()
        return len(self.text)

    def templates(self) -> Iterator[Template]:
        code, in_templates, end = self.lexed.code, set(), 0
        has_asm = "asm" in code and bool(re.search(r"\b_*asm_*\b", code))
        while has_asm and (keyword := ASM_STATEMENT.search(code, end)):
            end = self._template_end(keyword.end())
            if strings := self.lexed.strings_in(keyword.end(), end):
                in_templates.update(strings)
                yield Template(strings, True, bool(code[strings[-1].end : end].strip('" \t\n\\')))
        for string in self.lexed.strings:
            if string not in in_templates and (has_asm or self._may_be_assembly(string)):
                yield Template([string], is_whole=False, has_whole_lines=self._is_in_a_macro(string.start))

    def _may_be_assembly(self, string: String) -> bool:
        """In a file with no asm statement of its own."""
        return self._is_in_a_macro(string.start) or bool(_WAIT_TEXT.search(self.text, string.start, string.end))

    def _is_in_a_macro(self, offset: int) -> bool:
        line = self.source.place(offset)[0]
        line_start = self.source.offset(line, 1)
        return self.text.endswith("\\\n", 0, line_start) or self.source.before(offset).lstrip().startswith("#")

    def lacking_calls(self) -> Iterator[Call]:
        code = self.lexed.code
        tested = set(re.findall(r"__has_builtin\s*\(\s*__builtin_amdgcn_(\w+)", code))
        for call in _BUILTIN.finditer(code):
            if lacks_builtin(call[1], self.there) and call[1] not in tested:
                end = min(max(arguments(code, call.end())[1], call.end()), call.end() + MAX_CALL)
                yield Call(call.start(), end, f"__builtin_amdgcn_{call[1]}", call[1])
        for string in self.lexed.strings:
            label = _ASM_LABEL.fullmatch(self.text, string.start, string.end)
            if label and lacks_intrinsic(label[1], self.there):
                yield Call(string.start, string.end, label[0], label[1].replace(".", "_"))

    def _is_a_statement(self, start: int, end: int) -> bool:
        code = self.lexed.code
        before = code[max(start - _NEARBY, 0) : start].rstrip(" \t\n\\")
        follows_a_statement = _STATEMENT_START.search(before) and not re.search(r"\(\s*void\s*\)$", before)
        is_a_macros_body = re.search(r"#\s*define\s+\w+(?:\([^()]*\))?$", before)
        is_closed = code[end : end + _NEARBY].lstrip(" \t").startswith(";")
        return bool(is_closed and (follows_a_statement or re.search(r"\n\s*#.*$", before)) and not is_a_macros_body)

    def with_waits(self, start: int, end: int, waits: Sequence[Value]) -> Edits:
        """Several become one asm statement, which fits wherever the call did."""
        if not _CALLED.match(self.text, start) or _DIRECTIVE.search(self.lexed.code, start, end):
            return ()
        if self.text.endswith("::", 0, start):
            start -= len("::")
        if not waits:
            return (Replacement(start, end, "(void)0"),)
        code = spell(waits[0], "hip").removesuffix(";")
        if len(waits) > 1:
            code = 'asm volatile("{}" ::: "memory")'.format("\\n".join(map(spell, waits)))
        if code.startswith("asm") and not self._is_a_statement(start, end):
            code = f"({{ {code}; }})"
        return (Replacement(start, end, code),)

    def with_operand(self, start: int, end: int, value: Value) -> Edits:
        code = self.lexed.code
        if _DIRECTIVE.search(code, start, end):
            return ()
        if call := _CALLED.match(code, start):
            magic, given = magic_argument(call[1]), arguments(code, call.end())[0]
            if not magic or magic[0] != value.encoding or len(given) < abs(magic[1]) or not given:
                return ()
            start = code.index(given[magic[1]].text, given[magic[1]].start)
            end = start + len(given[magic[1]].text)
        elif code[start] == "{" and len(value.words) > 1:
            return (Replacement(start, end, spell(value, "hip")),)
        elif code[start] == "{":
            end = start + len(code[start : end - 1].rstrip())
            start = end - len(code[start:end].rpartition(",")[2].lstrip())
        elif value.encoding == "buffer_flags" and self._is_in_a_macro(start):
            end = start + len(code[start:end].rstrip())
        else:
            return ()
        return (Replacement(start, end, hex(value.bits)),)
