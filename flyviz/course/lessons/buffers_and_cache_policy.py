"""Lesson 3: buffers and cache policy."""

from typing import Any

from flyviz.course.exercise import Exercise
from flyviz.course.judges.values import count, has_fields
from flyviz.encodings.buffer_bounds import in_bounds
from flyviz.encodings.buffer_builder import buffer_descriptor

_BYTES_A_LANE = 12


def _first_lane_out(answer: Any) -> str | None:
    lane, buffer = count("The lane's number", answer), buffer_descriptor("gfx942", 0x1000, 200)
    offset = _BYTES_A_LANE * lane
    if lane >= 64:
        return "A wave of gfx942 has lanes 0 to 63."
    if in_bounds(buffer, offset):
        return f"Lane {lane} reads bytes {offset} to {offset + 3}, which are inside the buffer."
    if not in_bounds(buffer, offset - _BYTES_A_LANE):
        return f"Lane {lane} does get 0, from offset {offset}, but so does the lane before it."
    return None


EXERCISES = {
    "first-lane-out": Exercise(
        _first_lane_out,
        "The size is in bytes, and lane `i` reads at offset `12 * i`. `fv.in_bounds` can try an offset for you.",
        "Lane 16 reads bytes 192 to 195, which are inside. Lane 17 starts at byte 204, past the last one, 199.",
        "17",
    ),
    "device-scope": Exercise(
        has_fields("cache_policy", "gfx942", {"sc1": 1, "nt": 1}, "load"),
        "Read `sc1` and `sc0` as one two-bit number, and find the three flags in gfx942's row. They are not in order.",
        "Device is scope 2, so `sc1` is set and `sc0` is clear. `sc1` is bit 4 and `nt` is bit 1: 16 + 2.\n\n"
        "Bit 3 is no part of the scope here, though it is on gfx12.",
        "18",
    ),
    "raw-buffer": Exercise(
        has_fields("buffer_rsrc", "gfx1250", {"base_address": 0x2000, "num_records": 256}),
        "Word 2 starts at bit 64, and `num_records` at bit 57. Which bit of the descriptor does 256 set?",
        "The address goes in word 0. 256 is bit 8 of `num_records`, which starts at bit 57, so it is bit 65 of the "
        "descriptor: bit 1 of word 2.\n\n"
        "Word 3 is 0. An older GPU's flags, such as `0x27000`, would land on `stride`.",
        "[0x2000, 0, 2, 0]",
    ),
}
