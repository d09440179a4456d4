"""Inline assembly as a program builds it, out of string literals and of holes that may or may not be known."""

import codecs
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from flyviz.encodings.families import ENCODINGS
from flyviz.scanners.from_assembly import in_assembly
from flyviz.syntax.constants import NotConstant
from flyviz.syntax.mentions import Mention, Reading
from flyviz.targets import Target

ESCAPE = r"""\\(?:x[0-9a-fA-F]{2}|[0-3]?[0-7]{1,2}|[\n\\'"abfnrtv])"""  # those that C and Python share
_UNKNOWN = "$unknown"
_MNEMONIC = re.compile(r"\s*[a-z]+_\w+(?:\s|$)")


def unescaped(escape: str) -> str:
    return codecs.decode(escape, "unicode_escape")


class Piece(NamedTuple):
    """What the source between `start` and `end` adds to the assembly. `text` is None where that is not known."""

    text: str | None
    start: int
    end: int
    is_verbatim: bool = False
    whole: tuple[int, int] | None = None  # for a hole outside the quotes: the expression that it is a part of


class AsmString:
    """`text` is the assembly, and `span` finds a part of it in the source."""

    def __init__(self, pieces: Iterable[Piece], source: str, operands: Mapping[str, int] | None = None) -> None:
        self.pieces = [piece for piece in pieces if piece.text != ""]
        self._source, self._operands = source, operands
        texts: list[str] = []
        for piece, following in zip(self.pieces, [*self.pieces[1:], None], strict=False):
            if piece.text is not None:
                texts.append(piece.text)
            elif following and _MNEMONIC.match(following.text or ""):  # so the hole must end a line
                texts.append(f"{_UNKNOWN}\n")
            else:
                texts.append(_UNKNOWN)
        self.text = "".join(texts)
        self._starts = [0, *accumulate(map(len, texts))]
        self._holes = [index for index, piece in enumerate(self.pieces) if piece.text is None]

    @property
    def has_unknown_lines(self) -> bool:
        """Whether whole instructions may come from a hole."""
        return bool(re.search(rf"^[ \t]*{re.escape(_UNKNOWN)}", self.text, re.M))

    def _index(self, at: int) -> int:
        return bisect_right(self._starts, at) - 1

    def span(self, start: int, end: int) -> tuple[int, int]:
        first_index, last_index = self._index(start), self._index(end - 1)
        if last_index > first_index and self.pieces[last_index].start == self.pieces[last_index].end:
            last_index -= 1
            end = self._starts[last_index + 1]
        first, last = self.pieces[first_index], self.pieces[last_index]
        if first is not last and (whole := first.whole or last.whole):
            return whole
        source_start, source_end = first.start, last.end
        if first.is_verbatim:
            source_start += start - self._starts[first_index]
        if last.is_verbatim:
            source_end = last.start + end - self._starts[last_index]
        return source_start, source_end

    def _hole_in(self, mention: Mention) -> Piece | None:
        """One in the mention or after it on its line, where it could add a digit, a counter or a flag."""
        count = bisect_left(self._holes, self._index(mention.start))
        if count == len(self._holes):
            return None
        index = self._holes[count]
        return None if self.text.find("\n", mention.end, self._starts[index]) >= 0 else self.pieces[index]

    def mentions(self, gpu: Target) -> Iterator[Mention]:
        for mention in in_assembly(self.text, gpu, self._operands):
            start, end = self.span(mention.start, mention.end)
            if hole := self._hole_in(mention):
                written = self._source[hole.start : min(hole.end, hole.start + 60)]
                mention = mention._replace(read=partial(_not_known, mention.encoding, written, gpu))
            yield mention._replace(start=start, end=end)


def _not_known(kind: str, written: str, gpu: Target) -> Reading:
    if kind in ENCODINGS:
        ENCODINGS[kind].layout(gpu)  # an instruction that the GPU lacks is a fault, whatever its operand
    if not written:
        raise NotConstant("This assembly is not a constant: the program may add to this line.")
    raise NotConstant(f"This assembly is not a constant: the value of `{' '.join(written.split())}` is not known here.")
