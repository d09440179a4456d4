"""How two sides differ in bank conflicts, cycles and occupancy."""

from collections import Counter
from collections.abc import Iterator, Sequence

from flyviz.analysis.changes.results import Conflict, Difference, Measured, Trend
from flyviz.analysis.cost.results import RegionCost
from flyviz.analysis.occupancy.results import Occupancy
from flyviz.findings import counted, listed


def _trend(before: float, after: float) -> Trend:
    """Of something that it is better to have less of."""
    if before == after:
        return "changed"
    return "better" if after < before else "worse"


def _conflicts_in_words(conflicts: Sequence[Conflict]) -> str:
    counts = Counter((conflict.ways or 0, conflict.kind) for conflict in conflicts)
    phrases = (
        f"{ways}-way in {counted(count, kind)}" if ways else f"unknown in {counted(count, kind)}"
        for (ways, kind), count in sorted(counts.items(), reverse=True)
    )
    return listed(phrases) or "none"


def bank_conflicts(old: Sequence[Conflict], new: Sequence[Conflict]) -> Iterator[Difference]:
    before, after = ([conflict for conflict in side if conflict.ways] for side in (old, new))
    if _conflicts_in_words(before) == _conflicts_in_words(after):
        return
    trend = _trend(*(sum((conflict.ways or 1) - 1 for conflict in side) for side in (before, after)))
    if len(old) - len(before) != len(new) - len(after):  # a conflict that is now unknown is not mended
        trend = "changed"
    lines_before, lines_after = (tuple(conflict.line for conflict in side) for side in (before, after))
    message = f"Bank conflicts: {_conflicts_in_words(old)} → {_conflicts_in_words(new)}."
    yield Difference("bank conflict", trend, message, lines_before, lines_after)


def _other_work(old: RegionCost, new: RegionCost) -> Iterator[str]:
    """As after unrolling, when a longer trip may be a gain."""
    counts = {
        "matrix instructions": (old.mix.get("matrix", 0), new.mix.get("matrix", 0)),
        "trips": (old.trips, new.trips),
    }
    if unlike := [f"{before:,} → {after:,} {name}" for name, (before, after) in counts.items() if before != after]:
        yield f"The work differs too: {listed(unlike)}."


def modelled(old: RegionCost | None, new: RegionCost | None, span: str, doubt: str = "") -> Iterator[Difference]:
    """`span` is 'a trip' or 'in all'. With a `doubt` that the two did the same work, neither is called better."""
    if old is None or new is None:
        return
    stalls = {"at waits": (old.waiting, new.waiting), "at barriers": (old.at_barriers, new.at_barriers)}
    details = [f"{before:,} → {after:,} {where}" for where, (before, after) in stalls.items() if before != after]
    if (old.cycles, old.trips) == (new.cycles, new.trips) and not details:
        return
    cycles = f"{old.cycles:,} → {new.cycles:,}" if old.cycles != new.cycles else f"Still {new.cycles:,}"
    sentences = [f"{cycles} cycles {span}, modelled{': ' if details else ''}{listed(details)}."]
    if (before := f"{old.matrix_busy:.0%}") != (after := f"{new.matrix_busy:.0%}"):
        sentences.append(f"The matrix pipe is busy for {before} → {after} of them.")
    doubts = [doubt] if doubt else list(_other_work(old, new))
    yield Difference("cost", "changed" if doubts else _trend(old.cycles, new.cycles), " ".join(sentences + doubts))


def measured(old: Measured | None, new: Measured | None, span: str) -> Iterator[Difference]:
    if old is None or new is None or old == new:
        return
    stalled = "" if old.stall is None or new.stall is None else f": {old.stall:,} → {new.stall:,} stalled"
    message = f"{old.cycles:,} → {new.cycles:,} cycles {span}, measured{stalled}."
    yield Difference("cost", _trend(old.cycles, new.cycles), message)


def occupancy(old: Occupancy | None, new: Occupancy | None) -> Iterator[Difference]:
    if old is None or new is None or old.waves == new.waves:
        return
    before, after = old.resources, new.resources
    resources = {
        "VGPRs": (before.vgprs, after.vgprs, "VGPRs"),
        "SGPRs": (before.sgprs, after.sgprs, "SGPRs"),
        "LDS": (before.lds_bytes, after.lds_bytes, "bytes of LDS"),
        "workgroup size": (before.threads, after.threads, "threads"),
    }
    limits = {*old.limited_by, *new.limited_by, "workgroup size"}
    causes = [
        f"{was:,} → {now:,} {unit}" for limit, (was, now, unit) in resources.items() if limit in limits and was != now
    ]
    message = (
        f"Occupancy: {old.waves} → {new.waves} waves a SIMD, modelled{', with ' if causes else ''}{listed(causes)}."
    )
    yield Difference("occupancy", _trend(-old.waves, -new.waves), message)
