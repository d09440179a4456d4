"""Porting a wait that is written in assembly, whose counts may be names, operands or macros' parameters.

Such a count is carried over as it is written, so the port holds for every value that it may take.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from flyviz.encodings.catalogue import build
from flyviz.encodings.counters import WAITS, capacity, counts, wait_layout
from flyviz.encodings.porting import Context, translate
from flyviz.encodings.porting.waits import flat_order
from flyviz.findings import Finding
from flyviz.generations import RDNA4
from flyviz.patches.strings import COMPUTED
from flyviz.targets import Target

_FIELD = re.compile(r"[\s&,]*(\w+cnt)\(((?:[^()]|\([^()]*\))+)\)")
_ONE_COUNT = re.compile(r"(?:null\s*,\s*)?([^,]+)")


class Limits(NamedTuple):
    by_counter: dict[str, str]
    notes: tuple[Finding, ...]


def written_limits(mnemonic: str, operands: str, as_written: str, gpu: Target) -> dict[str, str] | None:
    """Each counter's count in `as_written`, which has the places of `operands`. None for a packed operand."""
    if gpu.generation not in WAITS[mnemonic].on or (mnemonic, gpu.generation) == ("s_waitcnt", RDNA4):
        return None
    fields = [field.name for field in WAITS[mnemonic].layout(gpu).fields]
    if len(fields) == 1:
        count = _ONE_COUNT.fullmatch(operands)
        is_cut = operands.endswith(COMPUTED) and not as_written.endswith("}")  # it ends outside the string
        return {fields[0]: as_written[count.start(1) :]} if count and not is_cut else None
    limits, end = {}, 0
    while field := _FIELD.match(operands, end):
        limits[field[1]], end = as_written[slice(*field.span(2))].strip(), field.end()
    return limits if limits and end == len(operands) and set(limits) <= set(fields) else None


def _port_of(
    counter: str, count: int, here: Target, there: Target, context: Context
) -> tuple[dict[str, int], list[Finding]]:
    values, findings = translate(build(wait_layout(here, counter).encoding, here, {counter: count}), there, context)
    return {name: limit for value in values for name, limit in counts(value).items()}, findings


def _any_count(counter: str, written: str, here: Target, there: Target, context: Context) -> Limits | None:
    """A rule keeps a count, clamps it or drains, and the largest count shows which."""
    largest = capacity(here, counter) - 1
    limits, findings = _port_of(counter, largest, here, there, context)
    if not set(limits.values()) <= {0, largest}:
        return None
    notes = _port_of(counter, 0, here, there, context)[1]
    if any(finding.kind == "flat-order" for finding in findings):
        notes += [flat_order(name, "N", there) for name in limits]
    elif limits and not any(limits.values()):
        message = f"{there} counts these apart, so only 0 is as safe as {counter}({written}), whatever that is."
        notes.insert(0, Finding("warning", "counter-split", message))
    return Limits({name: written if limit else "0" for name, limit in limits.items()}, tuple(notes))


def ported_limits(limits: Mapping[str, str], here: Target, there: Target, context: Context) -> Limits | None:
    """None where the port depends on the counts' values."""
    merged: dict[str, str] = {}
    notes: list[Finding] = []
    for counter, written in limits.items():
        if not re.fullmatch(r"0|[1-9]\d?", written):
            ported = _any_count(counter, written, here, there, context)
        elif int(written) <= capacity(here, counter):
            numbers, findings = _port_of(counter, int(written), here, there, context)
            ported = Limits({name: str(count) for name, count in numbers.items()}, tuple(findings))
        else:
            return None
        if ported is None or merged.keys() & ported.by_counter.keys():
            return None
        merged |= ported.by_counter
        notes += ported.notes
    return Limits(merged, tuple(dict.fromkeys(notes)))


def instructions(limits: Mapping[str, str], gpu: Target) -> list[str]:
    by_mnemonic: dict[str, list[str]] = {}
    for counter, count in limits.items():
        mnemonic = wait_layout(gpu, counter).encoding
        if mnemonic == "s_waitcnt":
            operand = f"{counter}({count})"
        else:
            operand = f"null, {count}" if mnemonic.startswith("s_waitcnt_") else count
        by_mnemonic.setdefault(mnemonic, []).append(operand)
    return [" ".join([mnemonic, *operands]) for mnemonic, operands in by_mnemonic.items()]
