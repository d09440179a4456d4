"""All that decides an Explorer's page."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from flyviz.bits import Value
from flyviz.files.reading import named_file
from flyviz.findings import FlyvizError, unknown_name
from flyviz.lowering.examples import EXAMPLES
from flyviz.lowering.frontends.base import FrontEnd
from flyviz.lowering.frontends.table import STAGES, SUFFIXES, front_end_of
from flyviz.lowering.results import Lowerings
from flyviz.syntax.text import plain
from flyviz.syntax.values import decode
from flyviz.targets import targets
from flyviz.widgets.base import Widget


class Card(NamedTuple):
    """The number that was clicked, with its line if it is in the ISA."""

    encoding: str
    bits: str
    arch: str
    mode: str | None = None
    line: int | None = None

    @property
    def value(self) -> Value:
        return decode(self.encoding, self.bits, self.arch, self.mode)


@lru_cache(maxsize=4)
def _front_end(source: str, language: str | None, path: Path | None) -> FrontEnd:
    try:
        return front_end_of(plain(source), language, path)
    except FlyvizError:  # lowering will refuse it too, and say why
        return front_end_of("")


class Build(NamedTuple):
    """What is compiled, for any target. The options are as they were typed."""

    source: str
    language: str | None = None
    call: str = ""
    arguments: str | Mapping[str, Any] = ""  # from Python they may be values that no text spells
    flags: str = ""
    path: Path | None = None  # of the file that the source stands for
    folder: Path | None = None  # where its imports are, if not beside that file

    @property
    def front_end(self) -> FrontEnd:
        return _front_end(self.source, self.language, self.path)

    @property
    def text(self) -> str:
        """The source, in a form that cannot pass for the name of a file or an example."""
        is_a_name = self.source in EXAMPLES or named_file(self.source, SUFFIXES)
        return f"{self.source}\n" if is_a_name else self.source


@dataclass(frozen=True, eq=False)
class Pin:
    """It holds its results, since the files that it imported may change."""

    build: Build
    results: Lowerings


@dataclass(frozen=True)
class ExplorerState:
    build: Build
    archs: tuple[str, ...]
    stages: tuple[str, ...] | None = None  # None for the ISA, and the stage that the language opens on
    pinned: Pin | None = None
    card: Card | None = None
    follower: Widget[Any, Any] | None = None

    @property
    def shown_stages(self) -> tuple[str, ...]:
        return self.stages_in(self.build.front_end)

    def stages_in(self, front_end: FrontEnd) -> tuple[str, ...]:
        """In the compiler's order."""
        own = [stage.name for stage in front_end.stages]
        opening = front_end.opens_on or front_end.stages[0]
        wanted = (opening.name, own[-1]) if self.stages is None else self.stages
        return tuple(name for name in own if name in wanted)


def source_text(given: object) -> str:
    if not isinstance(given, str):
        raise FlyvizError(f"source is the snippet's text, not {type(given).__name__}.")
    return given


def arch_names(given: Any) -> tuple[str, ...]:
    return tuple(gpu.name for gpu in targets(given))


def stage_names(given: str | Iterable[str] | None) -> tuple[str, ...] | None:
    if given is None:
        return None
    names = set(given.replace(",", " ").split() if isinstance(given, str) else given)
    if unknown := names - STAGES.keys():
        raise unknown_name("stage", min(unknown), STAGES)
    return tuple(stage for stage in STAGES if stage in names)
