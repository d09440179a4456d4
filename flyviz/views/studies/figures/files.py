"""A study's figure as a file."""

import io
import re
from pathlib import Path
from urllib.parse import quote, unquote

from flyviz.bench.results.standing import Standing
from flyviz.bench.results.study import Study
from flyviz.files import saving
from flyviz.findings import FlyvizError, listed

_SIGNATURES = {".pdf": b"%PDF", ".svg": b"<?xml", ".png": b"\x89PNG"}
_STANDING = re.compile(rb"flyviz: (\w+), (\w+), (in)?complete, (\d+) points, (gfx\w+), ([\w%.~-]+)(?:, ([\w%.~-]+))?;")


def check_plot_name(path: Path) -> None:
    if path.suffix.lower() not in _SIGNATURES:
        raise FlyvizError(f"--plot takes a file ending in {listed(_SIGNATURES, 'or')}.")


def save_plot(run: Study, path: Path, force: bool) -> saving.Place:
    """The file's title says what it shows, so that a later and poorer plot leaves it alone."""
    suffix = path.suffix.lower()

    def objection(old: bytes) -> str:
        if not (old.startswith(_SIGNATURES[suffix]) and b"Matplotlib" in old):
            return "is not a plot"
        if not (title := _STANDING.search(old)):
            return ""
        name, provenance, incomplete, points, arch, device, run_name = map(unquote, title.groups(b""))
        return Standing(name, provenance, not incomplete, int(points), device, arch, run_name).lost_to(run.standing)

    state = "complete" if run.complete else "incomplete"
    names = filter(None, [run.device["arch"], run.device["name"], run.run_name])
    device = ", ".join(quote(name, safe="") for name in names)  # which no format has to escape
    metadata = {"Title": f"flyviz: {run.name}, {run.provenance}, {state}, {len(run.rows)} points, {device};"}
    run.plot().savefig(drawn := io.BytesIO(), format=suffix[1:], metadata=metadata)
    return saving.save(path, drawn.getvalue(), saving.Kind(suffix, objection, remakable=False), force=force)
