"""The course's exercises. Each judges the reader's answer by what it means, and says what a wrong one does."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from flyviz.analysis.explaining import explain
from flyviz.bench.running import measure
from flyviz.bits import whole
from flyviz.encodings import cache, events
from flyviz.encodings.buffer_builder import in_bounds
from flyviz.encodings.counters import counts
from flyviz.encodings.tdm_builder import TdmDescriptor
from flyviz.findings import FlyvizError, unknown_name
from flyviz.lowering.client import lower
from flyviz.syntax.values import decode
from flyviz.targets import target
from flyviz.views import look

Judge = Callable[[Any], str | None]
"""Returns what is wrong with an answer, or None."""


@dataclass(frozen=True)
class Verdict:
    right: bool
    words: str

    def __bool__(self) -> bool:
        return self.right

    def __repr__(self) -> str:
        return self.words

    def _repr_html_(self) -> str:
        colour, words = look.GREEN if self else look.ORANGE, look.prose(self.words)
        return look.standalone(f'<div class="fv-finding" style="--c:{colour}"><span>{words}</span></div>')


def _waits_for(name: str, arch: str, wanted: Mapping[str, int]) -> Judge:
    def judge(answer: Any) -> str | None:
        value = decode(name, answer, arch)
        return None if counts(value) == wanted else f"On {arch}, {value.hex} means this: {value.sentence}"

    return judge


def _raw_buffer(answer: Any) -> str | None:
    value = decode("buffer_rsrc", answer, "gfx1250")
    if value["base_address"] == 0x2000 and in_bounds(value, 252).inside and in_bounds(value, 256).inside is False:
        return None
    return f"On gfx1250 those words are: {value.sentence}"


def _device_scope(answer: Any) -> str | None:
    value = decode("cache_policy", answer, "gfx942", "load")
    right = cache.scope_of(value, target("gfx942")) is cache.Scope.DEVICE and value["nt"]
    return None if right else f"On gfx942, aux = {value.bits} means this: {value.sentence}"


def _padded_tile(answer: Any) -> str | None:
    if not isinstance(answer, TdmDescriptor):
        return "Pass the result of fv.tdm_descriptor(...)."
    if (answer.tile, answer.element_bytes) != ((16, 64), 2):
        return f"That is a {answer.tile} tile of {answer.element_bytes}-byte elements."
    if not answer.padding or answer.padding[:2] != (4, 32):
        found = f"{4 * answer.padding.amount} bytes every {4 * answer.padding.every}" if answer.padding else "nothing"
        return f"That pads {found}. A row is 128 bytes, and 8 elements are 16."
    return None


def _portable_event(answer: Any) -> str | None:
    idle = [arch for arch in ("gfx1100", "gfx1201") if not events.waits(decode("s_wait_event", answer, arch))]
    return f"That does not wait on {' or '.join(idle)}." if idle else None


def _keeps_its_wait(answer: Any) -> str | None:
    asked = [each for each in lower(answer, "gfx942").waits if each.asked == "vmcnt(1)"]
    if not asked:
        return "The snippet no longer asks for vmcnt(1)."
    return (
        None
        if asked[0].verdict == "kept"
        else f"LLVM still emits {asked[0].emitted}: it cannot tell the two copies apart."
    )


def _mended(arch: str, *kept: str) -> Judge:
    def judge(answer: Any) -> str | None:
        report = explain(answer, arch)
        if lost := [each for each in kept if each not in report.listing.text]:
            return f"Keep `{lost[0]}`; change only the waits."
        faults = [each for each in report.findings if each.severity != "note" or each.kind == "pending-at-barrier"]
        if faults:
            return f"Line {faults[0].line}: {faults[0].message}"
        first_copy = next((n for n, line in enumerate(report.listing.text.split("\n"), 1) if "_to_lds" in line), None)
        early = [each.line for each in report.lds_accesses if first_copy in each.pending]
        return f"The copy on line {first_copy} may still be pending at the read on line {early[0]}." if early else None

    return judge


def _hiding(answer: Any) -> str | None:
    if isinstance(answer, float) and math.isfinite(answer):  # such as the quotient itself
        answer = math.ceil(answer)
    work = whole("The number of instructions", answer)
    stall, with_fewer = (measure("hiding", "model:MI300X", work=n).rows[0]["median"] for n in (work, max(work - 16, 0)))
    if stall:
        return f"With {work} instructions the modelled wait still stalls for {stall:.0f} cycles."
    return (
        None if with_fewer else "That hides it, but so do 16 fewer. Divide the latency by the cycles that each takes."
    )


_JUDGES: dict[str, Judge] = {
    "lds-done": _waits_for("s_waitcnt", "gfx1100", {"lgkmcnt": 0}),
    "sixteen-loads": _waits_for("s_waitcnt", "gfx942", {"vmcnt": 16}),
    "combined": _waits_for("s_wait_loadcnt_dscnt", "gfx1201", {"loadcnt": 2, "dscnt": 0}),
    "raw-buffer": _raw_buffer,
    "device-scope": _device_scope,
    "padded-tile": _padded_tile,
    "portable-event": _portable_event,
    "two-arrays": _keeps_its_wait,
    "scalar-order": _mended("gfx942", "s_load_dword s4", "s_load_dword s5", "s_mul_i32 s6, s4"),
    "skipped-copy": _mended("gfx1250", "global_load_async_to_lds", "s_cbranch_scc1", "s_wait_asynccnt", "ds_load_b32"),
    "read-at-barrier": _mended("gfx1250", "ds_load_b32 v1", "s_barrier_signal", "global_load_async_to_lds"),
    "hide-a-load": _hiding,
}


def check(exercise: str, answer: Any) -> Verdict:
    """Checks an answer to one of the course's exercises."""
    if exercise not in _JUDGES:
        raise unknown_name("exercise", exercise, _JUDGES)
    if answer is ...:
        return Verdict(False, "Put your answer in place of the three dots, and run the cell again.")
    try:
        fault = _JUDGES[exercise](answer)
    except FlyvizError as error:
        fault = str(error)
    return Verdict(not fault, f"Not yet. {fault}" if fault else "Right.")
