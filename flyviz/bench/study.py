"""A study's results, and the file that holds them."""

import base64
import csv
import io
import json
import math
import os
import warnings
import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from flyviz.bench import calibration, statistics, studies
from flyviz.files import saving
from flyviz.files.reading import MAX_BYTES, decoded, read_text
from flyviz.findings import FlyvizError
from flyviz.shown import Shown, as_plot
from flyviz.simulation.timing.model import Model
from flyviz.targets import target

FORMAT, VERSION = "flyviz-study", 1
MAX_RUN_NAME = 100
Provenance = Literal["measured", "modelled"]
_OTHER_FORMATS = (".pdf", ".svg", ".png", ".jpg", ".jpeg", ".eps", ".html", ".xlsx", ".ipynb")


class Standing(NamedTuple):
    """What decides whether one saved result may replace another."""

    name: str
    provenance: str
    complete: bool
    points: int
    device: str = ""  # this and `arch` are empty where the file does not say
    arch: str = ""

    def lost_to(self, new: "Standing") -> str:
        """Why this result is not to be given up for `new`; '' if it may be."""
        if self.provenance == "measured" and new.provenance != "measured":
            return "holds a measured study, and this one is modelled"
        if new.name != self.name:
            return f"holds another study, {self.name}"
        if self.device and not self._is_for_the_device_of(new):
            return f"holds a study of another device, {self.device} ({self.arch})"
        if self.complete and not new.complete:
            return "holds a more complete study"
        if self.points > new.points:
            return f"holds a study of {self.points} points, and this one has {new.points}"
        return ""

    def _is_for_the_device_of(self, new: "Standing") -> bool:
        """A model stands for any card of its architecture."""
        return self.arch == new.arch and (self.device == new.device or self.provenance != new.provenance)


@dataclass(frozen=True, repr=False)
class Study(Shown):
    name: str
    provenance: Provenance
    device: dict[str, Any]  # its name and arch; for a model, each parameter with its source
    versions: dict[str, str]
    created: str
    seed: int
    parameters: dict[str, list[Any]]  # the sweeps, the plot's x axis first
    rows: list[dict[str, Any]]
    samples: list[list[float]]  # for each row, in cycles
    kernels: list[str]  # for each row, the assembly that was timed
    complete: bool
    run_name: str = ""  # the user's own

    def named(self, run_name: str) -> "Study":
        """This run under a name of your own, which legends, tables and file names then use."""
        return replace(self, run_name=checked_run_name(run_name))

    @property
    def qualifiers(self) -> tuple[str, ...]:
        """What must stand beside each of its numbers."""
        return (self.provenance,) if self.complete else (self.provenance, "incomplete")

    def labelled(self, name: str) -> str:
        return ", ".join([f"{name} ({self.device['arch']})", *self.qualifiers])

    @property
    def label(self) -> str:
        return self.labelled(self.run_name or self.device["name"])

    @property
    def standing(self) -> Standing:
        device, arch = self.device["name"], self.device["arch"]
        return Standing(self.name, self.provenance, self.complete, len(self.rows), device, arch)

    @property
    def levels(self) -> tuple[statistics.Level, ...]:
        """The cache levels that a working_set study found."""
        return statistics.levels(self.rows) if self.name == "working_set" else ()

    @property
    def hidden_at(self) -> int | None:
        """The work from which a hiding study's stall is gone, at every buffer size that it has."""
        return statistics.vanishing_point(self.rows) if self.name == "hiding" else None

    def calibrate(self, model: Model) -> Model:
        """The model with the parameters that this study found. They count as assumed unless it was measured."""
        source = f"measured on {self.device['name']}, {self.created[:10]}" if self.provenance == "measured" else None
        return calibration.calibrated(model, self.name, self.rows, source)

    def isa(self, **point: Any) -> str:
        """The kernel of the first row that has these parameters."""
        for row, kernel in zip(self.rows, self.kernels, strict=True):
            if point.items() <= row.items():
                return kernel
        raise FlyvizError(f"No row has {point}; the sweeps are of {', '.join(self.parameters)}.")

    def plot(self, *others: "Study", published: bool = True) -> Any:
        """A matplotlib figure, with any other runs of the same study laid over it."""
        return as_plot(self, *others, published=published)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, allow_nan=False) + "\n"

    def packed(self) -> str:
        """The whole study file as a short text that is safe in a cell or a message."""
        return base64.b64encode(zlib.compress(self.to_json().encode(), 9)).decode()

    @staticmethod
    def unpack(text: str) -> "Study":
        try:
            data = zlib.decompressobj().decompress(base64.b64decode(text), MAX_BYTES)
        except (ValueError, zlib.error):
            raise FlyvizError("The packed study is damaged: copy all of it again.") from None
        return study_from(decoded(data), "The packed study")

    def to_csv(self) -> str:
        text = io.StringIO()
        about = {
            "study": self.name,
            "provenance": self.provenance,
            "device": self.device["name"],
            "arch": self.device["arch"],
        }
        writer = csv.writer(text)
        columns = [*about, *self.rows[0]]
        table: list[list[Any]] = [columns, *([{**row, **about}.get(column) for column in columns] for row in self.rows)]
        writer.writerows([_as_text_cell(cell) for cell in cells] for cells in table)
        return text.getvalue()

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> Path:
        """Writes JSON, or the rows alone where the name ends in .csv, and returns the file.

        Without `force`, a better or different study, or another kind of file, is kept:
        this one goes beside it, with a warning.
        """
        place = save_study(self, saving.output_path(path), force)
        if place.message:
            warnings.warn(f"{place.message} force=True replaces it.", stacklevel=2)
        return place.path


def checked_run_name(run_name: str) -> str:
    if not isinstance(run_name, str):
        raise FlyvizError(f"A run's name is text, not {run_name!r}.")
    words = " ".join(run_name.split())
    if len(words) > MAX_RUN_NAME or not words.isprintable():
        raise FlyvizError(f"A run's name has up to {MAX_RUN_NAME} printable characters.")
    return words


def check_study_name(path: Path) -> None:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise FlyvizError(
            f"A study is saved as .json or .csv, not as {path.suffix}. "
            "For its figure, use --plot or study.plot().savefig()."
        )


def save_study(study: Study, path: Path, force: bool) -> saving.Place:
    check_study_name(path)
    as_csv = path.suffix.lower() == ".csv"

    def objection(old: bytes) -> str:
        standing = (_standing_of_csv if as_csv else _standing_of_json)(decoded(old))
        return standing.lost_to(study.standing) if standing else "is not a study that this flyviz can read"

    kind = saving.Kind(".csv" if as_csv else ".json", objection, remakable=False)
    return saving.save(path, study.to_csv() if as_csv else study.to_json(), kind, force=force)


def _standing_of_json(text: str) -> Standing | None:
    try:
        return study_from(text, "").standing
    except FlyvizError:
        return None


def _standing_of_csv(text: str) -> Standing | None:
    """The rows do not say whether they are all there, so they count as complete."""
    if not text.startswith("study,provenance,device,arch,"):
        return None
    try:
        _header, *rows = filter(None, csv.reader(io.StringIO(text, newline="")))
        name, provenance, device, arch, *_ = rows[0]
    except (csv.Error, IndexError, ValueError):
        return None
    return Standing(name, provenance, True, len(rows), device, arch)


def _as_text_cell(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith((*"=+-@\t\r\n",)) else cell


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e15 and math.isfinite(value)


def _is_parameter(value: object) -> bool:
    return (
        isinstance(value, Mapping) and _is_number(value.get("value")) and isinstance(value.get("source", 0), str | None)
    )


def _damage(data: Mapping[str, Any]) -> str | None:
    kinds = {
        "name": str,
        "device": dict,
        "versions": dict,
        "created": str,
        "seed": int,
        "parameters": dict,
        "complete": bool,
    }
    for name, kind in {**kinds, "rows": list, "samples": list, "kernels": list}.items():
        if not isinstance(data.get(name), kind):
            return f"`{name}` is missing or of the wrong type"
    rows, swept, model = data["rows"], data["parameters"], data["device"].get("model", {})
    needed = {"working_set": "bytes", "hiding": "work"}.get(data["name"], "median")
    checks: dict[str, Callable[[], object]] = {
        "`provenance` is neither measured nor modelled": lambda: data.get("provenance") in ("measured", "modelled"),
        "it says measured, but its device is a model": lambda: data["provenance"] == "modelled" or not model,
        "`device` lacks its name or arch": lambda: all(
            isinstance(data["device"].get(key), str) for key in ("name", "arch")
        ),
        "the model's parameters are not whole": lambda: (
            isinstance(model, dict) and all(map(_is_parameter, model.values()))
        ),
        "rows, samples and kernels differ in number": lambda: (
            0 < len(rows) == len(data["samples"]) == len(data["kernels"])
        ),
        "a row lacks its statistics": lambda: all(
            isinstance(row, dict) and all(_is_number(row.get(key)) for key in ("median", "p5", "p95", needed))
            for row in rows
        ),
        "a row's numbers are impossible": lambda: all(
            row["p5"] <= row["median"] <= row["p95"] and (needed != "bytes" or row["bytes"] > 0) for row in rows
        ),
        "a row lacks a swept parameter": lambda: (
            swept
            and all(
                all(_is_number(row.get(key)) for row in rows) or all(isinstance(row.get(key), str) for row in rows)
                for key in swept
            )
        ),
        "a row has no samples, or one that is not a number": lambda: all(
            isinstance(each, list) and each and all(map(_is_number, each)) for each in data["samples"]
        ),
        "a kernel is not text": lambda: all(isinstance(each, str) for each in data["kernels"]),
    }
    return next((damage for damage, holds in checks.items() if not holds()), None)


def study_from(text: str, name: str) -> Study:
    try:
        data = json.loads(text)
        json.dumps(data, allow_nan=False, ensure_ascii=False).encode()  # a file that opens must be one that saves again
    except (ValueError, RecursionError) as error:
        hint = " A CSV export holds no samples; load the JSON." * ("provenance" in text[:200] and text[:1] != "{")
        raise FlyvizError(f"{name} is damaged, or is not JSON: {error}.{hint}") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT or not isinstance(data.get("version"), int):
        raise FlyvizError(f"{name} is not a flyviz study.")
    if data["version"] > VERSION:
        raise FlyvizError(
            f"{name} has format version {data['version']}, and this flyviz reads up to {VERSION}: "
            "upgrade to a newer one."
        )
    if damage := _damage(data):
        raise FlyvizError(f"{name} is damaged: {damage}.")
    if design := studies.DESIGNS.get(data["name"]):  # tools such as jq may have sorted the keys
        order = [*design.sweeps(target("gfx942")), *data["parameters"]]
        data["parameters"] = {key: data["parameters"][key] for key in order if key in data["parameters"]}
    return Study(**{each.name: data[each.name] for each in fields(Study) if each.name in data})


def load_study(path: str | os.PathLike[str]) -> Study:
    return study_from(read_text(os.path.expanduser(path)), os.fspath(path))
