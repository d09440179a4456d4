"""Explaining a kernel, beside the LLVM tools that read it."""

import sys
from collections.abc import Iterator
from pathlib import Path

import flyviz as fv
from benchmarks.inputs import assembly, hip_gemm
from benchmarks.timing import Row, race, run

_COLD = """import re, sys, time, flyviz as fv
text, start = sys.stdin.read(), time.perf_counter()
fv.explain(text)
spent, peak = time.perf_counter() - start, re.search(r"VmHWM:(.*)kB", open("/proc/self/status").read())[1]
print(f"{spent:.2f} s, {int(peak) >> 10} MB")"""
_ENDLESS = """.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
loop: v_add_u32 v0, 4, v0
v_and_b32 v0, 0xfffc, v0
ds_read_b32 v1, v0
s_waitcnt lgkmcnt(0)
s_branch loop"""
_MCA = ("-mtriple=amdgcn-amd-amdhsa", "-skip-unsupported-instructions=any")
_PEERS = {
    "llvm-mca": ("llvm-mca-22", *_MCA),
    "llvm-mca `-iterations=1`": ("llvm-mca-22", *_MCA, "-iterations=1"),
    "llvm-mc": ("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-filetype=obj"),
}


def _beside(tool: str, label: str, text: str, checks: str | None = "registers") -> Row:
    report = fv.explain(text)
    return race(
        f"Explain {label}, {len(report.listing.instructions):,} instructions, {checks or 'every check'}",
        lambda n: fv.explain(f"{text}\n; {n}", checks=checks),
        tool,
        lambda n: run(*_PEERS[tool], f"-mcpu={report.arch}", "-o", "/dev/null", text=f"{text}\n; {n}"),
        9,
    )


def _guarded_stores(count: int) -> str:
    """An epilogue with a bounds check round each store."""
    store = "s_and_saveexec_b64 s[4:5], vcc\ns_cbranch_execz .L{0}\nglobal_store_dword v0, v2, s[0:1]\n.L{0}:\n"
    stores = (f"{store.format(number)}s_or_b64 exec, exec, s[4:5]\n" for number in range(count))
    return f'.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n{"".join(stores)}s_waitcnt vmcnt(3)\ns_endpgm'


def _in_a_new_process(what: str, text: str) -> Row:
    return f"Explain {what}, in a new process", run(sys.executable, "-c", _COLD, text=text).strip()


def rows(also: list[Path]) -> Iterator[Row]:
    kernels = [("a four-wave HIP GEMM", hip_gemm())]
    kernels += (("a generated kernel", assembly(lines, 0)) for lines in (2_400, 47_000))
    for label, text in kernels + [(path.name, path.read_text()) for path in also if path.suffix == ".s"]:
        tool = "llvm-mca" if text.count("\n") < 10_000 else "llvm-mc"
        yield from (_beside(tool, label, text, checks) for checks in (None, "registers"))
    yield _beside("llvm-mca `-iterations=1`", *kernels[0], None)
    yield _in_a_new_process("a loop that never ends", _ENDLESS)
    for lines in (47_000, 470_000):
        yield _in_a_new_process(f"about {lines:,} lines", assembly(lines, 0))
    for count in (1_000, 10_000):
        yield _in_a_new_process(f"{count:,} guarded stores", _guarded_stores(count))
