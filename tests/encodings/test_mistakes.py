"""Numbers that do not mean what their authors think, and right ones that must stay quiet."""

import itertools

import pytest
from oracles import kinds

import flyviz as fv


@pytest.mark.parametrize(
    ("text", "arch", "kind", "words"),
    [
        ("s_waitcnt 0xc07f", "gfx1100", "foreign-constant", ["vmcnt(48) lgkmcnt(7)", "gfx9's lgkmcnt(0)", "0xfc07"]),
        ("s_waitcnt 0xfc07", "gfx942", "foreign-constant", ["gfx11's lgkmcnt(0)", "0xc07f"]),
        ("s_waitcnt 0x0f70", "gfx1151", "foreign-constant", ["vmcnt(0)", "0x03f7"]),
        ("s_waitcnt lgkmcnt(3)", "gfx1201", "operand-ignored", ["s_wait_dscnt 3"]),
        ("s_waitcnt 0xc07f", "gfx1201", "operand-ignored", ["Use s_wait_dscnt 0;"]),
        ("s_waitcnt vmcnt(0) lgkmcnt(0)", "gfx1250", "not-on-target", ["storecnt", "asynccnt"]),
        ("s_wait_loadcnt 64", "gfx1201", "count-overflow", ["acts as 0"]),
        ("s_wait_kmcnt 33", "gfx1250", "count-overflow", ["acts as 1"]),
        ("rocdl.s_waitcnt(16)", "gfx942", "count-as-bitfield", ["vmcnt(0) expcnt(1) lgkmcnt(0)", "0x4f70"]),
        ("__builtin_amdgcn_make_buffer_rsrc(p, 0, n, 0x10020000)", "gfx1100", "bounds-check", ["is 1", "wants 3"]),
        ("__builtin_amdgcn_make_buffer_rsrc(p, 0, n, 0x31004000)", "gfx942", "invalid-format", ["INVALID"]),
        (
            "{0x1000, 0, 4096, 0x31014000}",
            "gfx1250",
            "foreign-descriptor",
            ["524,288", "4,116", "0x1000, 0x0, 0x20, 0x0"],
        ),
        ("__builtin_amdgcn_make_buffer_rsrc(p, 0, n, 0x27000)", "gfx1250", "flags-lost", ["acts as 0"]),
        (
            "__builtin_amdgcn_raw_buffer_load_b32(r, 0, 0, 8)",
            "gfx942",
            "foreign-constant",
            ["sets nothing", "16 (sc1)"],
        ),
        ("__builtin_amdgcn_raw_buffer_load_b32(r, 0, 0, 2)", "gfx1201", "foreign-constant", ["high-temporal"]),
        (
            "%a = arith.constant 3 : i32\n%b = arith.constant 512 : i32\npadShared(%a every %b)",
            "gfx1250",
            "does-not-fit",
            ["256"],
        ),
        ("s_wait_event 1", "gfx1201", "no-effect", ["2 waits on both"]),
        ("s_wait_event 0", "gfx1201", "no-effect", []),
        ("s_wait_event 1", "gfx1100", "no-effect", []),
        ("amdgpu.memory_counter_wait load(2) store(3)", "gfx1100", "store-wait-lost", ["vmcnt(5)"]),
        ("s_waitcnt lgkmcnt(0) // 000000001618: BF89FC07", "gfx942", "foreign-listing", []),
        ("s_waitcnt lgkmcnt(16)", "gfx942", "does-not-fit", ["0 to 15"]),
    ],
)
def test_mistake(text, arch, kind, words):
    (finding,) = fv.scan(text, arch).findings
    assert finding.kind == kind and all(each in finding.message for each in words)


@pytest.mark.parametrize("arch", ["gfx942", "gfx1030", "gfx1100"])
def test_every_plain_count_stays_quiet(arch):
    layout = fv.layouts(arch)["s_waitcnt"]
    for vm, lgkm in itertools.product(range(64), range(layout["lgkmcnt"].max + 1)):
        assert not fv.decode("s_waitcnt", int(fv.encode("s_waitcnt", arch, vmcnt=vm, lgkmcnt=lgkm)), arch).findings


@pytest.mark.parametrize(
    ("name", "value", "arch"),
    [
        ("s_waitcnt", 0, "gfx942"),
        ("s_waitcnt", -7937, "gfx942"),
        ("s_wait_event", 2, "gfx1100"),
        ("s_wait_event", 2, "gfx1201"),
        ("buffer_flags", 0x20000, "gfx90a"),
        ("buffer_flags", 0x31014000, "gfx1030"),
        ("buffer_flags", 0x31004000, "gfx1100"),
        ("buffer_flags", 0x21027000, "gfx1201"),
        ("buffer_rsrc", [0x1000, 16 << 16, 256, 0x11016000], "gfx1100"),
        ("buffer_rsrc", [0x1000, 0, 32, 0], "gfx1250"),
        ("cache_policy", 19, "gfx942"),
    ],
)
def test_right_values_stay_quiet(name, value, arch):
    assert not kinds(fv.decode(name, value, arch))


def test_the_sentence():
    assert fv.decode("s_waitcnt", 0xC07F, "gfx1100").sentence == (
        "Waits until at most 48 vector loads and 7 LDS or scalar operations are outstanding."
    )
    assert fv.encode("s_waitcnt", "gfx1100", vmcnt=1).sentence == "Waits until at most 1 vector load is outstanding."
