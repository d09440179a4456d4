"""The one benchmark kernel, written as assembly so that the compiler cannot move, add or drop a wait.

Each round times a baseline and then the probe's own region, and stores the raw timestamps. The `out` buffer starts
with the chase's cursors, which the host sets and checks; the rounds' records follow.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from flyviz.bench.probes.instruction_sets import instruction_set, wait_for
from flyviz.targets import Target

BUFFER, OUT, ROUNDS, WARM_HOPS = "s[20:21]", "s[22:23]", "s24", "s25"
ARGUMENTS = (BUFFER, OUT, ROUNDS, WARM_HOPS)
LANE_ADDRESS = "v1"
MAX_CHASES = 32
HEADER_WORDS = 64
RECORD = ("wall clock", "baseline start", "baseline end", "start", "end")
LDS_BYTES = 32768
FREE_VGPRS, FREE_SGPRS = "v[80:111]", "s[60:79]"

_STAMPS = (30, 32, 34, 36, 38)
_ZERO, _RECORD_AT, _WARM, _SCRATCH = "v4", "v5", "v6", "v7"
_ALL_TRAFFIC = ("load", "store", "lds", "scalar", "copy", "tensor", "translation")


@dataclass(frozen=True)
class Probe:
    """One point of a study. A sample is the time of `timed` less that of `baseline`."""

    timed: Sequence[str]
    baseline: Sequence[str] = ()
    bytes: int = 4096
    chases: int = 1  # cursors that move through the buffer
    setup: Sequence[str] = ()
    lane_stride: int | None = None  # where set, a whole wave runs, and LANE_ADDRESS holds lane × stride

    def loads_in(self, region: Sequence[str]) -> bool:
        """Whether a region reads each cursor's next offset by itself."""
        return any(f" {fetched(0)}, {cursor(0)}," in line for line in region)

    @property
    def hops_per_round(self) -> int:
        return 1 + self.loads_in(self.baseline)


def cursor(chase: int) -> str:
    return f"v{10 + chase}"


def fetched(chase: int) -> str:
    return f"v{10 + MAX_CHASES + chase}"


def hop(gpu: Target, chase: int = 0, policy: str = "") -> str:
    return f"{instruction_set(gpu).load} {fetched(chase)}, {cursor(chase)}, {BUFFER} {policy}".strip()


def lane_addresses(probe: Probe) -> str:
    return f"v_mul_u32_u24 {LANE_ADDRESS}, {probe.lane_stride or 0}, v0"


def counted_loop(label: str, count: str, body: list[str]) -> list[str]:
    step = ["s_sub_i32 s26, s26, 1", "s_cmp_gt_i32 s26, 0", f"s_cbranch_scc1 {label}"]
    return [f"s_mov_b32 s26, {count}", f"{label}:", *body, *step]


def drain(gpu: Target) -> list[str]:
    return [*wait_for(gpu, 0, *_ALL_TRAFFIC), instruction_set(gpu).settle_alu]


def listing(lines: Sequence[str]) -> str:
    return "\n".join(line if line.endswith(":") else f"\t{line}" for line in lines)


def assembly(probe: Probe, gpu: Target) -> str:
    words = instruction_set(gpu)
    drained = drain(gpu)
    chases = range(probe.chases)
    cursors = [_WARM, *map(cursor, chases)]
    move_on = [f"v_mov_b32 {cursor(chase)}, {fetched(chase)}" for chase in chases]

    def timed(name: str, region: Sequence[str], start: int, end: int) -> list[str]:
        settle = wait_for(gpu, 0, "scalar") if words.timer_is_counted else []
        stamps = [words.timer.format(n=n, m=n + 1) for n in (start, end)]
        return [
            stamps[0],
            *settle,
            f"; {name} {{",
            *region,
            "; }",
            stamps[1],
            *drained,
            *(move_on if probe.loads_in(region) else []),
        ]

    warm_up = [f"{words.load} {_SCRATCH}, {_WARM}, {BUFFER}", *drained, f"v_mov_b32 {_WARM}, {_SCRATCH}"]
    one_round = [
        words.wall_clock.format(n=_STAMPS[0], m=_STAMPS[0] + 1),
        *drained,
        *timed("baseline", probe.baseline, *_STAMPS[1:3]),
        *timed("timed", probe.timed, *_STAMPS[3:]),
        *([] if probe.loads_in(probe.timed) else [*(hop(gpu, chase) for chase in chases), *drained, *move_on]),
        *(f"v_mov_b32 v{74 + n}, s{stamp}" for n, stamp in enumerate(_STAMPS)),
        *(f"{words.store} {_RECORD_AT}, v{74 + n}, {OUT} offset:{4 * n}" for n in range(len(RECORD))),
        *drained,
        f"{words.vector_add} {_RECORD_AT}, {4 * len(RECORD)}, {_RECORD_AT}",
    ]
    lines = [
        *drained,
        f"v_mov_b32 {_ZERO}, 0",
        f"v_mov_b32 {_RECORD_AT}, {4 * HEADER_WORDS}",
        lane_addresses(probe),
        *probe.setup,
        *(f"{words.load} {register}, {_ZERO}, {OUT} offset:{4 * n}" for n, register in enumerate(cursors)),
        *drained,
        *counted_loop(".Lwarm", WARM_HOPS, warm_up),
        *counted_loop(".Lround", ROUNDS, one_round),
        *(f"{words.store} {_ZERO}, {register}, {OUT} offset:{4 * n}" for n, register in enumerate(cursors)),
        *drained,
    ]
    return listing(lines)


def _escaped(character: str) -> str:
    """As it stands in an LLVM string. The assembler takes only ASCII."""
    if not character.isascii():
        return "?"
    if character.isprintable() and character not in '"\\':
        return character
    return f"\\{ord(character):02X}"


def llvm_ir(code: str) -> str:
    """Wraps the assembly as a kernel. The compiler adds only the loading of its arguments, and the metadata."""
    text = "".join(map(_escaped, code))
    inputs = [f"{{{register}}}" for register in (*ARGUMENTS, "v0")]
    clobbers = [
        f"~{{{name}}}"
        for name in (*(f"v{n}" for n in range(1, 112)), *(f"s{n}" for n in range(26, 80)), "vcc", "scc", "memory")
    ]
    arguments = "ptr addrspace(1) %buffer, ptr addrspace(1) %out, i32 %rounds, i32 %warm"
    return f"""define amdgpu_kernel void @probe({arguments}) #0 {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  call void asm sideeffect "{text.replace("$", "$$")}", "{",".join(inputs + clobbers)}"({arguments}, i32 %lane)
  ret void
}}
attributes #0 = {{ "amdgpu-flat-work-group-size"="1,64" }}
"""
