"""Lesson 1: the tour."""

from collections import Counter
from typing import Any

from flyviz.analysis.report import Report
from flyviz.course.exercise import Exercise, quoted
from flyviz.course.judges import snippets
from flyviz.course.judges.values import count, first_warning, waits_for
from flyviz.encodings.counters import spelled
from flyviz.targets import target

REVERSE = """
gpu.module @tour {
  gpu.func @reverse(%in: memref<256xf32>, %out: memref<256xf32>)
      workgroup(%tile: memref<256xf32, 3>)  // address space 3 is LDS
      kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %me = gpu.thread_id x
    %last = arith.constant 255 : index
    %mirror = arith.subi %last, %me : index
    %x = memref.load %in[%me] : memref<256xf32>
    memref.store %x, %tile[%me] : memref<256xf32, 3>
    rocdl.s.waitcnt 0xc07f
    rocdl.s.barrier
    %y = memref.load %tile[%mirror] : memref<256xf32, 3>
    memref.store %y, %out[%me] : memref<256xf32>
    gpu.return
  }
}
"""
_MENDED = REVERSE.replace("rocdl.s.waitcnt 0xc07f", "amdgpu.memory_counter_wait ds(0)")


def _which_wave(answer: Any) -> str | None:
    wave, lanes = count("The wave's number", answer), target("gfx1100").wave_size
    threads = range(wave * lanes, (wave + 1) * lanes)
    return None if 200 in threads else f"On gfx1100, wave {wave} would hold threads {threads[0]} to {threads[-1]}."


def _work(report: Report) -> Counter[str]:
    return Counter(instruction.text for instruction in snippets.work(report))


def _limits(report: Report) -> Counter[str]:
    return Counter(spelled({name: limit}) for wait in report.waits for name, limit in wait.limits.items())


def _portable_reverse(answer: Any) -> str | None:
    for arch in ("gfx942", "gfx1100"):
        lowering, report = snippets.build(answer, arch, "mlir")
        mended = snippets.build(_MENDED, arch, "mlir").report
        if report.races:
            return f"On {arch} a wave can still read LDS before another wave's write to it has finished."
        if fault := snippets.changed_work(_work(mended), _work(report)) or first_warning(lowering.findings):
            return fault
        if extra := _limits(report) - _limits(mended):
            return f"That is safe, but on {arch} it also waits for {next(iter(extra))}, which the kernel does not need."
    return None


EXERCISES = {
    "which-wave": Exercise(
        _which_wave,
        "Threads fill the waves in order. The table of GPUs says how many lanes a wave has on gfx1100.",
        "A wave of gfx1100 has 32 lanes, and 200 = 6 × 32 + 8, so thread 200 is lane 8 of wave 6.\n\n"
        "On gfx942, with 64 lanes, the same thread is lane 8 of wave 3.",
        "6",
    ),
    "lds-done": Exercise(
        waits_for("s_waitcnt", "gfx1100", {"lgkmcnt": 0}),
        "Use gfx1100's row of the picture. A field that should not wait is all ones, and a bit in no field is 0.",
        "On gfx1100, `vmcnt` is bits 15:10, `lgkmcnt` is 9:4 and `expcnt` is 2:0. Only `lgkmcnt` should wait, so it "
        "is 0 and the others are all ones: `111111 000000 0 111`.\n\n"
        '`fv.encode("s_waitcnt", "gfx1100", lgkmcnt=0)` does the same.',
        "0xFC07",
    ),
    "portable-reverse": Exercise(
        _portable_reverse,
        "Only the line with `0xc07f` has to change. How many LDS operations may be in flight at the barrier?",
        "Each wave's write must have finished before it reaches the barrier, so no LDS operation may be in flight: "
        "`ds(0)`. The compiler knows the target, and packs the bits for it.\n\n"
        "`gpu.barrier`, in place of both the wait and the barrier, is right too: it brings its own wait, as HIP's "
        "`__syncthreads()` does.",
        quoted(_MENDED),
    ),
}
