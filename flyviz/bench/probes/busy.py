"""The kernel that raises the GPU's clock, and reads it.

The firmware sets the clock by how busy the whole chip has lately been, so one short wave leaves it idling. This
kernel gives every SIMD a wave, as gpu-benches' gpu-clock.cuh fills the chip before it measures. The work is a chain
of additions: heavier work would meet the power limit, and settle on a lower clock than a study's one wave runs at.
"""

from flyviz.bench.probes.instruction_sets import instruction_set, wait_for
from flyviz.bench.probes.kernels import OUT, ROUNDS, counted_loop, drain, listing
from flyviz.targets import Target

WAVES_PER_COMPUTE_UNIT = 4
_ADDITIONS = 64  # a round must be far shorter than the narrowest timer's period


def assembly(gpu: Target) -> str:
    """Each wave stores the cycles and the ticks that it took, in one access, so that any wave's pair is whole."""
    words = instruction_set(gpu)
    scalars_ready = [*wait_for(gpu, 0, "scalar"), words.settle_alu]
    one_round = [
        *["v_add_f32 v2, 1.0, v2"] * _ADDITIONS,
        words.timer.format(n=34, m=35),
        *scalars_ready,
        "s_sub_u32 s41, s34, s32",
        f"s_and_b32 s41, s41, {(1 << words.timer_bits) - 1:#x}",
        "s_add_u32 s40, s40, s41",
        "s_mov_b32 s32, s34",
    ]
    return listing(
        [
            *drain(gpu),
            "v_mov_b32 v2, 0",
            "v_mov_b32 v4, 0",
            "s_mov_b32 s40, 0",
            words.wall_clock.format(n=30, m=31),
            *scalars_ready,
            words.timer.format(n=32, m=33),
            *scalars_ready,
            *counted_loop(".Lbusy", ROUNDS, one_round),
            words.wall_clock.format(n=36, m=37),
            *scalars_ready,
            "s_sub_u32 s41, s36, s30",
            words.settle_alu,
            "v_mov_b32 v6, s40",
            "v_mov_b32 v7, s41",
            f"{words.store_pair} v4, v[6:7], {OUT}",
            *drain(gpu),
        ]
    )
