"""A study's results, and the file that holds them."""

import base64
import csv
import io
import json
import os
import re
import warnings
import zlib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from flyviz.bench.experiments import sequences, studies
from flyviz.bench.results import calibration, statistics
from flyviz.bench.results.comparison import Comparison, compare
from flyviz.bench.results.damage import damage
from flyviz.bench.results.levels import Level, levels_of
from flyviz.bench.results.standing import Standing, standing_of_csv
from flyviz.bench.runner import clock
from flyviz.files import saving
from flyviz.files.reading import decoded, read_bytes
from flyviz.findings import FlyvizError
from flyviz.shown import Shown, as_plot
from flyviz.simulation.timing.model import Model
from flyviz.targets import TARGETS, target

FORMAT, VERSION = "flyviz-study", 1
MAX_RUN_NAME = 100
MAX_BYTES = 1 << 30  # 2,000 points of the longest kernels take a third of it
Provenance = Literal["measured", "modelled"]
_OTHER_FORMATS = (".pdf", ".svg", ".png", ".jpg", ".jpeg", ".eps", ".html", ".xlsx", ".ipynb")
_CSV_HEADER = re.compile(r"\W*study\W+provenance")  # with whatever quotes and separator a spreadsheet gave it


class NotAStudy(FlyvizError):
    """Whole JSON of some other kind."""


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
        return Standing(self.name, self.provenance, self.complete, len(self.rows), device, arch, self.run_name)

    @property
    def model_parameters(self) -> dict[str, dict[str, Any]]:
        """The `value` and `source` of each that these numbers rest on; none if they were measured."""
        return self.device.get("model", {}) if self.provenance == "modelled" else {}

    def sampled_rows(self) -> list[tuple[dict[str, Any], list[float]]]:
        self._check_one_for_each_row("samples")
        return list(zip(self.rows, self.samples, strict=True))

    def _check_one_for_each_row(self, field: str) -> None:
        """A study that was made by hand has not been through `load_study`'s checks."""
        if (count := len(getattr(self, field))) != len(self.rows):
            raise FlyvizError(
                f"`{field}` needs an entry for each of this study's {len(self.rows)} rows, and has {count}."
            )

    @property
    def levels(self) -> tuple[Level, ...]:
        """The cache levels that a working_set study found."""
        return levels_of(self.rows, self.device) if self.name == "working_set" else ()

    @property
    def hidden_at(self) -> int | None:
        """The work from which a hiding study's stall is gone, at every buffer size that it has."""
        return statistics.vanishing_point(self.rows) if self.name == "hiding" else None

    @property
    def drift(self) -> clock.Drift | None:
        """How the shader clock moved during the run, if it did."""
        return clock.drift(self.rows)

    @property
    def cautions(self) -> list[str]:
        """What a custom study's times leave out, such as a load that is never waited for."""
        gpu = TARGETS.get(self.device["arch"])
        if self.name != "custom" or gpu is None:
            return []
        return sequences.cautions(list(dict.fromkeys(str(row.get("code")) for row in self.rows)), gpu)

    def calibrate(self, model: Model) -> Model:
        """The model with the parameters that this study found. They count as assumed unless it was measured."""
        source = f"measured on {self.device['name']}, {self.created[:10]}" if self.provenance == "measured" else None
        return calibration.calibrated(model, self.name, self.rows, source, self.device)

    def isa(self, **point: Any) -> str:
        """The kernel of the first row that has these parameters."""
        self._check_one_for_each_row("kernels")
        for row, kernel in zip(self.rows, self.kernels, strict=True):
            if point.items() <= row.items():
                return kernel
        raise FlyvizError(f"No row has {point}; the sweeps are of {', '.join(self.parameters)}.")

    def compare(self, other: "Study") -> Comparison:
        """`other` less this run, at each point that both have, with its confidence interval."""
        if not isinstance(other, Study):
            raise FlyvizError("A study is compared with another Study; open a saved one with load_study.")
        return compare(self, other)

    def plot(self, *others: "Study", published: bool = True, width: float = 7.0) -> Any:
        """A matplotlib figure, `width` inches wide, with any other runs of the same study laid over it."""
        return as_plot(self, *others, published=published, width=width)

    def to_json(self) -> str:
        contents = {field.name: getattr(self, field.name) for field in fields(self)}
        return json.dumps({"format": FORMAT, "version": VERSION, **contents}, allow_nan=False) + "\n"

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
        about = {"study": self.name, "provenance": self.provenance}
        about |= {"device": self.device["name"], "arch": self.device["arch"]}
        standing = {"run_name": self.run_name, "complete": self.complete}
        columns = [*about, *self.rows[0], *standing]
        writer = csv.writer(text := io.StringIO())
        writer.writerow(map(_as_cell, columns))
        for row in self.rows:
            cells = row | about | standing
            writer.writerow(_as_cell(cells.get(column)) for column in columns)
        return text.getvalue()

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> Path:
        """Writes JSON, or the rows alone where the name ends in .csv, and returns the file.

        Without `force`, a better or different study, or another kind of file, is kept:
        this one goes beside it, with a warning.
        """
        place = save_study(self, saving.output_path(path), force)
        if place.message:
            warnings.warn(f"{place.message} force=True replaces it.", stacklevel=2)
        if place.path.suffix.lower() != ".csv" and (fault := damage(json.loads(self.to_json()))):
            warnings.warn(f"{place.path} is saved, but load_study will refuse it: {fault}.", stacklevel=2)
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
        standing = (standing_of_csv if as_csv else _standing_of_json)(decoded(old))
        return standing.lost_to(study.standing) if standing else "is not a study that this flyviz can read"

    kind = saving.Kind(".csv" if as_csv else ".json", objection, remakable=False)
    return saving.save(path, study.to_csv() if as_csv else study.to_json(), kind, force=force)


def _standing_of_json(text: str) -> Standing | None:
    try:
        return study_from(text, "").standing
    except FlyvizError:
        return None


def _as_cell(value: Any) -> Any:
    if isinstance(value, list):
        value = " ".join(map(str, value))
    if isinstance(value, str) and value.lstrip(" ").startswith((*"=+-@\t\r\n",)):
        return f"'{value}"  # a spreadsheet would run it as a formula
    return value


def study_from(text: str, name: str) -> Study:
    try:
        data = json.loads(text)
        json.dumps(data, allow_nan=False, ensure_ascii=False).encode()  # a file that opens must be one that saves again
    except (ValueError, RecursionError) as error:
        if _CSV_HEADER.match(text):
            raise FlyvizError(f"{name} is a CSV export, which holds no samples; load the JSON.") from None
        raise FlyvizError(f"{name} is damaged, or is not JSON: {error}.") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise NotAStudy(f"{name} is not a flyviz study.")
    if not isinstance(data.get("version"), int):
        raise FlyvizError(f"{name} is damaged: `version` is not an integer.")
    if data["version"] > VERSION:
        raise FlyvizError(
            f"{name} has format version {data['version']}, and this flyviz reads up to {VERSION}: "
            "upgrade to a newer one."
        )
    if fault := damage(data):
        raise FlyvizError(f"{name} is damaged: {fault}.")
    if experiment := studies.EXPERIMENTS.get(data["name"]):  # tools such as jq may have sorted the keys
        order = [*experiment.sweeps(target("gfx942")), *data["parameters"]]
        data["parameters"] = {key: data["parameters"][key] for key in order if key in data["parameters"]}
    return Study(**{field.name: data[field.name] for field in fields(Study) if field.name in data})


def load_study(path: str | os.PathLike[str]) -> Study:
    return study_from(decoded(read_bytes(os.path.expanduser(path), MAX_BYTES)), os.fspath(path))
