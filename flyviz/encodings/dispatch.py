"""The first word of an AQL packet, which the host writes to a queue to launch a kernel."""

from collections.abc import Iterable

from flyviz.bits import Field, Value
from flyviz.encodings.table import Encoding, Row, names, stray_bits
from flyviz.findings import Finding, counted
from flyviz.generations import EVERY
from flyviz.targets import Target

_TYPES = names("VENDOR_SPECIFIC INVALID KERNEL_DISPATCH BARRIER_AND AGENT_DISPATCH BARRIER_OR")
_SCOPES = names("NONE AGENT SYSTEM")
_ACTIONS = {
    "VENDOR_SPECIFIC": "A packet of AMD's own",
    "KERNEL_DISPATCH": "Launches a kernel",
    "BARRIER_AND": "Waits for all of its signals",
    "AGENT_DISPATCH": "Asks an agent to run a built-in function",
    "BARRIER_OR": "Waits for any one of its signals",
}
_FENCES = {"NONE": "no {} fence", "AGENT": "{} at the GPU's scope", "SYSTEM": "{} at the system's scope"}
_HEADER_BITS = 16


def _is_launch(value: Value) -> bool:
    return value.says("type") == "KERNEL_DISPATCH"


def _sentence(value: Value) -> str:
    if value.says("type") == "INVALID":
        return "Not ready: the queue stops at this packet until its type is written."
    action = _ACTIONS.get(value.says("type"), f"A packet of unknown type {value['type']}")
    if _is_launch(value) and value["dimensions"]:
        action += f" on a grid of {counted(value['dimensions'], 'dimensions')}"
    order = "once all earlier packets of its queue are done"
    if not value["barrier"]:
        order = "without waiting for earlier kernels to end"
    before, after = (
        _FENCES.get(value.says(f"sc{fence}_fence_scope"), "an unknown {} fence").format(fence)
        for fence in ("acquire", "release")
    )
    return f"{action}, {order}. Before it: {before}. After it: {after}."


def _check(value: Value, gpu: Target) -> Iterable[Finding]:
    for field in value.layout.fields:
        if field.names and value[field.name] not in field.names:
            yield Finding("warning", "reserved-value", f"hsa.h gives {field.name} {value[field.name]} no meaning.")
    if _is_launch(value) or not value.bits >> _HEADER_BITS:  # other packets have their own use for the high half
        yield from stray_bits(value, gpu)


ENCODINGS = [
    Encoding(
        "aql_header",
        "An AQL dispatch packet's header and setup: a launch's order and fences",
        32,
        [
            Row(
                EVERY,
                "The HSA runtime's hsa.h",
                Field("type", "7:0", "the kind of packet", _TYPES),
                Field("barrier", "8", "start only once all earlier packets of the queue are done"),
                Field("scacquire_fence_scope", "10:9", "whose earlier writes become visible to it", _SCOPES),
                Field("screlease_fence_scope", "12:11", "to whom its writes become visible", _SCOPES),
                Field("dimensions", "17:16", "setup: the grid's dimensions, 1 to 3; 0 if only the header is given"),
                notes=[
                    "The header is the low 16 bits, and a kernel dispatch's setup the high 16. They are stored at once."
                ],
            )
        ],
        example=0x0003_1502,
        sentence=_sentence,
        check=_check,
    )
]
