"""The files that commands write. Each is saved before anything is printed, since printing can fail."""

import contextlib
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flyviz.files import saving
from flyviz.files.failures import trying_to
from flyviz.files.saving import Place
from flyviz.findings import FlyvizError

if TYPE_CHECKING:
    from flyviz.bench.results.study import Study
    from flyviz.views.diagnostics import Diagnostic


class Output(NamedTuple):
    path: Path
    save: Callable[["Study", Path, bool], Place]


def tell(places: Iterable[Place]) -> bool:
    """Says where each result went that is not where it was asked for, and returns whether any did."""
    messages = [place.message for place in places if place.message]
    for message in messages:
        print(f"flyviz: {message}", file=sys.stderr)
    return bool(messages)


def input_paths(names: Iterable[str | None]) -> list[Path]:
    return [Path("/dev/stdin" if name == "-" else name) for name in names if name]


def wanted(said: Iterable["Diagnostic"], options: Namespace) -> list["Diagnostic"]:
    """Empty where JSON is the only output, so that a lazy `said` is not worked out."""
    if options.json and not options.sarif:
        return []
    return [diagnostic for diagnostic in said if not (options.quiet and diagnostic.finding.severity == "note")]


def prints_sarif(options: Namespace) -> bool:
    """Then the log is all that goes to standard output."""
    return bool(options.sarif == "-")


def write_sarif(said: Sequence["Diagnostic"], inputs: Sequence[Path], options: Namespace) -> list[Place]:
    if not options.sarif:
        return []
    from flyviz.views import sarif

    if prints_sarif(options):
        sys.stdout.write(sarif.log(said))
        return []
    return [saving.save(saving.output_path(options.sarif), sarif.log(said), sarif.LOG, inputs, options.force)]


def study_outputs(options: Namespace) -> list[Output]:
    """Refuses before the long run what could not be saved after it."""
    from flyviz.bench.results.study import check_study_name, save_study

    outputs = []
    if options.output:
        path = saving.output_path(options.output)
        check_study_name(path)
        outputs.append(Output(path, save_study))
    if options.plot:
        from flyviz.views.studies.figures.files import check_plot_name, save_plot

        path = saving.output_path(options.plot)
        check_plot_name(path)
        outputs.append(Output(path, save_plot))
    for output in outputs:
        saving.check_writable(output.path)
    return outputs


def save_or_rescue(study: "Study", output: Output, force: bool) -> Place:
    """A run cannot be had again, so where its folder has gone or filled up it goes to a temporary one."""
    import tempfile  # slow to load, and `scan` and `explain` never need it

    try:
        return output.save(study, output.path, force)
    except (FlyvizError, BrokenPipeError) as failure:
        cause = str(failure) if isinstance(failure, FlyvizError) else f"Nothing reads {output.path} any more."
    with contextlib.suppress(FlyvizError), trying_to("use the temporary folder"):
        rescued = Path(tempfile.mkdtemp(prefix="flyviz-"), os.path.basename(output.path))
        return Place(rescued, f"{cause} The result is in {output.save(study, rescued, False).path}.")
    return Place(output.path, cause)
