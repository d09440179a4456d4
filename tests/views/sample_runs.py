"""Runs for the figures' tests. The "measured" ones are a model's with seeded noise, and exist only here."""

from dataclasses import replace
from functools import cache

import numpy as np

import flyviz as fv

STUDIES = ("working_set", "wait_depth", "hiding", "counters", "lds_conflicts", "cache_policy", "custom")
_SIZES = tuple(4096 << doubling for doubling in range(19))


@cache
def modelled(name, gpu="MI300X", **sweeps):
    if name == "working_set":
        sweeps.setdefault("bytes", _SIZES)
    return fv.measure(name, f"model:{gpu}", **sweeps)


def noisy(study, seed, product="AMD Instinct MI300X", **changes):
    chance = np.random.default_rng(seed)
    scale, rows = chance.uniform(0.9, 1.2), []
    for row in study.rows:
        median = round(row["median"] * scale * chance.uniform(0.98, 1.02))
        spread = {"median": median, "p5": 0.96 * median - 2, "p95": median * chance.uniform(1.02, 1.15) + 2}
        rows.append(row | spread | {"stable": bool(chance.random() > 0.08)})
    device = {"name": product, "arch": study.device["arch"]}
    return replace(study, **{"provenance": "measured", "device": device, "seed": seed, "rows": rows} | changes)


def stopped(study, points):
    kept = {name: getattr(study, name)[:points] for name in ("rows", "samples", "kernels")}
    return replace(study, complete=False, **kept)


def drifting(study):
    return replace(study, rows=[row | {"mhz": 1500 + 600 * (n % 2)} for n, row in enumerate(study.rows)])


def five(name):
    """Of three architectures, with a namesake, a long name, a stopped run and a drifting clock."""
    first = modelled(name)
    return [
        first,
        noisy(first, 1),
        drifting(stopped(noisy(first, 2), max(len(first.rows) // 2, 1))),
        noisy(modelled(name, "gfx1030"), 3, "AMD Radeon RX 6900 XT").named(("after the firmware update " * 4)[:100]),
        modelled(name, "gfx1250"),
    ]
