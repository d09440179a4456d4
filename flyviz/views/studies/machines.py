"""The machines of a report: which runs each made, and what it was."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import NamedTuple

from flyviz.bench.results.names import run_names
from flyviz.bench.results.study import Study
from flyviz.views import look
from flyviz.views.studies.tables import model_note, value_in_words


class Machine(NamedTuple):
    name: str
    runs: list[Study]  # under that name


def _identity(path: Path, study: Study) -> tuple[object, ...]:
    device = (str(study.device.get(key)) for key in ("name", "arch", "host", "number", "model"))
    return path.parent, study.run_name, study.provenance, str(study.versions), *device


def machines(runs: Mapping[Path, Study]) -> list[Machine]:
    """Each keeps one name in every figure. Where two would share it, their folders tell them apart."""
    groups: dict[tuple[object, ...], list[Path]] = {}
    for path, study in runs.items():
        groups.setdefault(_identity(path, study), []).append(path)
    firsts = [paths[0] for paths in groups.values()]
    wished = [runs[path].run_name or runs[path].device["name"] for path in firsts]
    folders = Counter(name for name, _ in {(name, path.parent) for name, path in zip(wished, firsts, strict=True)})
    examples = []
    for name, path in zip(wished, firsts, strict=True):
        if folders[name] > 1:
            name = f"{name}, {path.parent.resolve().name}"
        examples.append(replace(runs[path], run_name=name))
    return [
        Machine(name, [replace(runs[path], run_name=name) for path in paths])
        for name, paths in zip(run_names(examples), groups.values(), strict=True)
    ]


def _hardware(study: Study) -> list[str]:
    device = study.device
    facts = [f"{device['name']} ({device.get('target_id', device['arch'])})"]
    if "host" in device:
        facts.append(f"GPU {device.get('number', '')} of {device['host']}")
    if "compute_units" in device:
        facts.append(f"{device['compute_units']} compute units")
    if device.get("l2_bytes"):
        facts.append(f"L2 of {value_in_words('bytes', device['l2_bytes'])}")
    return facts


def _clock(runs: list[Study]) -> str:
    if runs[0].provenance == "modelled":
        return "a parameter"
    clocks = [row["mhz"] for study in runs for row in study.rows if row.get("mhz")]
    if not clocks:
        return "unknown"
    ends = dict.fromkeys(f"{mhz:,.0f}" for mhz in (min(clocks), max(clocks)))
    return f"{' to '.join(ends)} MHz"


def _row(machine: Machine) -> list[str]:
    first = machine.runs[0]
    cells: list[Iterable[str]] = [
        [machine.name],
        [first.provenance],
        _hardware(first),
        [_clock(machine.runs)],
        [f"{name} {version}" for name, version in first.versions.items()],
        sorted({study.created[:10] for study in machine.runs}),
    ]
    return ["<br>".join(map(escape, lines)) for lines in cells]


def machines_html(listed: list[Machine]) -> str:
    table = look.table(("Name", "Results", "Device", "Shader clock", "Software", "Date"), map(_row, listed))
    notes = dict.fromkeys(model_note(machine.runs[0]) for machine in listed)
    return table + "".join(f'<p class="fv-dim">{escape(note)}</p>' for note in notes if note)
