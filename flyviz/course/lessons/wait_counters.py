"""Lesson 2: wait counters."""

from typing import Any

from flyviz.analysis.explaining import explain
from flyviz.course.exercise import Exercise
from flyviz.course.judges.values import count, waits_for
from flyviz.encodings.catalogue import encode
from flyviz.findings import FlyvizError

_FIVE_LOADS = [f"global_load_dword v{number}, v0, s[0:1]" for number in range(1, 6)]
_WITH_STORES = {
    "gfx942": ["global_load_dword v1, v0, s[0:1]", "global_store_dword v0, v8, s[2:3]"],
    "gfx1100": ["global_load_b32 v1, v0, s[0:1]", "global_store_b32 v0, v8, s[2:3]"],
}


def _fault_of_count(arch: str, accesses: list[str], register: str, answer: Any) -> str | None:
    """Whether vmcnt(answer), after the accesses, is the loosest wait that lets `register` be read."""
    limit = encode("s_waitcnt", arch, vmcnt=count("A count", answer))["vmcnt"]

    def is_safe(vmcnt: int) -> bool:
        code = [*accesses, f"s_waitcnt vmcnt({vmcnt})", f"v_mov_b32 v9, {register}"]
        return explain("\n".join(code), arch, checks=["registers"]).passes

    if not is_safe(limit):
        return f"On {arch}, vmcnt({limit}) lets the wave go on while the load into {register} may still be in flight."
    if is_safe(limit + 1):
        return f"On {arch}, vmcnt({limit}) is safe, but it also waits for something newer than the load of {register}."
    return None


def _stores_between(answer: Any) -> str | None:
    if not isinstance(answer, list | tuple) or len(answer) != len(_WITH_STORES):
        raise FlyvizError("Give two counts in a list: gfx942's, and then gfx1100's.")
    for (arch, (load, store)), limit in zip(_WITH_STORES.items(), answer, strict=True):
        if fault := _fault_of_count(arch, [load, store, load.replace("v1", "v2"), store], "v1", limit):
            return fault
    return None


EXERCISES = {
    "second-of-five": Exercise(
        lambda answer: _fault_of_count("gfx942", _FIVE_LOADS, "v2", answer),
        "The count is what may stay in flight, not what must finish. Which loads can the wave do without for now?",
        "Three loads were issued after the one into `v2`. Loads finish in order, so once at most three are in flight "
        "they can only be those three, and `v1` and `v2` have arrived.",
        "3",
    ),
    "combined": Exercise(
        waits_for("s_wait_loadcnt_dscnt", "gfx1201", {"loadcnt": 2, "dscnt": 0}),
        'Look at `fv.layouts("gfx1201")["s_wait_loadcnt_dscnt"]`. Each counter has a byte to itself.',
        "`loadcnt` is bits 13:8 and `dscnt` is bits 5:0, so the operand is `2 << 8 | 0`.",
        "0x0200",
    ),
    "sixteen-loads": Exercise(
        waits_for("s_waitcnt", "gfx942", {"vmcnt": 16}),
        "16 needs five bits, and the low piece of `vmcnt` has four. The other two counters must not wait.",
        "16 is `01 0000` in binary. Its low four bits go in 3:0 and its high two in 15:14, which gives `0x4000`.\n\n"
        "The other fields take their maximum: `lgkmcnt` in 11:8 is `0x0f00`, and `expcnt` in 6:4 is `0x0070`.",
        "0x4F70",
    ),
    "stores-between": Exercise(
        _stores_between,
        "Count the newer operations on the first load's own counter. The table says where each GPU counts a store.",
        "On gfx942 stores share `vmcnt` with loads, so three operations are newer than the first load.\n\n"
        "On gfx1100 they count on `vscnt`, and only the second load is newer. There `vmcnt(3)` would not wait at "
        "all: a count can be wrong on another GPU even when it is written by name.",
        "[3, 1]",
    ),
}
