"""Reads the folders that `flyviz survey` writes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from flyviz.bench.results.study import NotAStudy, Study, load_study
from flyviz.files.failures import trying_to
from flyviz.files.folders import source_files
from flyviz.findings import FlyvizError


class Surveys(NamedTuple):
    runs: dict[Path, Study]  # by file
    unread: list[str]  # why each file that may be a study was left out


def _json_files(folder: Path, unread: list[str]) -> Iterator[Path]:
    def on_closed_folder(error: OSError) -> None:
        unread.append(f"Cannot read {error.filename}: {error.strerror}.")

    for path in source_files(folder, on_closed_folder):
        if path.suffix.lower() == ".json" and not path.name.startswith("."):  # as macOS leaves ._a.json in archives
            yield path


def _read_folder(folder: Path, surveys: Surveys) -> None:
    before = len(surveys.runs) + len(surveys.unread)
    for path in _json_files(folder, surveys.unread):
        try:
            surveys.runs[path] = load_study(path)
        except NotAStudy:
            continue
        except FlyvizError as error:
            surveys.unread.append(str(error))
    if len(surveys.runs) + len(surveys.unread) == before and not any(folder in path.parents for path in surveys.runs):
        surveys.unread.append(f"{folder} holds no study.")


def _without_copies(runs: dict[Path, Study]) -> dict[Path, Study]:
    kept: dict[Path, Study] = {}
    by_moment: dict[tuple[str, str], list[Study]] = {}
    for path, study in runs.items():
        twins = by_moment.setdefault((study.name, study.created), [])
        if study not in twins:
            twins.append(study)
            kept[path] = study
    return kept


def read_surveys(paths: Iterable[Path]) -> Surveys:
    """Takes folders and study files. One damaged file in a folder does not cost the others."""
    surveys = Surveys({}, [])
    for path in paths:
        with trying_to(f"read {path}"):
            is_folder = path.is_dir()
        if is_folder:
            _read_folder(path, surveys)
        else:
            surveys.runs[path] = load_study(path)
    if not surveys.runs:
        raise FlyvizError(" ".join(surveys.unread))
    return Surveys(_without_copies(surveys.runs), surveys.unread)
