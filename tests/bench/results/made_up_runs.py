"""Runs whose truth is planted, in the shape of measured ones."""

import numpy as np

import flyviz as fv


def made_up(launches_by_work, run_name="", mhz=2000, **changes):
    """A hiding study, from each point's launches, each a list of samples."""
    rows, samples = [], []
    for work, launches in launches_by_work.items():
        samples.append([float(sample) for launch in launches for sample in launch])
        median, p5, p95 = np.percentile(samples[-1], [50, 5, 95]).tolist()
        figures = {"median": median, "p5": p5, "p95": p95, "ns": None, "mhz": mhz, "stable": True}
        rows.append({"work": work, "bytes": 4096, **figures, "launches": [len(launch) for launch in launches]})
    fields = {
        "name": "hiding",
        "provenance": "measured",
        "device": {"name": "Test GPU", "arch": "gfx942"},
        "versions": {},
        "created": "2027-01-01T00:00:00+00:00",
        "seed": 0,
        "parameters": {"work": list(launches_by_work), "bytes": [4096]},
        "rows": rows,
        "samples": samples,
        "kernels": ["s_nop 0"] * len(rows),
        "complete": True,
        "run_name": run_name,
    }
    return fv.Study(**fields | changes)
