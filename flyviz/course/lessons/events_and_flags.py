"""Lesson 5: events and flags."""

from typing import Any

from flyviz.bits import Value
from flyviz.course.exercise import Exercise
from flyviz.course.judges.values import has_fields, means, stray_bits, value_of
from flyviz.encodings import events
from flyviz.encodings.lanes import lane_sources


def _portable_event(answer: Any) -> str | None:
    on_gfx11, on_gfx12 = (value_of("s_wait_event", answer, arch) for arch in ("gfx1100", "gfx1201"))
    if idle := [value.arch for value in (on_gfx11, on_gfx12) if not events.waits(value)]:
        return f"`s_wait_event {on_gfx11.bits}` does not wait on {' or '.join(idle)}."
    return stray_bits(on_gfx11.bits & on_gfx11.layout.unused & on_gfx12.layout.unused)


def _not_reversed(value: Value) -> str | None:
    for lane, source in enumerate(lane_sources(value) or ()):
        mirror = lane // 8 * 8 + 7 - lane % 8
        if source != mirror:
            return f"With {value.hex}, lane {lane} reads lane {source}, and it should read lane {mirror}."
    return None


EXERCISES = {
    "portable-event": Exercise(
        _portable_event,
        "The two generations look at different bits, so you can give each what it wants.",
        "gfx11 waits when bit 0 is clear, and gfx12 when bit 1 is set: `0b10`. LLVM now uses that number on both.",
        "2",
    ),
    "denormal-bits": Exercise(
        has_fields("hwreg", "gfx942", {"id": 1, "offset": 4, "size": 3}),
        "Start from the operand in the lesson. Which of its three fields has to change, and which has a bias?",
        "MODE is register 1. The range starts at bit 4, and `offset` at bit 6. It has 4 bits, so `size`, at bit 11, "
        "is 3: `1 | 4 << 6 | 3 << 11`.",
        "0x1901",
    ),
    "reverse-eights": Exercise(
        means("ds_swizzle", "gfx942", _not_reversed),
        "Write lanes 0 to 7 in binary beside the lanes that they must read. Which bits flip, and which must be kept?",
        "Lane `i` of eight reads lane `7 - i`, which is `i` with its low three bits flipped: `xor_mask` is 7. "
        "`and_mask` is 31, to keep all five bits of the lane's number, and `or_mask` is 0: `7 << 10 | 31`.",
        "0x1C1F",
    ),
}
