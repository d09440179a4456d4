"""Drawing, decoding and scanning."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import wavedrom

import flyviz as fv
from benchmarks.inputs import hip_source
from benchmarks.timing import FLYVIZ, Row, alone, race, run

EIGHT = ("gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250")


def _drawing(encoding: str, arch: str, bits: int) -> Row:
    """wavedrom is given the same fields, and flyviz must also decode the value."""
    layout = fv.layouts(arch)[encoding]
    pieces = sorted((low, high - low + 1, field.name) for field in layout.fields for high, low in field.ranges)

    def theirs(number: int) -> str:
        fields, end = [], 0
        for low, width, name in pieces:
            fields += [{"bits": low - end}] * (low > end)
            fields.append({"bits": width, "name": name, "attr": str(number >> low & (1 << width) - 1)})
            end = low + width
        return wavedrom.render(
            json.dumps({"reg": fields, "config": {"bits": bits, "lanes": bits // 32 or 1}})
        ).tostring()

    return race(f"Draw {bits} bits", lambda n: fv.decode(encoding, n, arch).svg(), "wavedrom", theirs, 99)


def _disassemble_everywhere(number: int) -> None:
    for arch in EIGHT:
        word = f"{number & 255},{number >> 8 & 255},{'0x89' if arch.startswith(('gfx11', 'gfx12')) else '0x8c'},0xbf"
        run("llvm-mc-22", "-triple=amdgcn", f"-mcpu={arch}", "-disassemble", text=word, statuses=(0, 1))


def rows(_also: list[Path]) -> Iterator[Row]:
    yield _drawing("s_waitcnt", "gfx942", 16)
    yield _drawing("tdm_group1", "gfx1250", 256)
    yield race(
        "Cold `flyviz decode`, all generations",
        lambda n: run(FLYVIZ, "decode", n, "--as", "s_waitcnt"),
        "eight llvm-mc calls",
        _disassemble_everywhere,
        21,
    )
    yield alone("Start a Python that does nothing", lambda n: run(sys.executable, "-c", n), 21)
    for lines in (100_000, 1_000_000):
        source = hip_source(lines, 0)
        yield alone(f"Scan {lines:,} lines of HIP", lambda n, source=source: fv.scan(f"{source}// {n}", "gfx942"), 3)
