"""Each stage's text without its debug information, which is kept aside as a map back to the source's lines."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from flyviz.lowering.origins import Origin, origin_of, own_line

_MLIR_PLACE = re.compile(r'"([^"\n]+)":(\d+):\d')
_ISA_FILE = re.compile(r'^\t\.file\t(\d+) (?:"([^"]*)" )?"([^"]*)"', re.M)
_CALLER = re.compile(r"@\[ (.+?):(\d+)")
_DEBUG_NODE = re.compile(r"^(!\d+) = (?:distinct )?!DI\w+\((.*)\n|^!llvm\.dbg\.cu = .*\n", re.M)
_DEBUG_FIELD = re.compile(r'\b(line|scope|file|inlinedAt|filename|directory): "?([^,")]*)')
_DEBUG_USE = re.compile(r",? !dbg (!\d+)")
_DEBUG_SECTION = re.compile(
    r"\t\.section\t\.debug_.*\n(?:(?!\t\.(?:section|text|amdgpu_metadata|amd_amdgpu_isa)\b).*\n)*"
)
_DEBUG_LINES = ("\t.cfi_", "\t.file\t", ".Ltmp", ".Lfunc_begin")


class Pane(NamedTuple):
    text: str
    origins: tuple[Origin | None, ...]  # for each line, the source line that it came from

    @staticmethod
    def of_source(text: str) -> "Pane":
        return Pane(text, tuple(map(Origin, range(1, text.count("\n") + 2))))

    @staticmethod
    def of_lines(lines: Iterable[tuple[str, Origin | None]]) -> "Pane":
        texts, origins = zip(*lines, strict=True)
        return Pane("\n".join(texts), origins)

    @staticmethod
    def joined(panes: Sequence["Pane"]) -> "Pane":
        return Pane("\n".join(pane.text for pane in panes), tuple(chain.from_iterable(pane.origins for pane in panes)))

    def lines(self) -> Iterable[tuple[str, Origin | None]]:
        return zip(self.text.split("\n"), self.origins, strict=True)


def _mlir_origin(located: str) -> Origin | None:
    return origin_of(_MLIR_PLACE.findall(located))


def source_line(located: str) -> int | None:
    """The snippet's line in an MLIR location or diagnostic."""
    return own_line(_mlir_origin(located))


def mlir_pane(bare: str, with_locations: str) -> Pane:
    bare = bare.rstrip()
    return Pane(bare, tuple(map(_mlir_origin, with_locations.split("\n")[: bare.count("\n") + 1])))


def _frames(nodes: Mapping[str, Mapping[str, str]], name: str) -> Iterator[tuple[str, str]]:
    while node := nodes.get(name):
        scope = node if "file" in node else nodes.get(node.get("scope", ""), {})
        file = nodes.get(scope.get("file", ""), {})
        yield posixpath.join(file.get("directory", ""), file.get("filename", "<unknown>")), node.get("line", "0")
        name = node.get("inlinedAt", "")


def llvm_pane(text: str) -> Pane:
    nodes = {name: dict(_DEBUG_FIELD.findall(fields)) for name, fields in _DEBUG_NODE.findall(text)}
    line_of = {name: origin_of(_frames(nodes, name)) for name in nodes}
    lines: list[tuple[str, Origin | None]] = []
    for line in _DEBUG_NODE.sub("", text).rstrip().split("\n"):
        if use := "!dbg" in line and _DEBUG_USE.search(line):
            lines.append((line[: use.start()] + line[use.end() :], line_of.get(use[1])))
        elif line.startswith("!"):  # a loop's metadata may name the places that were just dropped
            lines.append((re.sub(r", (!\d+)", lambda node: "" if node[1] in line_of else node[0], line), None))
        else:
            lines.append((line, None))
    return Pane.of_lines(lines)


def _known_as(name: str, paths: Mapping[str, str]) -> str:
    return paths.get(posixpath.normpath(name)) or paths.get(posixpath.basename(name), name)


def isa_pane(text: str) -> Pane:
    files = {number: posixpath.join(folder, name) for number, folder, name in _ISA_FILE.findall(text)}
    paths = {posixpath.basename(path): path for path in files.values()}
    paths |= {posixpath.normpath(path): path for path in files.values()}  # two headers may share a base name
    lines: list[tuple[str, Origin | None]] = []
    origin = None
    for line in _DEBUG_SECTION.sub("", text).rstrip().split("\n"):
        if line.startswith("\t.loc\t"):
            file, number = line.split(None, 3)[1:3]
            callers = ((_known_as(name, paths), at) for name, at in _CALLER.findall(line))
            origin = origin_of([(files.get(file, "<unknown>"), number), *callers])
        elif not line.startswith(_DEBUG_LINES):
            origin = None if line.startswith((".Lfunc_end", "\t.section")) else origin
            lines.append((line, None if line.lstrip()[:1] in (".", "") or line.endswith(":") else origin))
    return Pane.of_lines(lines)
