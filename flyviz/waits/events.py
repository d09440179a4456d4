"""The one table of which instruction counts on which counter, and whether it finishes in order.

After LLVM 22's SIInsertWaitcnts. An event names kinds of traffic, and `counter_of` gives each GPU's counter for a kind.
"""

import re
from dataclasses import dataclass, replace
from functools import cache

from flyviz.generations import BEFORE_GFX12, GFX9, GFX125
from flyviz.targets import Target


@dataclass(frozen=True)
class Event:
    name: str
    traffic: tuple[str, ...]
    returns: bool = False  # its first operand is written when it finishes
    in_order: bool = True
    publishes: bool = False  # others can see its effect, so a wait for it may guard more than a register
    lds: bool = False  # it reads or writes the contents of LDS
    counters: tuple[str, ...] = ()  # filled in for a GPU by `event_of`
    writes_in_order: bool = False  # a later one of its kind may reuse its registers with no wait


LOAD = Event("vector load", ("load",), returns=True)
STORE = Event("vector store", ("store",), publishes=True)
ATOMIC = Event("atomic", ("store",), publishes=True)
RETURNING_ATOMIC = Event("returning atomic", ("load",), returns=True, publishes=True)
FLAT_LOAD = Event("flat load", ("load", "lds"), returns=True)
FLAT_STORE = Event("flat store", ("store", "lds"), publishes=True)
FLAT_ATOMIC = Event("returning flat atomic", ("load", "lds"), returns=True, publishes=True)
COPY = Event("copy to LDS", ("copy",), publishes=True, lds=True)
COPY_OUT = Event("copy from LDS", ("copy",), publishes=True, lds=True)
TENSOR = Event("tensor copy", ("tensor",), publishes=True, lds=True)
LDS_READ = Event("LDS read", ("lds",), returns=True, lds=True)
LDS_WRITE = Event("LDS write", ("lds",), publishes=True, lds=True)
LDS_ATOMIC = Event("returning LDS atomic", ("lds",), returns=True, publishes=True, lds=True)
SHUFFLE = Event("lane shuffle", ("lds",), returns=True)
GDS = Event("GDS operation", ("lds",), in_order=False, publishes=True)
SCALAR_LOAD = Event("scalar load", ("scalar",), returns=True, in_order=False)
SCALAR_STORE = Event("scalar store", ("scalar",), in_order=False, publishes=True)
MESSAGE = Event("message", ("scalar",), in_order=False, publishes=True)
SAMPLE = Event("image sample", ("sample",), returns=True)
BVH = Event("ray-tracing query", ("bvh",), returns=True)
EXPORT = Event("export", ("export",), in_order=False, publishes=True)
INVALIDATE = Event("cache invalidation", ("load",), publishes=True)
WRITE_BACK = Event("cache write-back", ("store",), publishes=True)
UNCOUNTED_FENCE = Event("cache invalidation", (), publishes=True)
PREFETCH = Event("prefetch", ())

_VECTOR = "(?:t?buffer|global|scratch|cluster)"
_LDS_MATH = "(?:pk_|cond_)?(?:add|sub|rsub|inc|dec|min|max|and|or|xor|mskor|cmpst|cmpstore|wrap)"
_RETURN_FLAG = r"\b(?:glc|sc0)\b|TH_ATOMIC\w*_RETURN"
# The first row that matches wins: a pattern for the mnemonic, one for the operands, and the event.
_ROWS = (
    (r"(?:global|flat|s|s_buffer)_prefetch|s_atc_probe|ds_nop", "", PREFETCH),
    (r"global_inv", "", INVALIDATE),
    (r"global_wb|buffer_wbl2", "", WRITE_BACK),
    (r"buffer_(?:inv|wbinvl1|gl[01]_inv)|s_icache_inv", "", UNCOUNTED_FENCE),
    (rf"{_VECTOR}_load_(?:async_to_)?lds", "", COPY),
    (rf"{_VECTOR}_load_", r"\blds\b", COPY),
    (r"global_store_async_from_lds|buffer_store_lds|ds_atomic_async_barrier_arrive", "", COPY_OUT),
    (r"tensor_(?:load_to|store_from)_lds", "", TENSOR),
    (rf"{_VECTOR}_load_|image_(?:load|get_resinfo)", "", LOAD),
    (rf"{_VECTOR}_store_|image_store", "", STORE),
    (rf"(?:{_VECTOR}|image)_atomic_", _RETURN_FLAG, RETURNING_ATOMIC),
    (rf"(?:{_VECTOR}|image)_atomic_", "", ATOMIC),
    (r"flat_load_", "", FLAT_LOAD),
    (r"flat_atomic_", _RETURN_FLAG, FLAT_ATOMIC),
    (r"flat_(?:store|atomic)_", "", FLAT_STORE),
    (r"image_(?:sample|gather|get_lod|msaa_load)", "", SAMPLE),
    (r"image_bvh", "", BVH),
    (r"exp(?:ort)?$|(?:lds|ds)_(?:param|direct)_load", "", EXPORT),
    (r"ds_(?:\w+_rtn|read|load|append|consume|ordered_count)", r"\bgds\b", replace(GDS, returns=True)),
    (r"ds_", r"\bgds\b", GDS),
    (r"ds_(?:read|load)", "", LDS_READ),
    (r"ds_(?:swizzle|b?permute)", "", SHUFFLE),
    (r"ds_(?:\w+_rtn|append|consume|bvh_stack)", "", LDS_ATOMIC),
    (rf"ds_(?:write|store|{_LDS_MATH}_)", "", LDS_WRITE),
    (r"s_(?:buffer_|scratch_)?load_|s_mem(?:real)?time|s_get_barrier_state", "", SCALAR_LOAD),
    (r"s_(?:buffer_)?atomic_", r"\bglc\b", replace(SCALAR_STORE, returns=True)),
    (r"s_(?:buffer_|scratch_)?(?:store|atomic)_|s_dcache_|s_gl1_inv", "", SCALAR_STORE),
    (r"s_sendmsg_rtn", "", replace(MESSAGE, returns=True)),
    (r"s_sendmsg|s_barrier_signal_isfirst", "", MESSAGE),
)
_PLAIN = re.compile(r"v_|s_(?!buffer_|scratch_)")


class UnknownInstruction(Exception):
    pass


@cache
def _on(event: Event, gpu: Target) -> Event:
    table = gpu.hardware.counters
    if any(kind not in table and kind != "sample" for kind in event.traffic):
        raise UnknownInstruction(f"{gpu} has no counter for a {event.name}")
    # On gfx9 a flat access may report back early, so it spoils the order of both its counters.
    flat_on_gfx9 = len(event.traffic) > 1 and gpu.generation in GFX9
    vector_in_order = event in (LOAD, RETURNING_ATOMIC, SAMPLE, BVH) and gpu.generation in BEFORE_GFX12
    return replace(
        event,
        counters=tuple(table.get(kind, table["load"]) for kind in event.traffic),
        in_order=event.in_order and not flat_on_gfx9,
        writes_in_order=vector_in_order or event in (LDS_READ, SHUFFLE, LDS_ATOMIC),
    )


@cache
def _rows_for(mnemonic: str) -> list[tuple[str, Event]]:
    rows = [(operands, event) for name, operands, event in _ROWS if re.match(name, mnemonic)]
    if not any(not operands for operands, _ in rows) and not _PLAIN.match(mnemonic):
        raise UnknownInstruction(f"`{mnemonic[:60]}` is not an instruction that flyviz knows")
    return rows


def event_of(mnemonic: str, operands: str, gpu: Target) -> Event | None:
    """None for an instruction that no counter counts."""
    for pattern, event in _rows_for(mnemonic):
        if not pattern or re.search(pattern, operands):
            if event is COPY and ("async" in mnemonic) != (gpu.generation in GFX125 or gpu.provisional):
                raise UnknownInstruction(f"{gpu} has no `{mnemonic}` that copies to LDS")
            return _on(event, gpu)
    return None
