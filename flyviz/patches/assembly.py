"""Porting instructions, in a file of assembly or in the strings of another language."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from flyviz.bits import Value
from flyviz.encodings.catalogue import read
from flyviz.encodings.counters import WAITS
from flyviz.encodings.porting import Context
from flyviz.generations import GFX12, GFX13
from flyviz.isa.opcodes import is_mnemonic
from flyviz.isa.statements import statement, without_comments
from flyviz.patches import counts
from flyviz.patches.constants import BY_HAND, Porter, in_words, ported
from flyviz.patches.hosts.base import Edits, Host
from flyviz.patches.lacking import lack_in_words, lacks_every, lacks_instruction
from flyviz.patches.operands import operand_faults
from flyviz.patches.results import Site
from flyviz.patches.strings import COMPUTED
from flyviz.patches.unified import Replacement
from flyviz.patches.uses import Constant
from flyviz.syntax.spelling import spell

_SPLIT_BARRIER = ("s_barrier_signal -1", "s_barrier_wait -1")  # -1 is the workgroup's, as LLVM lowers s_barrier
_PROSE = re.compile(r"\w+ [a-z]+(?: [a-z]|[.:]?$)")
_MAY_HAVE_FLAT = re.compile(r"\bflat_(?:load|store|atomic)_|[.#]\s*include\b")
_ATOMIC = re.compile(r"(?:global|flat|buffer)_atomic_")
_MAY_BE_ATOMIC_STORE = re.compile(r"(?:global|flat|buffer)_store_(?:byte|short|dword|dwordx2|b8|b16|b32|b64)$")
_ZERO_SOFFSET = re.compile(r"^t?buffer_(?:load|store|atomic).*, *(0)(?:\s[^,]*)?$")
_FLAG = re.compile(r"\s(?:[gsd]lc|scc|sc[01]|n[tv]|th:\w+|scope:\w+)(?!\S)")
_IN_PIECES = "It may be only a piece of the assembly, so the patch leaves it."


class Line(NamedTuple):
    """One instruction. `code` has its places, with whatever is not in a literal masked."""

    start: int
    mnemonic: str
    code: str
    operands: str
    is_whole: bool
    is_cut: bool  # a macro or a field ends its mnemonic

    @property
    def end(self) -> int:
        return self.start + len(self.code)


def _lines(assembly: str, start: int, is_whole: bool, has_whole_lines: bool = False) -> Iterator[Line]:
    last = start + assembly.rfind("\n")
    for written, bare in zip(assembly.split("\n"), without_comments(assembly).split("\n"), strict=True):
        _, mnemonic, operands, column, end, *_ = statement(bare)
        is_cut = bare[column + len(mnemonic) :].startswith(COMPUTED) and mnemonic not in WAITS
        is_known = mnemonic in WAITS or is_mnemonic(mnemonic) or (is_cut and "_" in mnemonic)
        if is_known and (is_whole or not _PROSE.match(operands)):
            is_complete = is_whole or (has_whole_lines and start < last)
            yield Line(start + column, mnemonic, bare[column:end], operands, is_complete, is_cut)
        start += len(written) + 1


def lines_in(host: Host) -> Iterator[Line]:
    if host.language == "asm":
        yield from _lines(host.text, 0, is_whole=True)
    for template in host.templates():
        assembly = host.lexed.assembly(template)
        yield from _lines(assembly, template.strings[0].start, template.is_whole, template.has_whole_lines)


class Assembly:
    def __init__(self, host: Host, porter: Porter, constants: Sequence[Constant]) -> None:
        self._host, self._porter, self._constants = host, porter, constants
        self._starts = [constant.start for constant in constants]
        self._here, self._there = host.here, host.there
        # A compiler may put flat_ accesses round inline assembly, for any pointer whose space it cannot work out.
        self._may_have_flat = host.language != "asm" or bool(_MAY_HAVE_FLAT.search(host.text))

    def _context(self, line: Line) -> Context:
        return Context(self._may_have_flat, bool(_MAY_BE_ATOMIC_STORE.match(line.mnemonic)))

    def constants_of(self, line: Line) -> Sequence[Constant]:
        """With one that starts before it, as a sum of strings does."""
        first, end = bisect_left(self._starts, line.start), bisect_left(self._starts, line.end)
        earlier = self._constants[first - 1] if first else None
        if earlier and earlier.end > line.start and earlier.encoding == line.mnemonic:
            first -= 1
        return self._constants[first:end]

    def sites(self, line: Line) -> Iterator[Site]:
        for site in self._sites(line):
            if site and site.edits and not line.is_whole:
                yield site.left(_IN_PIECES)
            elif site:
                yield site

    def _replaced(self, start: int, end: int, codes: Sequence[str]) -> Edits:
        """In a string, both ends must be in literals of one kind, so that the quotes between them pair up."""
        if self._host.language == "asm":
            return (Replacement(start, end, self._host.source.new_line(start).join(codes)),)
        first, last = self._host.lexed.string_at(start), self._host.lexed.string_at(max(end - 1, start))
        if not (first and last) or first[2:] != last[2:] or (len(codes) > 1 and not first.line_break):
            return ()
        if first != last and (first.is_raw or self._host.language == "flydsl"):
            return ()
        return (Replacement(start, end, first.line_break.join(codes)),)

    def _rewritten(self, line: Line, codes: Sequence[str]) -> Site:
        edits = self._replaced(line.start, line.end, codes)
        site = Site(line.start, line.end, "port", in_words(codes, self._there), edits)
        return site if edits else site.left(BY_HAND)

    def _sites(self, line: Line) -> Iterator[Site | None]:
        constants = self.constants_of(line)
        is_lacking = lacks_instruction(line.mnemonic, self._there)
        if line.is_cut:
            yield self._by_prefix(line)
        elif line.mnemonic in WAITS:
            yield self._wait(line, constants)
        elif line.code == "s_barrier" and is_lacking:
            yield self._rewritten(line, _SPLIT_BARRIER)
        elif is_lacking:
            sites = [self._constant(line, constant) for constant in constants if constant.start == line.start]
            lack = Site(line.start, line.end, "port-lacking", lack_in_words(line.mnemonic, line.mnemonic, self._there))
            yield next((site for site in sites if site and site.edits), lack)
        elif faults := list(operand_faults(line.code, self._here, self._there)):
            yield Site(line.start, line.end, "port-lacking", " ".join(faults))
        else:
            yield from (self._constant(line, constant) for constant in constants)
            yield self._soffset(line)
            if not any(constant.encoding == "cache_policy" for constant in constants):
                yield self._default_policy(line)

    def _by_prefix(self, line: Line) -> Site | None:
        if line.mnemonic.startswith("s_wait") and self._here.generation is not self._there.generation:
            return Site(
                line.start, line.end, "port-unknown", f"This wait is computed, and may differ on {self._there}."
            )
        if lacks_every(line.mnemonic, self._there) and not lacks_every(line.mnemonic, self._here):
            message = lack_in_words(f"{line.mnemonic}*", line.mnemonic, self._there)
            return Site(line.start, line.end, "port-lacking", message)
        return None

    def _wait(self, line: Line, constants: Sequence[Constant]) -> Site | None:
        here, there = self._here, self._there
        if here.generation is there.generation:
            return None
        if here.generation not in WAITS[line.mnemonic].on:  # it was written for another GPU, perhaps this one
            lack = Site(line.start, line.end, "port-lacking", lack_in_words(line.mnemonic, line.mnemonic, there))
            return lack if there.generation not in WAITS[line.mnemonic].on else None
        as_written = self._host.text[line.end - len(line.operands) : line.end]
        old = counts.written_limits(line.mnemonic, line.operands, as_written, here)
        if old and (new := counts.ported_limits(old, here, there, self._context(line))):
            codes = counts.instructions(new.by_counter, there)
            if new.by_counter == old and len(codes) == 1 and codes[0].split()[0] == line.mnemonic:
                return None
            return self._rewritten(line, codes)._replace(notes=new.notes)
        unknown = Constant(line.start, line.end, line.mnemonic, (), is_unknown=True)
        return self._constant(line, constants[0] if constants else unknown)

    def _constant(self, line: Line, constant: Constant) -> Site | None:
        return self._porter.site(constant, "asm", partial(self._with_values, line, constant), self._context(line))

    def _with_values(self, line: Line, constant: Constant, values: Sequence[Value]) -> Edits:
        codes = [spell(value) for value in values]
        if (
            constant.start < line.start
            or COMPUTED in line.code[constant.start - line.start : constant.end - line.start]
        ):
            return ()
        if all(code.startswith("s_") for code in codes):
            return self._replaced(line.start, line.end, codes)
        if constant.start == line.start:  # the operand is a bare number somewhere within it
            return ()
        if constant.encoding == "cache_policy" and _FLAG.search(line.code, constant.end - line.start):
            return ()  # the rest of its flags were not read
        start = constant.start
        if codes == [""]:
            start = line.start + len(line.code[: start - line.start].rstrip(" "))
        return self._replaced(start, constant.end, codes) or self._replaced(constant.start, constant.end, codes)

    def _soffset(self, line: Line) -> Site | None:
        new = GFX12 | GFX13
        zero = self._there.generation in new and self._here.generation not in new and _ZERO_SOFFSET.match(line.code)
        if not zero:
            return None
        start = line.start + zero.start(1)
        message = f"On {self._there} write `null` for a soffset of 0."
        return Site(start, start + 1, "port", message, self._replaced(start, start + 1, ["null"]))

    def _default_policy(self, line: Line) -> Site | None:
        """An atomic with no flags has a wide scope on older GPUs, and on newer ones only the compute unit's."""
        context, is_atomic = self._context(line), _ATOMIC.match(line.mnemonic)
        if not (is_atomic or context.may_be_atomic_store) or self._here.generation is self._there.generation:
            return None
        no_flags = read("cache_policy", 0, self._here, "atomic" if is_atomic else "store")
        (policy,), notes = ported([no_flags], self._there, context)
        if not policy.bits:
            return None
        site = Site(line.start, line.end, "port", f"On {self._there} add `{spell(policy)}`.", notes=notes)
        if line.code.endswith(COMPUTED):  # which may be its flags
            return site.left(BY_HAND)
        return site._replace(edits=(Replacement(line.end, line.end, f" {spell(policy)}"),))
