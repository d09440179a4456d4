"""What M0 holds for gfx1250's named barriers and cluster loads."""

from collections.abc import Iterable

from flyviz.bits import Field, Value
from flyviz.encodings.sources import CDNA5_ISA, LLVM
from flyviz.encodings.table import Encoding, Row, stray_bits
from flyviz.encodings.tdm import receivers
from flyviz.findings import Finding, counted
from flyviz.generations import BEFORE_GFX12, GFX125, RDNA4
from flyviz.targets import Target

_NAMED_BARRIERS = range(1, 17)


def _barrier_sentence(value: Value) -> str:
    if value["id"] not in _NAMED_BARRIERS:
        return "Names no barrier, so signalling or initialising it does nothing."
    if not value["member_count"]:
        return f"Named barrier {value['id']}, whose member count stays as it is."
    return f"Named barrier {value['id']}, which completes after {counted(value['member_count'], 'signals')}."


def _check_barrier(value: Value, gpu: Target) -> Iterable[Finding]:
    if value["id"] > max(_NAMED_BARRIERS):
        message = f"id is {value['id']}, and named barriers are 1 to 16. M0 cannot name the workgroup's barrier, -1."
        yield Finding("warning", "reserved-value", message)
    else:
        yield from stray_bits(value, gpu)


def _cluster_sentence(value: Value) -> str:
    if not value["workgroup_mask"]:
        return "An ordinary load: the mask names no workgroup to share it with."
    timing = "waits, up to a timeout, until each has asked for it"
    if value["early_timeout"]:
        timing = "goes to those that have asked by the time that its data is ready"
    return f"A multicast load for {value.says('workgroup_mask')} of the cluster, which {timing}."


ENCODINGS = [
    Encoding(
        "m0_barrier",
        "M0 for a named barrier (s_barrier_init, s_barrier_signal, s_barrier_join)",
        32,
        [
            Row(
                GFX125,
                f"{CDNA5_ISA}, S_BARRIER_INIT; {LLVM}",
                Field("id", "4:0", "the named barrier, 1 to 16; 0 is none"),
                Field("member_count", "22:16", "signals that complete it, one a wave; 0 leaves it unchanged"),
                notes=["Only s_barrier_init and s_barrier_signal read member_count."],
            )
        ],
        example={"id": 1, "member_count": 4},
        sentence=_barrier_sentence,
        check=_check_barrier,
        absent={BEFORE_GFX12 | RDNA4: "named barriers came with gfx1250, so use the workgroup's barrier"},
    ),
    Encoding(
        "m0_cluster_load",
        "M0 for a cluster load: the mask of workgroups that share it",
        32,
        [
            Row(
                GFX125,
                f"{CDNA5_ISA}, section 10.7; {LLVM}",
                Field("workgroup_mask", "15:0", "who in the cluster receives the data", reading=receivers),
                Field("early_timeout", "16", "do not hold a multicast for late workgroups"),
                notes=["One wave of each workgroup in the mask must make the same load, with the same M0."],
            )
        ],
        example={"workgroup_mask": 0xF},
        sentence=_cluster_sentence,
        absent={BEFORE_GFX12 | RDNA4: "clusters came with gfx1250, so let each workgroup load its own copy"},
    ),
]
