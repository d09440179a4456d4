"""Between an Explorer's arguments and its builds, both ways."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flyviz.files.failures import absolute
from flyviz.files.reading import named_file
from flyviz.findings import FlyvizError
from flyviz.lowering.examples import EXAMPLES
from flyviz.lowering.frontends.table import SUFFIXES
from flyviz.widgets.explorer.builds import compiled
from flyviz.widgets.explorer.following import file_text
from flyviz.widgets.explorer.options import arguments_given, call_text, flags_text
from flyviz.widgets.explorer.state import Build, Pin, arch_names, source_text

Place = str | os.PathLike[str] | None


def build_of(
    source: object,
    language: str | None = None,
    call: object = None,
    arguments: object = None,
    flags: Any = None,
    path: Place = None,
    folder: Place = None,
) -> Build:
    """`source` is a text, a file or an example's name."""
    if file := named_file(source, SUFFIXES):
        text, path = file_text(file), file
    else:
        text = source_text(source)
        text = EXAMPLES[text].source if text in EXAMPLES else text
    path, folder = (absolute(Path(place)) if place else None for place in (path, folder))
    return Build(text, language, call_text(call), arguments_given(arguments), flags_text(flags), path, folder)


def keywords_of(build: Build) -> dict[str, Any]:
    """Those that `build_of` takes after the source."""
    return {name: value for name, value in build._asdict().items() if value and name != "source"}


def pin_of(given: Mapping[str, Any]) -> Pin:
    if not isinstance(given, Mapping) or not {"source", "archs"} <= given.keys() <= {"archs", *Build._fields}:
        raise FlyvizError("pinned is a dict of an Explorer's own arguments, with at least `source` and `archs`.")
    build = build_of(**{name: value for name, value in given.items() if name != "archs"})
    return Pin(build, compiled(build, arch_names(given["archs"])))


def pin_keywords(pin: Pin) -> dict[str, Any]:
    return {"source": pin.build.text, "archs": list(pin.results), **keywords_of(pin.build)}
