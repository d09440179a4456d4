"""A file's text without its BOM and CRs, and edits to that as a patch of the file's own bytes."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

CONTEXT = 3
_BOM = "\ufeff"
_NOT_UTF8 = re.compile("[\ud800-\udfff]")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # as git counts them
_NEEDS_QUOTES = re.compile(r'[\x00-\x1f"\\]')


class Replacement(NamedTuple):
    start: int
    end: int
    text: str


class _Block(NamedTuple):
    """Whole lines, counted from 0, and the edits within them."""

    first: int
    end: int
    edits: list[Replacement]


def applied(text: str, edits: Sequence[Replacement], origin: int = 0) -> str:
    pieces, done = [], 0
    for start, end, new in edits:
        pieces += [text[done : start - origin], new]
        done = end - origin
    return "".join([*pieces, text[done:]])


def _marked(mark: str, lines: Sequence[str]) -> list[str]:
    return [mark + (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n") for line in lines]


def _changed(old: list[str], new: list[str]) -> list[str]:
    """An insertion leaves the line after it as it was."""
    if len(new) > len(old) == 1 and new[-1] == old[0]:
        return _marked("+", new[:-1]) + _marked(" ", old)
    return _marked("-", old) + _marked("+", new)


def _quoted(name: str) -> str:
    if not _NEEDS_QUOTES.search(name):
        return name
    return '"' + _NEEDS_QUOTES.sub(lambda special: f"\\{ord(special[0]):03o}", name) + '"'


class SourceText:
    """`written` keeps each byte that is not UTF-8 as a surrogate. Every offset counts within `text`."""

    def __init__(self, written: str) -> None:
        self.written = written
        body = written.removeprefix(_BOM)
        self._bom = len(written) - len(body)
        self._crs = [cr.start() - earlier for earlier, cr in enumerate(re.finditer("\r\n", body))]
        self.text = _NOT_UTF8.sub("\ufffd", body.replace("\r\n", "\n").replace("\r", "\n"))
        self.line_starts = [0, *(newline.end() for newline in re.finditer("\n", self.text))]

    def offset(self, line: int, column: int) -> int:
        return self.line_starts[line - 1] + column - 1

    def place(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def before(self, offset: int) -> str:
        """What stands before it on its line."""
        return self.text[self.offset(self.place(offset)[0], 1) : offset]

    def new_line(self, offset: int) -> str:
        """A line break, and the indentation of the line that holds `offset`."""
        start = self.before(offset)
        return "\n" + start[: len(start) - len(start.lstrip())]

    def _as_written(self, edit: Replacement) -> Replacement:
        start, end = (self._bom + offset + bisect_left(self._crs, offset) for offset in edit[:2])
        line = min(self.place(edit.start)[0], len(self.line_starts) - 1)  # the last has no ending, and takes another's
        newline = self.line_starts[line] - 1
        has_cr = bisect_right(self._crs, newline) > bisect_left(self._crs, newline)
        return Replacement(start, end, edit.text.replace("\n", "\r\n") if has_cr else edit.text)

    def edited(self, edits: Sequence[Replacement]) -> str:
        return applied(self.written, [self._as_written(edit) for edit in sorted(edits)])

    def _hunks(self, edits: Sequence[Replacement], starts: Sequence[int]) -> list[list[_Block]]:
        hunks: list[list[_Block]] = []
        for edit in map(self._as_written, sorted(edits)):
            first, end = bisect_right(starts, edit.start) - 1, bisect_right(starts, edit.end)
            if not hunks or first > hunks[-1][-1].end + 2 * CONTEXT:
                hunks.append([_Block(first, end, [edit])])
            elif first > hunks[-1][-1].end:
                hunks[-1].append(_Block(first, end, [edit]))
            else:
                hunks[-1][-1].edits.append(edit)
                hunks[-1][-1] = hunks[-1][-1]._replace(end=end)
        return hunks

    def _hunk_texts(self, edits: Sequence[Replacement]) -> Iterator[str]:
        lines = _LINE.findall(self.written)
        starts = [line.start() for line in _LINE.finditer(self.written)]
        shift = 0
        for blocks in self._hunks(edits, starts):
            first = done = max(blocks[0].first - CONTEXT, 0)
            end = min(blocks[-1].end + CONTEXT, len(lines))
            body: list[str] = []
            growth = 0
            for block in blocks:
                old = lines[block.first : block.end]
                new = _LINE.findall(applied("".join(old), block.edits, starts[block.first]))
                body += _marked(" ", lines[done : block.first]) + _changed(old, new)
                done, growth = block.end, growth + len(new) - len(old)
            body += _marked(" ", lines[done:end])
            yield f"@@ -{first + 1},{end - first} +{first + 1 + shift},{end - first + growth} @@\n{''.join(body)}"
            shift += growth

    def diff(self, edits: Sequence[Replacement], path: str) -> str:
        """In git's form. It is made from the edits, since comparing the two texts is not linear."""
        if not edits:
            return ""
        old, new = _quoted(f"a/{path}"), _quoted(f"b/{path}")
        tab = "\t" if " " in path else ""  # which tells `patch` where the name ends
        return "".join([f"diff --git {old} {new}\n--- {old}{tab}\n+++ {new}{tab}\n", *self._hunk_texts(edits)])
