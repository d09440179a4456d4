"""What must hold on any real GPU if the studies work. `flyviz doctor` and the hardware tests both run these."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from flyviz.bench.results.study import Study
from flyviz.bench.runner.running import DeviceName, measure

_SECONDS_PER_POINT = 0.25  # the bounds are too wide to need a stable median


class SanityCheck(NamedTuple):
    claim: str
    study: str
    sweeps: Mapping[str, Any]
    expected: str
    holds: Callable[..., bool]  # of the rows' medians


class Outcome(NamedTuple):
    passed: bool
    detail: str
    study: Study


# The bounds leave room round every published figure. A megabyte is past each GPU's nearest cache, and the least
# published step from there is the MI300X's: 120 to 213 cycles (RRZE-HPC/gpu-benches).
SANITY_CHECKS = (
    SanityCheck(
        "a large buffer is slower than the nearest cache",
        "working_set",
        {"bytes": [4096, 1 << 20]},
        "20 to 300, then at least 1.3 times that and under 5,000",
        lambda near, far: 20 < near < 300 and 1.3 * near <= far < 5000,
    ),
    SanityCheck(
        "a wait that covers no load is free",
        "wait_depth",
        {"loads": 8, "count": [0, 8], "bytes": 1 << 16},
        "over 20, then within 20 of 0",
        lambda every_load, no_load: abs(no_load) < 20 < every_load,
    ),
    SanityCheck(
        "enough work hides a load",
        "hiding",
        {"work": [0, 512], "bytes": 4096},
        "over 20, then under a quarter of that",
        lambda bare, hidden: bare > 20 and abs(hidden) < bare / 4,
    ),
    SanityCheck(
        "bank conflicts cost",
        "lds_conflicts",
        {"width": 4, "stride": [4, 256]},
        "over 5, then more",
        lambda spread, one_bank: 5 < spread < one_bank,
    ),
    SanityCheck(
        "every operation takes time",
        "counters",
        {},
        "5 to 20,000 for each",
        lambda *medians: all(5 < cycles < 20_000 for cycles in medians),
    ),
    SanityCheck(
        "a load takes time under every cache policy",
        "cache_policy",
        {},
        "5 to 20,000 for each",
        lambda *medians: all(5 < cycles < 20_000 for cycles in medians),
    ),
)


def measure_briefly(name: str, device: DeviceName, sweeps: Mapping[str, Any]) -> Study:
    study = measure(name, device, seconds_per_point=_SECONDS_PER_POINT, progress=lambda done, total: None, **sweeps)
    if not study.complete:  # `measure` takes an interrupt for itself, and here more studies would follow
        raise KeyboardInterrupt
    return study


def run_check(check: SanityCheck, device: DeviceName = None) -> Outcome:
    study = measure_briefly(check.study, device, check.sweeps)
    medians = [row["median"] for row in study.rows]
    swept = next(iter(study.parameters))
    points = ", ".join(str(row[swept]) for row in study.rows)
    detail = f"{study.provenance} {', '.join(f'{cycles:g}' for cycles in medians)} cycles for {swept} = {points}"
    if check.holds(*medians):
        return Outcome(True, detail, study)
    return Outcome(False, f"{detail}; expected {check.expected}", study)
