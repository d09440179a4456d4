"""How long each default study takes to run on the model, and to plot. No public tool does this work."""

from collections.abc import Iterator
from pathlib import Path

import flyviz as fv
from benchmarks.timing import Row, alone

STUDIES = ("working_set", "wait_depth", "hiding", "counters", "lds_conflicts", "cache_policy")


def rows(_also: list[Path]) -> Iterator[Row]:
    for name in STUDIES:
        yield alone(
            f"Run and plot `{name}`", lambda n, name=name: fv.measure(name, "model:MI300X", seed=n)._repr_html_(), 3
        )
