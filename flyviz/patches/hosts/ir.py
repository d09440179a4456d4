"""LLVM IR and MLIR."""

import re
from collections.abc import Iterator, Sequence

from flyviz.bits import Value
from flyviz.patches.hosts.base import Call, Edits, Host
from flyviz.patches.lacking import intrinsic_named, lacks_intrinsic
from flyviz.patches.strings import Template
from flyviz.patches.unified import Replacement
from flyviz.scanners.calls import arguments, magic_argument
from flyviz.syntax.spelling import spell

_ASM = re.compile(r'(?:\b|_)asm [a-z_ =]*"')
_INTRINSIC = re.compile(r"@(llvm\.amdgcn\.([\w.]+))\(")
_CALL_HEAD = re.compile(r"(?:(?:tail|notail|musttail) )?call void $")
_OPERATION = re.compile(r"(?<![\w#!.@%])((?:rocdl|amdgpu|llvm\.amdgcn)\.([\w.]+))")
_WHOLE_WAIT = re.compile(r"rocdl\.[\w.]+ +-?\w+|amdgpu\.memory_counter_wait(?:\s+\w+\(\d+\))*")


class _IrHost(Host):
    def templates(self) -> Iterator[Template]:
        for keyword in _ASM.finditer(self.lexed.code):
            if string := self.lexed.string_at(keyword.end()):
                yield Template([string], is_whole=True)

    def _line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end


class LlvmHost(_IrHost):
    def lacking_calls(self) -> Iterator[Call]:
        for call in _INTRINSIC.finditer(self.lexed.code):
            is_declared = self.source.before(call.start()).lstrip().startswith("declare")
            if lacks_intrinsic(call[2], self.there) and not is_declared:
                yield Call(call.start(), self._line_end(call.end()), call[1], intrinsic_named(call[2]))

    def with_waits(self, start: int, end: int, waits: Sequence[Value]) -> Edits:
        before = self.source.before(start)
        if not (head := _CALL_HEAD.search(before)):
            return ()
        tail = re.compile(r"(?: +#\d+)?((?:, *![\w.]+ !\d+)*)").match(self.text, end)  # attributes and metadata
        assert tail
        calls = (spell(wait, "llvm") + tail[1] for wait in waits)
        return (Replacement(start - len(head[0]), tail.end(), self.source.new_line(start).join(calls)),)

    def with_operand(self, start: int, end: int, value: Value) -> Edits:
        if call := _INTRINSIC.match(self.text, start):
            magic, given = magic_argument(call[2]), arguments(self.text, call.end(), vectors=True)[0]
            if not magic or magic[0] != value.encoding:
                return ()
            end = given[magic[1]].end
            number = spell_number(value)
            return (Replacement(end - len(self.text[start:end].rpartition(" ")[2]), end, number),)
        if re.fullmatch(r"\s*<4 x i32> <[^<>]*>", self.text[start:end]) and len(value.words) == 4:
            return (Replacement(self.text.index("<", start), end, spell(value, "llvm")),)
        return ()


class MlirHost(_IrHost):
    def lacking_calls(self) -> Iterator[Call]:
        for operation in _OPERATION.finditer(self.text):
            start, name = operation.start(), operation[2]
            is_code = self.lexed.code[start] != " " or self.lexed.code[start - 1] == '"'  # the generic form quotes it
            if is_code and lacks_intrinsic(name, self.there):
                yield Call(start, self._line_end(start), operation[1], intrinsic_named(name))

    def with_waits(self, start: int, end: int, waits: Sequence[Value]) -> Edits:
        if not (operation := _WHOLE_WAIT.match(self.text, start, end)):
            return ()
        code = self.source.new_line(start).join(spell(wait, "mlir") for wait in waits)
        return (Replacement(start, operation.end(), code),) if waits or operation.end() == end else ()

    def with_operand(self, start: int, end: int, value: Value) -> Edits:
        """Only a number that is written in the operation: other operations may share a named one."""
        operation = re.compile(r"rocdl\.([\w.]+) [^\n]*?(?<![\w%#.-])(-?(?:0x)?\d+)$").match(self.text, start, end)
        magic = operation and magic_argument(operation[1])
        if operation and magic and magic[:2] == (value.encoding, -1):
            return (Replacement(*operation.span(2), spell_number(value)),)
        return ()


def spell_number(value: Value) -> str:
    """IR's integers are signed."""
    return str(value.bits - (value.bits >> 31 << 32))
