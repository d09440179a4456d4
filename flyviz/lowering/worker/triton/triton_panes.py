"""Triton's stages as panes. Its MLIR is printed with a `loc(...)` on every operation, most through `#loc` aliases."""

import re
from collections.abc import Mapping
from functools import cache

from flyviz.lowering.origins import Origin, origin_of
from flyviz.lowering.panes import Pane, isa_pane, llvm_pane
from flyviz.lowering.triton_ir import ALIAS, locations, without_locations

_PLACE_OR_ALIAS = re.compile(r'"((?:[^"\\\n]|\\.)+)":(\d+)|(#loc\d*)\b')


def _mlir_pane(text: str) -> Pane:
    aliases = dict(ALIAS.findall(text))

    @cache
    def frames(location: str) -> list[tuple[str, str]]:
        """A call site is written callee first."""
        places: list[tuple[str, str]] = []
        for file, line, alias in _PLACE_OR_ALIAS.findall(location):
            places += frames(aliases.get(alias, "")) if alias else [(file, line)]
        return places

    lines: list[tuple[str, Origin | None]] = []
    for line in text.rstrip().split("\n"):
        if not ALIAS.match(line):
            spans = list(locations(line))
            lines.append((without_locations(line), origin_of(frames(line[spans[-1]])) if spans else None))
    return Pane.of_lines(_with_region_openers(lines))


def _with_region_openers(lines: list[tuple[str, Origin | None]]) -> list[tuple[str, Origin | None]]:
    """An operation with regions, such as a loop, has its location after its last brace."""
    openers: list[int] = []
    for number, (line, origin) in enumerate(lines):
        closes, opens = line.lstrip().startswith("}"), line.endswith("{")
        if opens and not closes:
            openers.append(number)
        elif closes and not opens and openers:
            opener = openers.pop()
            lines[opener] = lines[opener][0], origin
    return lines


def panes_of(asm: Mapping[str, str]) -> dict[str, Pane]:
    """`asm` has the text of each stage that Triton made, under Triton's names."""
    panes = {stage: _mlir_pane(asm[stage]) for stage in ("ttir", "ttgir") if stage in asm}
    return panes | {"llvm": llvm_pane(asm["llir"]), "isa": isa_pane(asm["amdgcn"])}
