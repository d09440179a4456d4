"""The values that a compiler saw, by the source line that they came from."""

import re
from collections import defaultdict
from typing import TYPE_CHECKING

from flyviz.bits import Value
from flyviz.patches.unified import SourceText

if TYPE_CHECKING:
    from flyviz.lowering.results import Lowering

_ASM = re.compile(r'\basm [a-z ]*"([^"]*)"')
_ESCAPE = re.compile(r"\\([0-9A-F]{2})")


class Compiled:
    def __init__(self, lowering: "Lowering", source: SourceText) -> None:
        self._source = source
        # For each stage of IR, the earliest first: by encoding and line, with None for code that has lost its line.
        self._stages: list[dict[tuple[str, int | None], list[Value | None]]] = []
        self._assembly: dict[int, set[str]] = defaultdict(set)
        for stage in lowering.front_end.stages:
            if stage.language == "llvm" and stage.name in lowering.panes:
                self._read(lowering, stage.name)

    def _read(self, lowering: "Lowering", stage: str) -> None:
        pane = lowering.panes[stage]
        values = defaultdict(list)
        for use in lowering.uses(stage):
            origin = pane.origins[use.line - 1]
            if origin is None or not origin.file:
                values[use.encoding, origin.line if origin else None].append(use.value)
        for text, origin in pane.lines() if not self._stages else ():
            if origin and not origin.file and (template := _ASM.search(text)):
                self._assembly[origin.line].add(_ESCAPE.sub(lambda code: chr(int(code[1], 16)), template[1]))
        self._stages.append(values)

    def _lines(self, start: int, end: int) -> range:
        return range(self._source.place(start)[0], self._source.place(end)[0] + 1)

    def values(self, encoding: str, start: int, end: int) -> list[Value]:
        """Each distinct one. Empty unless all are known: an instance that has lost its line may be this one's."""
        for stage in self._stages:
            seen = [value for line in self._lines(start, end) for value in stage.get((encoding, line), ())]
            known = {value.bits: value for value in seen if value is not None}
            if seen and all(value is not None for value in seen) and (encoding, None) not in stage:
                return list(known.values())
        return []

    def assembly(self, start: int, end: int) -> list[str]:
        """The distinct texts of an inline assembly call."""
        return sorted({text for line in self._lines(start, end) for text in self._assembly.get(line, ())})
