"""What the counters count. An event names kinds of traffic, and a generation's record gives the counter for each."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from flyviz.findings import FlyvizError
from flyviz.targets import Target


class Order(NamedTuple):
    """An ordering class: operations on one counter that finish in turn. Nothing is known between two classes."""

    counter: str
    name: str = ""

    @property
    def is_kept(self) -> bool:
        return self.name != ANY_ORDER


ANY_ORDER = "any order"


@dataclass(frozen=True, eq=False)
class Event:
    name: str
    traffic: tuple[str, ...]
    returns: bool = False  # its results are written when it finishes
    in_order: bool = True
    publishes: bool = False  # others can see its effect, so a wait for it may guard more than a register
    lds: bool = False  # it reads or writes the contents of LDS
    is_fence: bool = False
    writes_in_order: bool = False  # a later one of its kind may reuse its registers with no wait
    orders: tuple[Order, ...] = ()  # one for each counter that counts it; filled in for a GPU by `event_on`

    @property
    def counters(self) -> tuple[str, ...]:
        return tuple(order.counter for order in self.orders)

    @property
    def plural(self) -> str:
        """As a kernel's author would say it."""
        return _PLURALS.get(self.name, f"{self.name}s")


_PLURALS = {
    "vector load": "loads",
    "vector store": "stores",
    "copy to LDS": "copies",
    "copy from LDS": "copies from LDS",
    "tensor copy": "tensor copies",
    "ray-tracing query": "ray-tracing queries",
}

_EVENTS = (
    Event("vector load", ("load",), returns=True, writes_in_order=True),
    Event("vector store", ("store",), publishes=True),
    Event("atomic", ("store",), publishes=True),
    Event("returning atomic", ("load",), returns=True, publishes=True, writes_in_order=True),
    Event("flat load", ("load", "lds"), returns=True),
    Event("flat store", ("store", "lds"), publishes=True),
    Event("flat atomic", ("store", "lds"), publishes=True),
    Event("returning flat atomic", ("load", "lds"), returns=True, publishes=True),
    Event("copy to LDS", ("copy",), publishes=True, lds=True),
    Event("copy from LDS", ("copy",), publishes=True, lds=True),
    Event("async barrier arrival", ("copy",), publishes=True, lds=True),
    Event("tensor copy", ("tensor",), publishes=True, lds=True),
    Event("LDS read", ("lds",), returns=True, lds=True, writes_in_order=True),
    Event("LDS write", ("lds",), publishes=True, lds=True),
    Event("returning LDS atomic", ("lds",), returns=True, publishes=True, lds=True, writes_in_order=True),
    Event("lane shuffle", ("lds",), returns=True, writes_in_order=True),
    Event("GDS operation", ("lds",), in_order=False, publishes=True),
    Event("returning GDS operation", ("lds",), returns=True, in_order=False, publishes=True),
    Event("scalar load", ("scalar",), returns=True, in_order=False),
    Event("scalar store", ("scalar",), in_order=False, publishes=True),
    Event("scalar atomic", ("scalar",), in_order=False, publishes=True),
    Event("returning scalar atomic", ("scalar",), returns=True, in_order=False, publishes=True),
    Event("message", ("scalar",), in_order=False, publishes=True),
    Event("returning message", ("scalar",), returns=True, in_order=False, publishes=True),
    Event("barrier signal", ("scalar",), returns=True, in_order=False, publishes=True),
    Event("image sample", ("sample",), returns=True, writes_in_order=True),
    Event("ray-tracing query", ("bvh",), returns=True, writes_in_order=True),
    Event("export", ("export",), in_order=False, publishes=True),
    Event("counted cache invalidation", ("load",), publishes=True, is_fence=True),
    Event("cache write-back", ("store",), publishes=True, is_fence=True),
    Event("cache invalidation", (), publishes=True, is_fence=True),
    Event("prefetch", ()),
)
EVENTS = {event.name: event for event in _EVENTS}
BARRIER_SIGNAL = "barrier signal"

# What a modifier makes of an opcode's event.
WITH_LDS = {"vector load": "copy to LDS"}
WITH_GDS = {
    "LDS read": "returning GDS operation",
    "returning LDS atomic": "returning GDS operation",
    "LDS write": "GDS operation",
}
RETURNING = {name: f"returning {name}" for name in ("atomic", "flat atomic", "scalar atomic")}


@cache
def event_on(name: str, gpu: Target) -> Event:
    event, hardware = EVENTS[name], gpu.hardware
    counters = {"sample": hardware.counters["load"], **hardware.counters}
    if not counters.keys() >= set(event.traffic):
        raise FlyvizError(f"{gpu} has no counter for a {name}")
    in_order = event.in_order and name not in hardware.out_of_order
    own_class = name if name in hardware.ordered_apart else ""
    return replace(
        event,
        in_order=in_order,
        writes_in_order=event.writes_in_order and (hardware.loads_write_in_order or event.traffic == ("lds",)),
        orders=tuple(Order(counters[kind], own_class if in_order else ANY_ORDER) for kind in event.traffic),
    )
