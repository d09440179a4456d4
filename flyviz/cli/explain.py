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

from flyviz.analysis.diff import diff
from flyviz.analysis.explaining import chosen_checks, explain
from flyviz.analysis.report import Report
from flyviz.cli.kernel_files import Explain, KernelFile, kernel_files, on_every_core, outcome_of
from flyviz.cli.outputs import input_paths, prints_sarif, tell, wanted, write_sarif
from flyviz.files import saving
from flyviz.findings import FlyvizError, counted
from flyviz.shown import as_data
from flyviz.simulation.request import Threads, request_of
from flyviz.targets import target
from flyviz.views import diagnostics, look, reports
from flyviz.views.diagnostics import Diagnostic


def _as_text(report: Report, said: Sequence[Diagnostic], quiet: bool) -> str:
    findings = "\n".join([*diagnostics.grouped_lines(said), reports.verdict(report)])
    assumed = "\n".join(reports.own_assumptions(report))
    return findings if quiet else "\n\n".join(filter(None, [reports.wait_listing(report).strip(), assumed, findings]))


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
    return partial(explain, threads=request.threads, arguments=request.arguments, checks=chosen_checks(options.checks))


def _explain_one(file: KernelFile, options: Namespace) -> bool:
    explain = _with_options(options)
    report = explain(file.source, options.arch)
    changes = diff(explain(Path(options.against), options.arch), report) if options.against else None
    said = wanted(reports.diagnostics(file.name, report), options)
    inputs = input_paths([*options.paths, options.against])
    places = []
    if options.html:
        page = reports.review_page(report, Path(file.name).name)
        places.append(saving.save(saving.output_path(options.html), page, look.PAGE, inputs, options.force))
    displaced = tell([*places, *write_sarif(said, inputs, options)])
    if options.json:
        print(json.dumps(as_data(changes or report), indent=2))
    elif not prints_sarif(options):
        print(changes or _as_text(report, said, options.quiet))
    return displaced or not report.passes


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
    files = kernel_files(options.paths)
    if len(files) == 1 and not files[0].in_folder:
        return _explain_one(files[0], options)
    if not (options.html or options.against):
        return _explain_many(files, options)
    if len(options.paths) > 1 or len(files) > 1:
        raise FlyvizError(f"--html and --against take one kernel file or trace, and here are {len(files)}: name one.")
    return _explain_one(files[0], options)
