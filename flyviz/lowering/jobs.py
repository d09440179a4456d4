"""What passes between the caller and the workers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from flyviz.findings import Finding
from flyviz.lowering.panes import Pane


class Job(NamedTuple):
    language: str
    source: str
    arch: str
    wave_size: int
    opt_level: int
    stages: tuple[str, ...] = ("rocdl", "llvm", "optimized", "isa")
    line_maps: bool = True


class Traced(NamedTuple):
    """What running a FlyDSL snippet built, and how FlyDSL would go on to compile it."""

    modules: list[str]
    passes: list[str]
    llvm_options: dict[str, Any]


class Launched(NamedTuple):
    """What a FlyDSL script launched. Each specialisation may have passes and options of its own."""

    specialisations: list[Traced]
    findings: list[Finding]
    files: dict[str, str]
    dynamic_lds: dict[str, int]


class Output(NamedTuple):
    """A compiler's answer."""

    panes: dict[str, Pane]
    missing: dict[str, str]  # why a stage was not made
    findings: list[Finding]
    compiler: str
    files: Mapping[str, str] = {}  # by path: the text of each of the user's other files that it read
    dynamic_lds: Mapping[str, int] = {}  # by kernel: the bytes that its launch adds
