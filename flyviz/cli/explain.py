"""`flyviz explain`: one kernel with all its waits, or the findings of many. Each returns whether it failed."""

import contextlib
import json
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import cast

import flyviz.views.changes  # noqa: F401  (it registers the views of a diff)
from flyviz.analysis.diff import diff
from flyviz.analysis.explaining import chosen_checks, explain
from flyviz.analysis.report import Region, Report
from flyviz.cli.kernel_files import Explain, KernelFile, kernel_files, on_every_core, outcome_of
from flyviz.cli.outputs import input_paths, prints_sarif, tell, wanted, write_sarif
from flyviz.files import saving
from flyviz.findings import FlyvizError, counted, listed
from flyviz.shown import as_data
from flyviz.simulation.request import Threads, request_of
from flyviz.simulation.timing.model import Model
from flyviz.targets import target
from flyviz.views import costs, diagnostics, look, reports, review, terminal
from flyviz.views.diagnostics import Diagnostic
from flyviz.views.facts import verdict

_FOR_ONE_FILE = "--top, --loop, --listing, --html and --against"
_LOOPS_NAMED = 12


def _chosen_loop(report: Report, name: str) -> Region:
    """By its label or a line in it; with no name, the hot one."""
    if not report.loops:
        raise FlyvizError("--loop needs a loop, and this code has none.")
    if not name:
        return report.hottest or report.loops[0]
    if name.isdecimal():
        around = [loop for loop in report.loops if int(name) in loop]
    else:
        around = [loop for loop in report.loops if name in report.listing.labels_at.get(loop.places.start, ())]
    if not around:
        places = listed(map(costs.place_of, report.loops[:_LOOPS_NAMED]))
        raise FlyvizError(f"No loop has the label or the line {name!r:.60}. There are {places}.")
    return min(around, key=lambda loop: len(loop.places))


def _as_text(report: Report, said: Sequence[Diagnostic], options: Namespace) -> str:
    def lines_of(*severities: str) -> list[str]:
        return list(
            diagnostics.grouped_lines(diagnostic for diagnostic in said if diagnostic.finding.severity in severities)
        )

    grave, loop = lines_of("error", "warning"), None if options.loop is None else _chosen_loop(report, options.loop)
    if loop or options.listing:
        costliest = terminal.costliest(report, options.top or costs.COSTLIEST_SHOWN, loop)
        return terminal.paragraphs([costliest, terminal.listing(report, loop), verdict(report)])
    if options.top:
        return terminal.paragraphs(["\n".join(grave), terminal.overview(report, options.top), verdict(report)])
    if options.quiet:
        return "\n".join([*grave, *lines_of("note"), verdict(report)])
    return terminal.whole(report, grave, lines_of("note"))


def _model_from(paths: Sequence[str]) -> Model | None:
    if not paths:
        return None
    from flyviz.bench.results.study import load_study  # NumPy is slow to load

    return Model.from_study(*map(load_study, paths))


def _number(text: str, what: str) -> int | float:
    for parse in (partial(int, base=0), float):
        with contextlib.suppress(ValueError):
            return parse(text)
    raise FlyvizError(f"{what} takes a number, not {text!r:.60}.")


def _with_options(options: Namespace) -> Explain:
    """A bad option is refused once, and not for each file."""
    sizes = re.split("[x,]", options.threads.lower()) if options.threads else ()
    threads = [_number(size, "--threads") for size in sizes] or None
    pairs = (argument.partition("=") for argument in options.argument)
    arguments = {key.strip(): _number(value, f"--argument {key}=") for key, _, value in pairs}
    request = request_of(cast(Threads, threads), arguments)
    checks, model = chosen_checks(options.checks), _model_from(options.study)
    return partial(explain, threads=request.threads, arguments=request.arguments, checks=checks, model=model)


def _explain_one(file: KernelFile, options: Namespace) -> bool:
    explain = _with_options(options)
    report = explain(file.source, options.arch)
    changes = diff(explain(Path(options.against), options.arch), report) if options.against else None
    said = wanted(reports.diagnostics(file.name, report), options)
    inputs = input_paths([*options.paths, options.against, *options.study])
    places = []
    if options.html:
        page = review.page(report, Path(file.name).name)
        places.append(saving.save(saving.output_path(options.html), page, look.PAGE, inputs, options.force))
    displaced = tell([*places, *write_sarif(said, inputs, options)])
    if options.json:
        print(json.dumps(as_data(changes or report), indent=2))
    elif not prints_sarif(options):
        print(changes or _as_text(report, said, options))
    return displaced or not report.passes or (changes is not None and not changes.complete)


def _explain_many(files: Sequence[KernelFile], options: Namespace) -> bool:
    job = partial(outcome_of, explain=_with_options(options), arch=options.arch, with_data=options.json)
    outcomes = list(on_every_core(job, files))
    said = wanted((diagnostic for outcome in outcomes for diagnostic in outcome.diagnostics), options)
    displaced = tell(write_sarif(said, input_paths([*options.paths, *(file.name for file in files)]), options))
    failed = [outcome for outcome in outcomes if not outcome.passes]
    if options.json:
        print(json.dumps([{"file": outcome.name, **outcome.data} for outcome in outcomes], indent=2))
    elif not prints_sarif(options):
        verdicts = [f"{outcome.name}: {outcome.verdict}" for outcome in (failed if options.quiet else outcomes)]
        sys.stdout.writelines(f"{line}\n" for line in [*diagnostics.grouped_lines(said), *verdicts])
    sys.stdout.flush()
    print(f"{counted(len(outcomes), 'files')}, of which {len(failed):,} failed.", file=sys.stderr)
    if refused := [outcome.name for outcome in outcomes if outcome.is_refused]:
        raise FlyvizError(f"{counted(len(refused), 'files')} could not be explained, such as {refused[0]}.")
    return displaced or bool(failed)


def run(options: Namespace) -> bool:
    if options.arch:
        target(options.arch)  # a misspelt one is refused once, and not for each file
    if options.top is not None and options.top < 1:
        raise FlyvizError("--top takes a number of waits, from 1 up.")
    files = kernel_files(options.paths)
    if len(files) == 1 and not files[0].in_folder:
        return _explain_one(files[0], options)
    if not (options.html or options.against or options.top or options.listing or options.loop is not None):
        return _explain_many(files, options)
    if len(options.paths) > 1 or len(files) > 1:
        raise FlyvizError(f"{_FOR_ONE_FILE} take one kernel file or trace, and here are {len(files)}: name one.")
    return _explain_one(files[0], options)
