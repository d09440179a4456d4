"""A text and the object that llvm-mc makes of it give the same report."""

import pytest
from oracles import SEVEN, build_object, kinds
from varied_texts import kernel

import flyviz as fv


def by_place(report):
    """Places count in the order of memory, without the s_nop that pad an object."""
    listing = report.listing
    real = [place for place, instruction in enumerate(listing.instructions) if instruction.mnemonic != "s_nop"]
    rank = {place: rank for rank, place in enumerate(sorted(real, key=listing.addresses.__getitem__))}

    def ranks(places):
        return sorted(rank[place] for place in places)

    return {
        "complete": report.complete,
        "registers": {
            rank[place]: (listing.instructions[place].uses, listing.instructions[place].defs) for place in real
        },
        "waits": {
            rank[wait.place]: (wait.limits, wait.loosest, ranks(wait.retired_places), ranks(wait.pending_places))
            for wait in report.waits
        },
        "findings": {(finding.severity, finding.kind) for finding in report.findings},
        "loops": len(report.loops),
    }


def assert_same_report(text, arch, folder):
    written, assembled = fv.explain(text, arch), fv.explain(build_object(arch, text, folder / "kernel.o"))
    assert by_place(written) == by_place(assembled)
    assert written.complete, written.findings
    return written


@pytest.mark.parametrize("arch", SEVEN)
@pytest.mark.parametrize("seed", range(5))
def test_however_a_kernel_is_written(arch, seed, tmp_path):
    assert assert_same_report(kernel(arch, seed), arch, tmp_path).listing.instructions


LOAD, USE, WAIT = "global_load_dword v1, v[2:3], off", "v_mov_b32 v0, v1", "s_waitcnt vmcnt(0)"


@pytest.mark.parametrize(
    ("between", "is_safe"),
    [
        (f"here: .if 0\n{WAIT}\n.endif", False),
        (f"/*\n{WAIT}\n*/", False),
        (f"; .amdgpu_metadata\n{WAIT}", True),
        (f".pushsection .text.other\n{WAIT}\ns_endpgm\n.popsection", False),
        (".set n, 1\n.set n, 0\ns_waitcnt vmcnt(n)\n.set n, 1", True),
        ("n = 1\ns_waitcnt vmcnt(n)\nn = 0\ns_waitcnt vmcnt(n)", True),
        (f"s_branch done\n{WAIT}\ndone:", False),
        (f".if 1\n.endif\ns_branch 1f\n{WAIT}\n1:", False),
        (f".macro spin\n1: {WAIT}\ns_cbranch_scc0 1b\n.endm\nspin\nspin", True),
        (f"a = 1\nb = 2\ns_mov_b32 s0, a|b|4\ns_cmp_eq_u32 s0, 7\ns_cbranch_scc1 end\n{USE}\nend: {WAIT}", True),
        (".long 0x7e080301 // 000000001000: BF8C0000\n" + WAIT, False),
        (f"s_cbranch_scc0 1f // 000000001000: BF840000\ns_cbranch_execz 0\n{WAIT}\n1:", False),
        (f"v_add_f32 v4, |0.5|, -|v5|\n{WAIT}", True),
    ],
)
def test_whether_a_wait_is_there(between, is_safe, tmp_path):
    report = assert_same_report(f"{LOAD}\n{between}\n{USE}\ns_endpgm\n", "gfx942", tmp_path)
    assert kinds(report, "error") == ([] if is_safe else ["read-while-pending"])
