"""Porting a wait, so that it is never weaker.

A limit on a counter is a limit on the kinds of traffic that it counts. On the other GPU those kinds may have one
counter (the count is kept), several (they must drain), or none (whatever does their work must drain).
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from flyviz.bits import Value
from flyviz.encodings import events
from flyviz.encodings.catalogue import build, read
from flyviz.encodings.counters import COUNTERS, capacity, counts, wait_layout
from flyviz.encodings.porting.ported import Context, Ported
from flyviz.findings import Finding, listed
from flyviz.targets import Target

# What does a kind of traffic's work on a GPU that lacks it: a copy to LDS becomes a load and an LDS store.
# An async or tensor copy may also go from LDS to memory.
_STAND_INS = {
    "copy": ("load", "store", "lds"),
    "tensor": ("copy", "load", "store", "lds"),
    "sample": ("load",),
    "bvh": ("load",),
}
_IN_WORDS = {
    "load": "loads",
    "store": "stores",
    "copy": "copies to LDS",
    "sample": "image samples",
    "bvh": "ray-tracing queries",
    "lds": "LDS operations",
    "scalar": "scalar loads or messages",
}
_FLAT_TRAFFIC = {"load", "store", "lds"}  # what a flat_ access may count as
_RARE_TRAFFIC = {"sample", "bvh"}  # not worth a note when it shares a counter


class _Limits(NamedTuple):
    """What one counter's limit becomes."""

    by_counter: dict[str, int]
    findings: list[Finding]


def wait_values(gpu: Target, limits: Mapping[str, int]) -> list[Value]:
    """The instructions that impose these limits on `gpu`'s own counters."""
    by_encoding: dict[str, dict[str, int]] = {}
    for counter, count in limits.items():
        by_encoding.setdefault(wait_layout(gpu, counter).encoding, {})[counter] = count
    return [build(encoding, gpu, fields) for encoding, fields in by_encoding.items()]


def port_wait(value: Value, here: Target, there: Target, context: Context) -> Ported:
    limits: dict[str, int] = {}
    findings: list[Finding] = []
    for old_counter, old_count in counts(value).items():
        ported = _port_limit(old_counter, old_count, here, there)
        findings += ported.findings
        for counter, count in ported.by_counter.items():
            largest = capacity(there, counter) - 1
            if count > largest:
                message = f"{counter} on {there} cannot wait at {count}; {largest} is the nearest safe count."
                findings.append(Finding("note", "stricter", message))
            if count > 0 and _loses_order(old_counter, here, there):
                if context.may_have_flat:
                    findings.append(flat_order(counter, str(min(count, largest)), there))
                    count = 0
                else:
                    message = f"flat_ accesses keep no order on {there}: if one may be pending here, use {counter}(0)."
                    findings.append(Finding("note", "assumes-no-flat", message))
            findings += _merge_findings(old_counter, counter, count, here, there)
            limits[counter] = min(count, largest, limits.get(counter, count))
    return Ported(wait_values(there, limits), findings)


def _loses_order(counter: str, here: Target, there: Target) -> bool:
    """Whether a flat_ access that `counter` counts in order may report back early on `there`."""
    if here.hardware.out_of_order or not there.hardware.out_of_order:
        return False
    return not _FLAT_TRAFFIC.isdisjoint(_traffic_on(counter, here))


def flat_order(counter: str, count: str, there: Target) -> Finding:
    message = (
        f"flat_ accesses keep no order on {there}, so only {counter}(0) is as safe. "
        f"Where none can be pending, you may loosen it to {counter}({count})."
    )
    return Finding("warning", "flat-order", message)


def port_wait_event(value: Value, here: Target, there: Target) -> Ported:
    operand = events.PORTABLE[events.waits(value)]
    return Ported([read(value.encoding, operand, there)], [])


def _traffic_on(counter: str, gpu: Target) -> list[str]:
    """The kinds of traffic that a counter counts, its main one first."""
    return [kind for kind, name in gpu.hardware.counters.items() if name == counter]


def _counters_of(traffic: list[str], gpu: Target) -> list[str]:
    counters = gpu.hardware.counters
    return list(dict.fromkeys(counters[kind] for kind in traffic if kind in counters))


def _counted(counter: str, gpu: Target) -> str:
    return _IN_WORDS[_traffic_on(counter, gpu)[0]]


def _port_limit(counter: str, count: int, here: Target, there: Target) -> _Limits:
    traffic = _traffic_on(counter, here)
    counters = _counters_of(traffic, there)
    if not counters:
        return _drain_stand_ins(counter, traffic, there)
    limits = _split(counter, count, traffic, there) if len(counters) > 1 else _Limits({counters[0]: count}, [])
    if "copy" in traffic and "copy" not in there.hardware.counters:
        lds = there.hardware.counters["lds"]
        message = f"{there} has no copies to LDS: if this guards one, its load and LDS write need {lds} too."
        limits.findings.append(Finding("note", "no-such-counter", message))
    return limits


def _drain_stand_ins(counter: str, traffic: list[str], there: Target) -> _Limits:
    stand_ins = [stand_in for kind in traffic for stand_in in _STAND_INS.get(kind, ())]
    counters = _counters_of(stand_ins, there)
    lacks = f"{there} lacks what {counter} counts"
    if not counters:
        return _Limits({}, [Finding("note", "no-such-counter", f"{lacks}, so no wait is needed.")])
    message = f"{lacks}, so this drains the operations that stand in for them."
    return _Limits(dict.fromkeys(counters, 0), [Finding("warning", "no-such-counter", message)])


def _split(counter: str, count: int, traffic: list[str], there: Target) -> _Limits:
    """Traffic of one counter that `there` spreads over several."""
    counters = _counters_of(traffic, there)
    main, *others = counters
    drained = dict.fromkeys([main, *sorted(others, key=COUNTERS.index)], 0)
    droppable = listed(f"{name} if it guards no {_counted(name, there)}" for name in drained)
    advice = f"{counter} is split on {there}. You may drop the wait on {droppable}."
    if "load" in traffic:
        advice += " An atomic that returns a value counts as a load."
    note = Finding("note", "counter-split", advice)
    if count == 0:
        return _Limits(drained, [note])
    if "scalar" in traffic:  # which keeps no order, so the count never spoke of more than the LDS operations
        return _Limits({**drained, main: count}, [note])
    kinds = listed(_counted(name, there) for name in drained)
    message = (
        f"{counter}({count}) counts {kinds} in one queue, and {there} counts them apart, so only 0 is as safe. "
        f"To keep the overlap, give each counter the number of the newest {count} that it counts."
    )
    return _Limits(drained, [Finding("warning", "counter-split", message), note])


def _merge_findings(old_counter: str, counter: str, count: int, here: Target, there: Target) -> Iterator[Finding]:
    """Where `counter` also counts traffic that had a counter of its own `here`."""
    counted_apart = {kind for kind, name in here.hardware.counters.items() if name != old_counter} - _RARE_TRAFFIC
    merged = [kind for kind in _traffic_on(counter, there) if kind in counted_apart]
    if merged:
        message = f"{counter} also counts {listed(merged)} operations on {there}, so this may wait longer."
        yield Finding("note", "counter-merged", message)
    if "scalar" in merged and count > 0:
        message = f"Scalar loads return in any order: if one may be pending here, use {counter}(0), as LLVM does."
        yield Finding("warning", "counter-merged", message)
