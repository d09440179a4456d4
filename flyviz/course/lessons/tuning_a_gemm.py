"""Lesson 12: a GEMM, from its source to a modelled gain."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from flyviz.course.exercise import Exercise, quoted
from flyviz.course.judges import sources
from flyviz.course.judges.kernels import within
from flyviz.course.judges.running import Machine

_SIDE, _DEPTH, _GRID = 256, 512, (2, 2)

PARTS = """
M, N, K = 256, 256, 512

def load(pointer):
    return fx.ptr_load(pointer, fx.Vector.make_type(8, fx.Float16))

def share():  # of a 128 x STEP tile: where each of this thread's runs of 8 starts
    starts = [8 * (fx.thread_idx.x + 256 * n) for n in range(STEP // 16)]
    return [(start // STEP, start % STEP) for start in starts]

def fetch(a, b, k):  # from memory to registers
    return [load(matrix + row * K + k + column) for matrix in (a, b) for row, column in share()]

def stash(lds, runs):  # from registers to LDS: A's tile, then B's
    places = [lds + tile + row * ROW + column for tile in (0, TILE) for row, column in share()]
    for run, place in zip(runs, places):
        fx.ptr_store(run, place)

def multiply(lds, sums):  # each wave has 2 x 2 blocks of 32 x 32 sums
    wave, lane, sums = fx.thread_idx.x // 64, fx.thread_idx.x % 64, list(sums)
    start = lds + lane % 32 * ROW + lane // 32 * 8
    for k in range(0, STEP, 16):
        a = [load(start + (wave // 2 * 64 + 32 * i) * ROW + k) for i in (0, 1)]
        b = [load(start + TILE + (wave % 2 * 64 + 32 * j) * ROW + k) for j in (0, 1)]
        for half in ([0, 1, 2, 3], [4, 5, 6, 7]):
            for n in range(4):
                x, y = (run.shuffle(run, half) for run in (a[n // 2], b[n % 2]))
                sums[n] = fx.rocdl.mfma_f32_32x32x8f16(sums[n].type, [x, y, sums[n]])
    return sums

def write(c, sums):  # in the order in which an MFMA deals its sums out to lanes
    wave, lane = fx.thread_idx.x // 64, fx.thread_idx.x % 64
    for n in range(4):
        for item in range(16):
            row = wave // 2 * 64 + n // 2 * 32 + item // 4 * 8 + lane // 32 * 4 + item % 4
            c[row * N + wave % 2 * 64 + n % 2 * 32 + lane % 32] = fx.Vector(sums[n])[item]

@flyc.jit
def launch(a: fx.Pointer, b: fx.Pointer, c: fx.Pointer):
    gemm(a, b, c).launch(grid=(2, 2, 1), block=(256, 1, 1), smem=LDS_BYTES)
"""

PIPELINED = """
STEP = 32
ROW = STEP
TILE = 128 * ROW
LDS_BYTES = 2 * TILE * 2

@flyc.kernel
def gemm(a: fx.Pointer, b: fx.Pointer, c: fx.Pointer):
    top, left = 128 * fx.block_idx.y, 128 * fx.block_idx.x
    a, b, lds = a + top * K, b + left * K, fx.get_dyn_shared(fx.Float16)
    sums = [fx.Vector.filled(16, 0.0, fx.Float32) for _ in range(4)]
    runs = fetch(a, b, 0)
    for k in range(0, K, STEP):
        stash(lds, runs)
        runs = fetch(a, b, (k + STEP) % K)
        fx.barrier()
        sums = multiply(lds, sums)
        fx.barrier()
    write(c + top * N + left, sums)
"""


@dataclass(frozen=True)
class _Gain:
    """A judge. The answer follows `PARTS`, and may define any of them again."""

    most_cycles: int
    most_barriers: int | None = None

    def __call__(self, answer: Any) -> str | None:
        source = PARTS + sources.defining("gemm", answer)
        report = sources.compiled(source, "gfx942", "gemm", {"a": "f16", "b": "f16", "c": "f32"}, _GRID)
        # Small whole numbers add up exactly, in any order.
        a, b = np.random.default_rng(12).integers(-8, 9, (2, _SIDE, _DEPTH)).astype(np.float32)
        c = np.full((_SIDE, _SIDE), np.nan, np.float32)
        machine = Machine(report, sources.THREADS, {"a": a.astype(np.float16), "b": b.astype(np.float16), "c": c})
        tallies = [machine.run(workgroup) for workgroup in product(*map(range, _GRID))]
        if fault := sources.mismatch("c", c, a @ b.T):
            return fault
        if len({tally.matrix_instructions for tally in tallies}) > 1:
            return "The product is right, but the workgroups do unequal shares of it, and the model times only one."
        barriers = max(tally.barriers for tally in tallies)
        if self.most_barriers is not None and barriers > self.most_barriers:
            return f"It is correct, but a wave passes {barriers} barriers, and the aim is {self.most_barriers}."
        return within(self.most_cycles)(report)


_PADDED = PIPELINED.replace("ROW = STEP", "ROW = STEP + 8")

_TWO_BUFFERS = (
    _PADDED.replace("LDS_BYTES = 2", "LDS_BYTES = 4")
    .replace("        stash(lds,", "        buffer = lds + k // STEP % 2 * 2 * TILE\n        stash(buffer,")
    .replace("multiply(lds, sums)\n        fx.barrier()", "multiply(buffer, sums)")
)

_PEELED = (
    _PADDED.replace("STEP = 32", "STEP = 64")
    .replace("range(0, K, STEP)", "range(STEP, K, STEP)")
    .replace("(k + STEP) % K", "k")
    .replace("    write(", "    stash(lds, runs)\n    fx.barrier()\n    sums = multiply(lds, sums)\n    write(")
)

EXERCISES = {
    "gemm-banks": Exercise(
        _Gain(20_000),
        hint="Open the report's notes. In `multiply`, neighbouring lanes read rows that are `ROW` elements apart.",
        working="A row is 64 bytes, so every second row starts at the same bank, and each read is a 4-way conflict. "
        "`ROW = STEP + 8` puts rows 80 bytes apart: still a multiple of 16, and eight rows now cover all 32 banks.\n\n"
        "The writes become 2-way conflicts, but there are half as many of them. `TILE` and `LDS_BYTES` follow `ROW`.",
        answer=quoted(_PADDED),
    ),
    "gemm-barriers": Exercise(
        _Gain(19_000, most_barriers=17),
        hint="The second barrier keeps the next `stash` off a tile that is still being read. Could it write elsewhere?",
        working="Give LDS room for two pairs of tiles, and use them in turn. A step then overwrites the tiles of two "
        "steps ago. Every wave finished reading those before it reached the last step's barrier, so the one barrier "
        "does both jobs.\n\n"
        "The modelled gain is small, since the model's waves keep in step and lose little at a barrier, and it costs "
        "twice the LDS. `STEP = 64` is another answer: half as many steps.",
        answer=quoted(_TWO_BUFFERS),
    ),
    "gemm-record": Exercise(
        _Gain(17_000),
        hint="A step's MFMAs take 512 cycles, and a load a little more. Give each load more to hide behind. Then look "
        "for work that is thrown away.",
        working="With `STEP = 64`, a step has 1,024 cycles of MFMAs to hide its loads, and there are half as many "
        "barriers. With the padding, neither reads nor writes conflict.\n\n"
        "The last step still fetches tiles that are never used. So stop the loop one step early, "
        "and finish after it with no fetch. That is called peeling the last trip.",
        answer=quoted(_PEELED),
    ),
}
