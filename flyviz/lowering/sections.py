"""A file in the style of LLVM's tests, whose `// -----` sections are compiled one by one."""

import re
from collections.abc import Callable, Iterator

from flyviz.findings import Finding, LoweringError
from flyviz.lowering.panes import Pane
from flyviz.lowering.results import Job, Output


def _sections(source: str) -> Iterator[str]:
    """Each is padded so that it keeps its line numbers."""
    line = 0
    for part in re.split(r"(?m)^[ \t]*// -----.*", source):
        if re.search(r"(?m)^[ \t]*[^\s/]", part):
            yield "\n" * line + part
        line += part.count("\n")


def by_section(job: Job, compiled: Callable[[Job], Output]) -> Output:
    """A section that fails, even by ending its worker, is an error finding, unless all do."""
    outputs, errors = [], []
    for section in _sections(job.source):
        try:
            outputs.append(compiled(job._replace(source=section)))
        except LoweringError as error:
            errors.append(error)
    if not outputs:
        raise errors[0] if errors else LoweringError("The snippet holds only comments.")
    findings = list(dict.fromkeys(finding for each in outputs for finding in each.findings))
    findings += [Finding("error", "section-failed", f"A section was left out: {error}", error.line) for error in errors]
    panes = {stage: Pane.joined([each.panes[stage] for each in outputs]) for stage in outputs[0].panes}
    return outputs[0]._replace(panes=panes, findings=findings)
