"""Moves keep what a kernel computes, and the comparison tells when one does not. A symbolic run is the judge."""

import random

import pytest

import flyviz as fv
from flyviz.analysis.editing.changes import Move, Position, parse_change
from flyviz.analysis.editing.comparison import compare
from flyviz.analysis.editing.moving import DOWN, UP, Mover
from flyviz.analysis.editing.workbench import Workbench

# Each with the registers that it writes, and those that it reads, by the ISA manual.
FORMS = (
    ("s_add_i32 {s}, {t}, 1", "{s} scc", "{t}"),
    ("s_cselect_b32 {s}, {t}, 2", "{s}", "{t} scc"),
    ("s_cmp_lt_i32 {s}, {t}", "scc", "{s} {t}"),
    ("s_mov_b32 m0, {s}", "m0", "{s}"),
    ("s_mov_b32 exec_lo, {s}", "exec", "{s}"),
    ("v_add_u32 {v}, {s}, {w}", "{v}", "{v} {s} {w} exec"),
    ("v_cmp_gt_i32 vcc, {s}, {v}", "vcc", "{s} {v} exec"),
    ("v_cndmask_b32 {v}, 0, {w}, vcc", "{v}", "{v} {w} vcc exec"),
    ("buffer_load_dword {v}, s[8:11], 0 offen lds", "", "{v} m0 exec"),
)


def random_block(chance):
    block = []
    for _ in range(12):
        names = {key: f"{bank}{chance.randrange(4)}" for key, bank in zip("stvw", "ssvv", strict=True)}
        block.append([part.format(**names) for part in chance.choice(FORMS)])
    return block


def computed(block, order):
    """What each instruction reads, as an expression; and what the VGPRs end with."""
    values, seen = {}, {}
    for number in order:
        _, writes, reads = block[number]
        seen[number] = hash((number, *(values.get(name, name) for name in reads.split())))
        values |= dict.fromkeys(writes.split(), seen[number])
    return seen, {name: value for name, value in values.items() if name[1].isdigit() and name[0] == "v"}


def bench_for(text):
    return Workbench(fv.explain(f"{text}\ns_endpgm", "gfx942", checks="registers"))


def breaks(bench, *changes):
    request = bench.opened.request
    return compare(bench.version((), request), bench.version(changes, request)).breaks


def order_after(bench, move):
    return [row.name - 1 for row in bench.draft((move,)).rows[:-1]]


@pytest.mark.parametrize("seed", range(30))
def test_random_blocks(seed):
    chance = random.Random(seed)
    block = random_block(chance)
    bench, right = bench_for("\n".join(text for text, _, _ in block)), computed(block, range(len(block)))
    for _ in range(10):
        place, target = chance.sample(range(len(block)), 2)
        mover = Mover(bench.opened, place, UP if target < place else DOWN)
        bare = mover.unchecked(target)
        for plan in filter(None, (bare, mover.towards(target).plan, mover.step().plan, mover.furthest().plan)):
            move = Move(tuple(own + 1 for own in plan.places), Position(plan.side, plan.anchor + 1))
            is_same = computed(block, order_after(bench, move)) == right
            assert is_same or plan is bare
            assert place in plan.places
            assert is_same == all(finding.severity != "error" for finding in breaks(bench, move))


def test_a_copy_and_its_m0_pass_another_pair():
    copy = "buffer_load_dword v0, s[8:11], 0 offen lds"
    bench = bench_for(f"s_add_i32 m0, s0, 0\n{copy}\ns_add_i32 m0, s0, 256\n{copy}")
    assert Mover(bench.opened, 3, UP).step().plan == ((2, 3), "before", 0)


def test_scc_that_the_loops_branch_reads_is_kept():
    bench = bench_for("loop:\ns_add_i32 s1, s1, 1\ns_cmp_lt_i32 s0, 9\ns_cbranch_scc1 loop")
    assert Mover(bench.opened, 0, DOWN).step().plan is None
    assert "`scc`" in breaks(bench, parse_change("move 2 after 3"))[0].message


@pytest.mark.parametrize(
    ("text", "change", "severity", "words"),
    [
        ("v_add_u32 v0, 1, v0\nloop:\ns_nop 0\ns_cbranch_vccz loop", "move 1 after 3", "error", "left its block"),
        ("ds_write_b32 v0, v1\nds_read_b32 v2, v3", "move 2 before 1", "warning", "one writes LDS"),
        ("global_store_dword v0, v1, s[0:1]\ns_barrier", "move 1 after 2", "warning", "another wave's"),
        ("ds_write_b32 v0, v1\ns_barrier\nds_read_b32 v2, v3", "delete 2", "warning", "only 0 of 2 LDS accesses"),
        ("global_store_dword v0, v1, s[0:1]\ns_barrier", "delete 2", "warning", "ordered stores"),
        ("global_store_dword v0, v1, s[0:1]\ns_waitcnt vmcnt(0)\ns_barrier", "delete 2", "warning", "for a store"),
        ("v_mov_b32 v0, 0", "replace 1 with v_mov_b32 v0, 1", "warning", "does more than wait"),
    ],
)
def test_what_registers_do_not_tell(text, change, severity, words):
    (finding,) = breaks(bench_for(text), parse_change(change))
    assert finding.severity == severity and words in finding.message


def test_a_write_under_a_mask_leaves_the_order_of_earlier_writes_to_matter():
    bench = bench_for("v_mov_b32 v0, 1\nv_mov_b32 v0, 2\ns_mov_b64 exec, 1\nv_mov_b32 v0, 3")
    assert breaks(bench, parse_change("move 2 before 1"))
