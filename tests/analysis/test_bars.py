"""A bar is there exactly where the queues hold its operation."""

import pytest
from oracles import run
from random_kernels import module

import flyviz as fv
from flyviz.analysis.bars import MAX_FOLLOWED, after, bars_of, before
from flyviz.analysis.examples import PIPELINED_LOOP
from flyviz.views.lanes import strands


def loads(first, count):
    return "".join(f"global_load_dword v{first + number}, v0, s[0:1]\n" for number in range(count))


# Five loads a trip, on lines 2 to 6, and a wait on line 7 for those of the trip before.
PIPELINE = f".Lloop:\n{loads(1, 5)}s_waitcnt vmcnt(5)\ns_cbranch_vccnz .Lloop\ns_nop 0\ns_endpgm"
DEEP = f"{loads(1, 2)}.Lloop:\n{loads(3, 2)}s_waitcnt vmcnt(9)\ns_cbranch_vccnz .Lloop\ns_waitcnt vmcnt(0)\ns_endpgm"
FULL_COUNTER = f"{loads(1, 70)}s_waitcnt vmcnt(3)\ns_endpgm"


def check_against_the_queues(report):
    bars, lines = bars_of(report), report.listing.lines
    drawn = {}
    for bar in bars:
        for moment in (moment for stretch in bar.stretches for moment in stretch):
            drawn.setdefault(moment, set()).add((bar.counter, lines[bar.place]))
    for place, line in enumerate(lines):
        for moment in (before(place), after(place)):
            queues = report.queues(line, before=moment == before(place)).items()
            held = {(counter, own) for counter, queue in queues for slot in queue for own in slot.lines}
            assert drawn.get(moment, set()) == held, line
    for wait in report.waits:
        assert {bar.place for bar in bars if wait.place in bar.retired_at} == wait.retired_places


@pytest.mark.parametrize("text", [PIPELINE, DEEP, FULL_COUNTER, PIPELINED_LOOP])
def test_pipelined_loops(text):
    check_against_the_queues(fv.explain(text, "gfx942"))


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100", "gfx1201"])
def test_random_kernels(arch):
    isa = run("llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={arch}", text=module(13, kernels=8)).stdout
    report = fv.explain(isa, arch, checks="registers")
    assert report.loops
    check_against_the_queues(report)


def test_this_trips_loads_pass_the_wait_and_go_round_to_it():
    report = fv.explain(PIPELINE, "gfx942")
    wait, branch, end = (report.index_at(line) for line in (7, 8, 10))
    this_trip, last_trip = (bar for bar in bars_of(report) if bar.place == 0)
    assert this_trip.stretches == (range(after(0), after(end) + 1),)
    assert (this_trip.retired_at, this_trip.goes_round_at, this_trip.runs_off_at) == ((), (branch,), (end,))
    assert (last_trip.lap, last_trip.stretches, last_trip.retired_at) == (1, (range(after(wait)),), (wait,))


def test_a_bar_reaches_each_wait_that_may_retire_it():
    text = f"{loads(1, 1)}s_cbranch_vccz .Lelse\ns_waitcnt vmcnt(0)\ns_endpgm\n.Lelse:\ns_waitcnt vmcnt(0)\ns_endpgm"
    (bar,) = bars_of(fv.explain(text, "gfx942"))
    assert (bar.retired_at, len(bar.stretches), bar.runs_off_at) == ((2, 4), 2, ())


def test_loads_with_one_fate_share_a_strand_that_any_of_them_or_their_wait_lights():
    report = fv.explain(f"{loads(1, 40)}s_waitcnt vmcnt(10)\ns_waitcnt vmcnt(0)\ns_endpgm", "gfx942")
    older, newer = strands(report, bars_of(report))
    assert (older.issued_at, older.lit_by) == (tuple(range(30)), (*range(30), 40))
    assert newer.lit_by == (*range(30, 40), 41)


def test_stores_that_no_wait_retires_are_one_strand_off_the_end():
    report = fv.explain("global_store_dword v0, v1, s[0:1]\n" * 100 + "s_endpgm", "gfx942")
    (strand,) = strands(report, bars_of(report))
    assert (len(strand.issued_at), strand.moments[-1], strand.bar.runs_off_at) == (100, after(100), (100,))


def test_hundreds_of_stores_that_may_not_run_are_followed_only_so_far():
    stores = (f"s_cbranch_vccz .L{n}\nglobal_store_dword v0, v1, s[0:1]\n.L{n}:\n" for n in range(400))
    report = fv.explain(f"{''.join(stores)}s_endpgm", "gfx942", checks="registers")
    bars = bars_of(report)
    assert len(bars) == 400 and all(bar.runs_off_at for bar in bars)
    assert max(len(bar.stretches[0]) for bar in bars) < 5 * MAX_FOLLOWED
