"""Porting a wait, so that it is never weaker.

A limit on a counter is a limit on the kinds of traffic that it counts. On the other GPU those kinds may have one
counter (the count is kept), several (all but one must drain), or none (whatever does their work must drain).
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from flyviz.bits import Value
from flyviz.encodings import events
from flyviz.encodings.catalogue import build, read
from flyviz.encodings.counters import capacity, counts, wait_layout
from flyviz.encodings.porting.ported import Ported
from flyviz.findings import Finding, listed
from flyviz.generations import GFX9
from flyviz.targets import Target

# What does a kind of traffic's work on a GPU that lacks it: a copy to LDS becomes a load and an LDS store.
_STAND_INS = {"copy": ("load", "lds"), "tensor": ("copy", "load", "lds"), "sample": ("load",), "bvh": ("load",)}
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


def port_wait(value: Value, here: Target, there: Target) -> Ported:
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
            findings += _merge_findings(old_counter, counter, count, here, there)
            limits[counter] = min(count, largest, limits.get(counter, count))
    return Ported(wait_values(there, limits), findings)


def port_wait_event(value: Value, here: Target, there: Target) -> Ported:
    operand = events.PORTABLE[events.waits(value)]
    return Ported([read(value.encoding, operand, there)], [])


def _traffic_on(counter: str, gpu: Target) -> list[str]:
    """The kinds of traffic that a counter counts, its main one first."""
    return [kind for kind, name in gpu.hardware.counters.items() if name == counter]


def _counters_of(traffic: list[str], gpu: Target) -> list[str]:
    counters = gpu.hardware.counters
    return list(dict.fromkeys(counters[kind] for kind in traffic if kind in counters))


def _port_limit(counter: str, count: int, here: Target, there: Target) -> _Limits:
    traffic = _traffic_on(counter, here)
    findings = []
    copy_counter = there.hardware.counters.get("copy", counter)
    if here.generation in GFX9 and "copy" in traffic and copy_counter != counter:
        traffic.remove("copy")  # few of gfx9's waits guard a copy, so the author is asked
        message = f"Copies to LDS count on {copy_counter} on {there}: if this wait guards any, add s_wait_asynccnt 0."
        findings.append(Finding("note", "counter-split", message))

    counters = _counters_of(traffic, there)
    if not counters:
        limits = _drain_stand_ins(counter, traffic, there)
    elif count == 0 or len(counters) == 1:
        limits = _Limits(dict.fromkeys(sorted(counters), count), [])
    else:
        limits = _split(counter, count, traffic, there)
    return _Limits(limits.by_counter, findings + limits.findings)


def _drain_stand_ins(counter: str, traffic: list[str], there: Target) -> _Limits:
    stand_ins = [stand_in for kind in traffic for stand_in in _STAND_INS.get(kind, ())]
    counters = _counters_of(stand_ins, there)
    lacks = f"{there} lacks what {counter} counts"
    if not counters:
        return _Limits({}, [Finding("note", "no-such-counter", f"{lacks}, so no wait is needed.")])
    message = f"{lacks}, so this drains the operations that stand in for them."
    return _Limits(dict.fromkeys(counters, 0), [Finding("warning", "no-such-counter", message)])


def _split(counter: str, count: int, traffic: list[str], there: Target) -> _Limits:
    """A count above 0, of traffic that `there` spreads over several counters."""
    main, *others = _counters_of(traffic, there)
    drained = dict.fromkeys(sorted([main, *others]), 0)
    if "store" in traffic and there.hardware.counters["store"] != main:
        message = (
            f"{counter}({count}) counts loads and stores in one queue, and {there} counts them apart, so only 0 is as "
            f"safe. If the newest {count} are all loads, {main} {count} is enough."
        )
        return _Limits(drained, [Finding("warning", "counter-split", message)])
    message = f"{counter} is split on {there}: {main} keeps the count, and {listed(sorted(others))} must drain."
    if "sample" in traffic:
        message += f" If any of the newest {count} is an image operation, {main} needs 0 too."
    return _Limits({**drained, main: count}, [Finding("note", "counter-split", message)])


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
