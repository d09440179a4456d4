"""Each stage's text without its debug information, which is kept aside as a map back to the source's lines."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

SNIPPET = "snippet"
"""The file name under which the compiler knows the user's text."""

_MLIR_PLACE = re.compile(rf'["/]{SNIPPET}":(\d+)')
_DEBUG_NODE = re.compile(r"^(!\d+) = (?:distinct )?!DI\w+\((?:.*?\bline: (\d+))?.*\n|^!llvm\.dbg\.cu = .*\n", re.M)
_DEBUG_USE = re.compile(r",? !dbg (!\d+)")
_DEBUG_SECTION = re.compile(
    r"\t\.section\t\.debug_.*\n(?:(?!\t\.(?:section|text|amdgpu_metadata|amd_amdgpu_isa)\b).*\n)*"
)
_DEBUG_LINES = ("\t.cfi_", "\t.file\t", ".Ltmp", ".Lfunc_begin")


class Pane(NamedTuple):
    text: str
    origins: tuple[int | None, ...]  # for each line, the source line that it came from

    @staticmethod
    def of_source(text: str) -> "Pane":
        return Pane(text, tuple(range(1, text.count("\n") + 2)))

    @staticmethod
    def of_lines(lines: Iterable[tuple[str, int | None]]) -> "Pane":
        texts, origins = zip(*lines, strict=True)
        return Pane("\n".join(texts), origins)

    @staticmethod
    def joined(panes: Sequence["Pane"]) -> "Pane":
        return Pane("\n".join(pane.text for pane in panes), tuple(chain.from_iterable(pane.origins for pane in panes)))

    def lines(self) -> Iterable[tuple[str, int | None]]:
        return zip(self.text.split("\n"), self.origins, strict=True)


def source_line(located: str) -> int | None:
    """The snippet's line in an MLIR location or diagnostic."""
    found = _MLIR_PLACE.search(located)
    return int(found[1]) or None if found else None


def mlir_pane(bare: str, with_locations: str) -> Pane:
    bare = bare.rstrip()
    return Pane(bare, tuple(map(source_line, with_locations.split("\n")[: bare.count("\n") + 1])))


def llvm_pane(text: str) -> Pane:
    line_of = {node: int(line or 0) or None for node, line in _DEBUG_NODE.findall(text)}
    lines: list[tuple[str, int | None]] = []
    for line in _DEBUG_NODE.sub("", text).rstrip().split("\n"):
        if use := "!dbg" in line and _DEBUG_USE.search(line):
            lines.append((line[: use.start()] + line[use.end() :], line_of.get(use[1])))
        elif line.startswith("!"):  # a loop's metadata may name the places that were just dropped
            lines.append((re.sub(r", (!\d+)", lambda node: "" if node[1] in line_of else node[0], line), None))
        else:
            lines.append((line, None))
    return Pane.of_lines(lines)


def isa_pane(text: str) -> Pane:
    ours = set(re.findall(rf'\t\.file\t(\d+) .*["/]{SNIPPET}"', text))
    lines: list[tuple[str, int | None]] = []
    origin = None
    for line in _DEBUG_SECTION.sub("", text).rstrip().split("\n"):
        if line.startswith("\t.loc\t"):
            file, number = line.split(None, 3)[1:3]
            origin = int(number) or None if file in ours else None
        elif not line.startswith(_DEBUG_LINES):
            origin = None if line.startswith((".Lfunc_end", "\t.section")) else origin
            lines.append((line, None if line.lstrip()[:1] in (".", "") or line.endswith(":") else origin))
    return Pane.of_lines(lines)
