"""The one table of GPUs, and the spellings of their names.

Names and ELF machine numbers: LLVM 22's ELF.h and AMDGPUUsage.rst, and code objects built by LLVM 24. Register files:
what llc 22 allows each chip.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from flyviz.findings import FlyvizError, listed, unknown_name
from flyviz.generations import (
    CDNA2,
    CDNA3,
    CDNA4,
    GCN5,
    GFX13,
    GFX125,
    HARDWARE,
    LARGE_VGPR_FILE,
    RDNA1,
    RDNA2,
    RDNA3,
    RDNA4,
    ComputeUnit,
    Generation,
    Hardware,
    Pool,
)

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Target:
    name: str
    generation: Generation
    mach: int
    products: tuple[str, ...] = ()
    chip: str = ""  # the plain chip that stands for a generic target where a tool refuses those
    vgprs: Pool | None = field(default=None, repr=False)  # where its register file is not its generation's

    @property
    def hardware(self) -> Hardware:
        return HARDWARE[self.generation]

    @property
    def compute_unit(self) -> ComputeUnit | None:
        unit = self.hardware.compute_unit
        return unit._replace(vgprs=self.vgprs) if unit and self.vgprs else unit

    @property
    def wave_size(self) -> int:
        return self.hardware.wave_size

    @property
    def provisional(self) -> bool:
        return self.hardware.provisional

    @property
    def chipset(self) -> str:
        return self.chip or self.name

    def __str__(self) -> str:
        return self.name


_ROWS = (
    Target("gfx900", GCN5, 0x2C, ("MI25", "Vega 56", "Vega 64", "GCN5")),
    Target("gfx902", GCN5, 0x2D),
    Target("gfx904", GCN5, 0x2E),
    Target("gfx906", GCN5, 0x2F, ("MI50", "MI60", "Radeon VII")),
    Target("gfx908", GCN5, 0x30, ("MI100", "CDNA1")),
    Target("gfx909", GCN5, 0x31),
    Target("gfx90c", GCN5, 0x32),
    Target("gfx9-generic", GCN5, 0x51, chip="gfx900"),
    Target("gfx90a", CDNA2, 0x3F, ("MI210", "MI200", "MI250", "MI250X", "CDNA2")),
    Target("gfx942", CDNA3, 0x4C, ("MI300X", "MI300", "MI300A", "MI308X", "MI325X", "CDNA3", "gfx940", "gfx941")),
    Target("gfx9-4-generic", CDNA3, 0x5F, chip="gfx942"),
    Target("gfx950", CDNA4, 0x4F, ("MI355X", "MI350", "MI350X", "MI350P", "MI355", "CDNA4")),
    Target("gfx1010", RDNA1, 0x33, ("RX 5700 XT", "RX 5700", "RX 5600 XT", "RDNA1")),
    Target("gfx1011", RDNA1, 0x34, ("Pro V520",)),
    Target("gfx1012", RDNA1, 0x35, ("RX 5500 XT",)),
    Target("gfx1013", RDNA1, 0x42),
    Target("gfx10-1-generic", RDNA1, 0x52, chip="gfx1010"),
    Target(
        "gfx1030", RDNA2, 0x36, ("RX 6900 XT", "RX 6800", "RX 6800 XT", "RX 6950 XT", "Pro W6800", "Pro V620", "RDNA2")
    ),
    Target("gfx1031", RDNA2, 0x37, ("RX 6700 XT", "RX 6700", "RX 6750 XT")),
    Target("gfx1032", RDNA2, 0x38, ("RX 6600", "RX 6600 XT", "RX 6650 XT", "Pro W6600")),
    Target("gfx1033", RDNA2, 0x39),
    Target("gfx1034", RDNA2, 0x3E),
    Target("gfx1035", RDNA2, 0x3D),
    Target("gfx1036", RDNA2, 0x45),
    Target("gfx10-3-generic", RDNA2, 0x53, chip="gfx1030"),
    Target(
        "gfx1100",
        RDNA3,
        0x41,
        ("RX 7900 XTX", "RX 7900 XT", "RX 7900 GRE", "Pro W7900", "Pro W7800", "Pro W7800 48GB", "RDNA3"),
        vgprs=LARGE_VGPR_FILE,
    ),
    Target(
        "gfx1101", RDNA3, 0x46, ("RX 7800 XT", "RX 7700 XT", "RX 7700", "Pro W7700", "Pro V710"), vgprs=LARGE_VGPR_FILE
    ),
    Target("gfx1102", RDNA3, 0x47, ("RX 7600",)),
    Target("gfx1103", RDNA3, 0x44, ("780M",)),
    Target("gfx1150", RDNA3, 0x43, ("Strix Point", "890M", "RDNA3.5")),
    Target("gfx1151", RDNA3, 0x4A, ("Strix Halo", "8060S"), vgprs=LARGE_VGPR_FILE),
    Target("gfx1152", RDNA3, 0x55, ("860M",)),
    Target("gfx1153", RDNA3, 0x58),
    Target("gfx1154", RDNA3, 0x57),
    Target("gfx1170", RDNA3, 0x5D),
    Target("gfx1171", RDNA3, 0x5E),
    Target("gfx1172", RDNA3, 0x5C),
    Target("gfx11-generic", RDNA3, 0x54, chip="gfx1100"),
    Target("gfx11-7-generic", RDNA3, 0x62, chip="gfx1170"),
    Target("gfx1200", RDNA4, 0x48, ("RX 9060 XT", "RX 9060")),
    Target(
        "gfx1201",
        RDNA4,
        0x4E,
        ("RX 9070 XT", "RX 9070", "RX 9070 GRE", "AI Pro R9700", "AI Pro R9600D", "R9700", "RDNA4"),
    ),
    Target("gfx12-generic", RDNA4, 0x59, chip="gfx1200"),
    Target("gfx1250", GFX125, 0x49, ("CDNA5",)),
    Target("gfx1251", GFX125, 0x5A),
    Target("gfx1250-strict", GFX125, 0xEB, chip="gfx1250"),
    Target("gfx12-5-generic", GFX125, 0x5B, chip="gfx1250"),
    Target("gfx1310", GFX13, 0x50),
    Target("gfx13-generic", GFX13, 0x63, chip="gfx1310"),
)
TARGETS = {row.name: row for row in _ROWS}

GENERATIONS = {generation: TARGETS[hardware.typical] for generation, hardware in HARDWARE.items()}
"""One typical GPU of each generation, oldest first."""


def _squashed(name: str) -> str:
    return re.sub(r"^(amd)?(instinct|radeon)?(rx)?", "", re.sub(r"[\s_-]", "", name.lower()))


_BY_SPELLING = {_squashed(name): row for row in _ROWS for name in (row.name, *row.products)}


def _chip_in(text: str) -> str:
    """The chip that a triple, a target id or a version number holds; otherwise the text."""
    if name := re.search(r"gfx[\w-]+", text):
        return name[0]
    if version := re.fullmatch(r"(\d\d?)\.(\d)\.(\d\d?)|(\d\d?)(\d\d)(\d\d)", text):
        major, minor, step = (int(part) for part in version.groups() if part)
        return f"gfx{major}{minor}{step:x}"
    return f"gfx{text}" if re.fullmatch(r"9\d\w|1\d{3}", text) else text


def target(name: str | int | Target) -> Target:
    """The GPU that `name` spells: 'gfx942', 'gfx942:xnack-', a triple, '9.4.2', 'MI300X', 'CDNA3'."""
    if isinstance(name, Target):
        return name
    if str(name) in TARGETS:
        return TARGETS[str(name)]
    text = str(name)[:200].strip().lower()
    if len(set(re.findall(r"gfx\w+", text))) > 1:
        raise FlyvizError(f"{name!r} names several GPUs, and one is wanted here.")
    chip = _chip_in(text)
    if row := _BY_SPELLING.get(_squashed(text)) or _BY_SPELLING.get(_squashed(chip)):
        return row
    if re.fullmatch(r"gfx[678]\d\d", chip):
        raise FlyvizError(f"{chip} is older than flyviz's tables, which start at gfx900.")
    members = [row.name for row in family(chip) if not row.chip]
    if members:
        raise FlyvizError(f"{name!r} is ambiguous: it names a family. Say which GPU: {listed(members, 'or')}.")
    raise unknown_name("architecture", name, [*TARGETS, *(p for row in _ROWS for p in row.products)])


def _names_in(text: str) -> Iterator[str]:
    """Splits at commas and spaces, but not inside a product's name."""
    words = text.replace(",", " ").split()
    while words:
        length = max(n for n in range(1, 6) if n == 1 or _squashed("".join(words[:n])) in _BY_SPELLING)
        yield " ".join(words[:length])
        del words[:length]


def targets(names: str | Iterable[str | Target]) -> list[Target]:
    """Several GPUs, from a list or from 'gfx942, gfx1201' or 'gfx942 gfx1201'."""
    if isinstance(names, str):
        names = _names_in(names)
    if not isinstance(names, Iterable) or not (gpus := list(dict.fromkeys(map(target, names)))):
        raise FlyvizError("Give one or more architectures, such as ['gfx942', 'gfx1201'].")
    return gpus


def family(prefix: str) -> list[Target]:
    """The GPUs that a name or a prefix such as 'gfx11', 'gfx103' or 'gfx120x' covers."""
    if prefix in _BY_SPELLING:
        return [_BY_SPELLING[prefix]]
    stem = prefix.rstrip("x")
    return [row for row in _ROWS if row.chipset.startswith(stem)] if re.fullmatch(r"gfx\d{1,3}", stem) else []


def named_in(text: str) -> set[Generation]:
    """The generations that a path or a condition mentions, as in 'gemm_gfx1250.py' or 'rdna4/'."""
    names = re.findall(r"gfx\d+[ac]?|[cr]dna\d", text.lower())
    return {row.generation for name in names for row in family(name)}


def merged(
    rows: Iterable[tuple[Generation, _Item]], key: Callable[[_Item], Hashable]
) -> list[tuple[Generation, _Item]]:
    """One row for each distinct key, with its first item and all its generations."""
    by_key: dict[Hashable, tuple[Generation, _Item]] = {}
    for on, item in rows:
        earlier, first = by_key.get(mark := key(item), (on, item))
        by_key[mark] = earlier | on, first
    return list(by_key.values())


def describe(generations: Generation) -> str:
    """'gfx900 to gfx950 and gfx1250': a set of generations, by their typical GPUs."""
    runs: list[list[str]] = [[]]
    for generation, typical in GENERATIONS.items():
        if generation in generations:
            runs[-1].append(typical.name)
        else:
            runs.append([])
    names = []
    for run in runs:
        names += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return listed(names)
