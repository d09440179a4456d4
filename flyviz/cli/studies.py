"""The lab's commands. Each returns whether it failed."""

import contextlib
import sys
from argparse import Namespace
from itertools import product
from pathlib import Path
from typing import Any

import flyviz as fv
from flyviz.bench.experiments.studies import EXPERIMENTS, experiment
from flyviz.bench.experiments.sweeps import sweep_from
from flyviz.bench.results.names import file_stems
from flyviz.bench.results.study import Study, checked_run_name
from flyviz.bench.results.surveys import read_surveys
from flyviz.bench.runner.running import open_device
from flyviz.cli.common import pairs, show
from flyviz.cli.outputs import Output, save_or_rescue, study_outputs, tell
from flyviz.files import saving
from flyviz.files.failures import trying_to
from flyviz.findings import FlyvizError, unknown_name
from flyviz.views import look

_A_RUN = saving.Kind(".json", lambda _: "holds an earlier result", remakable=False)


def _run(name: str, device: str | None, options: Namespace, **sweeps: Any) -> tuple[Study, FlyvizError | None]:
    """A run that fails part-way still has its finished points."""
    try:
        return fv.measure(name, device, seed=options.seed, run_name=options.run_name, **sweeps), None
    except FlyvizError as error:
        if error.study is None:
            raise
        return error.study, error


def measure(options: Namespace) -> bool:
    outputs = study_outputs(options)
    sweeps = {name: sweep_from(name, text) for name, text in pairs(options.set).items()}
    known = experiment(options.name).sweeps(fv.target("gfx942"))
    if unknown := sweeps.keys() - known:  # one might pass for a keyword of `measure`
        raise unknown_name(f"parameter of {options.name}", min(unknown), known)
    study, failure = _run(options.name, options.device, options, **sweeps)
    displaced = tell([save_or_rescue(study, output, options.force) for output in outputs])
    if failure:
        print(f"flyviz: {failure}", file=sys.stderr)
    print(study.to_json() if options.json else study)
    return displaced or not study.complete


def _say(news: str) -> None:
    with contextlib.suppress(OSError):  # a lost terminal must not cost the other studies
        print(news, file=sys.stderr, flush=True)


def _save_beside(study: Study, path: Path, force: bool) -> saving.Place:
    return saving.save(path, study.to_json(), _A_RUN, force=force)


def _keep(study: Study, folder: Path) -> str:
    """Says where it went. A folder gathers runs, so one that goes beside another has not failed."""
    path = folder / f"{file_stems([study])[0]}.json"
    place = save_or_rescue(study, Output(path, _save_beside), force=False)
    if place.path.parent != folder or not place.path.exists():
        raise FlyvizError(place.message)
    return f"{study.name} on {study.label}: {place.path}"


def survey(options: Namespace) -> bool:
    """A study that fails does not cost the others, and each is saved as soon as it ends."""
    checked_run_name(options.run_name)
    devices = options.device or [None]
    for device in devices:
        open_device(device).close()
    folder = Path(options.folder).expanduser()
    with trying_to(f"make {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
    saving.check_writable(folder / "study.json")
    failed = False
    for device, name in product(devices, EXPERIMENTS):
        try:
            study, failure = _run(name, device, options)
        except FlyvizError as error:
            study, failure = None, error
        if study:
            _say(_keep(study, folder))
        if failure:
            failed = True
            _say(f"flyviz: {name} failed. {failure}")
        elif study and not study.complete:
            return True  # it was interrupted
    return failed


def compare(options: Namespace) -> bool:
    comparison = fv.load_study(options.first).compare(fv.load_study(options.second))
    show(comparison, options)
    return False


def report(options: Namespace) -> bool:
    from flyviz.views.studies.report import page  # matplotlib takes half a second to load

    path = saving.output_path(options.output)
    saving.check_writable(path)
    surveys = read_surveys(Path(name).expanduser() for name in options.paths)
    place = saving.save(path, page(surveys), look.PAGE, [*surveys.runs], options.force)
    for cause in surveys.unread:
        print(f"flyviz: {cause}", file=sys.stderr)
    displaced = tell([place])
    print(place.path)
    return displaced or bool(surveys.unread)
