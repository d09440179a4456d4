"""Traces are written here from waves whose every time is chosen by the test, so the right answers are known."""

import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from flyviz import FlyvizError, explain
from flyviz.analysis.distributions import distribution_of
from flyviz.isa.readers import waves
from flyviz.shown import as_data
from flyviz.views import measured

HEADER = "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source"
WAIT, END = "s_waitcnt vmcnt(0)", "s_endpgm"


def load(register):
    return f"global_load_dword v{register}, v0, s[0:1]"


def use(register):
    return f"v_mov_b32 v20, v{register}"


def addresses(code):
    sizes = (8 if text.startswith(("global", "flat", "ds_", "s_load", "v_mfma")) else 4 for text in code)
    return np.cumsum([4096, *sizes]).tolist()


def with_offsets(code):
    """A branch is written with the line that it goes to. Line 1 is the kernel's name."""
    at = addresses(code)
    for index, text in enumerate(code):
        branch, arrow, line = text.partition(" -> ")
        yield f"{branch} {(at[int(line) - 2] - at[index] - 4) // 4 % 65536}" if arrow else text


def timed(code, path):
    """A step is a line, or (line, stall). An instruction takes 4 cycles after its stall; a wait, 4 at the least."""
    now = 1000
    for step in path:
        line, stall = step if isinstance(step, tuple) else (step, 0)
        if code[line - 2].startswith("s_waitcnt"):
            stall = duration = max(stall, 4)
        else:
            duration = stall + 4
        yield [now, 0, stall, duration, line - 1]
        now += duration


def write_trace(folder, code, *paths, columns=10):
    rows = [["; k", 0, 0, "", 2, 4096, 0, 0, 0, 0]]
    for row, (text, address) in enumerate(zip(with_offsets(code), addresses(code), strict=False), 1):
        rows.append([text, 0, row, "", 2, address, 0, 0, 0, 0])
    for number, path in enumerate(paths):
        instructions = list(timed(code, path))
        (folder / f"se0_sm0_sl0_wv{number}.json").write_text(json.dumps({"wave": {"instructions": instructions}}))
        for _, _, stall, duration, row in instructions:
            rows[row][6:9] = rows[row][6] + 1, rows[row][7] + duration, rows[row][8] + stall
    (folder / "code.json").write_text(json.dumps({"code": [row[:columns] for row in rows]}))
    return folder


def traced(folder, code, *paths):
    return explain(write_trace(folder, code, *paths), "gfx942")


def from_csv(code, timings):
    rows = zip(with_offsets(code), addresses(code), timings, strict=False)
    lines = (f'2,{address},"{text}",{",".join(map(str, timing))},' for text, address, timing in rows)
    return explain("\n".join([HEADER, *lines]), "gfx942")


def straight(folder, code, stalls):
    return traced(folder, code, [(line, stalls.get(line, 0)) for line in range(2, len(code) + 2)])


def flights(report):
    """By line: the latencies, and the upper bounds."""
    return {
        load.line: tuple(dict(part.histogram) if part else {} for part in (load.latency, load.at_most))
        for load in report.distributions.loads
    }


def words_of(figure):
    figure.draw_without_rendering()
    return [text.get_text() for text in figure.findobj(lambda artist: hasattr(artist, "get_text"))]


#          2        3                      4        5     6       7
SKIPPED = [load(1), "s_cbranch_scc1 -> 5", load(2), WAIT, use(1), END]


def test_a_wait_that_ran_meets_only_what_ran(tmp_path):
    report = traced(tmp_path, SKIPPED, [2, 3, (5, 400), 6, 7])
    assert report.wait_at(5).retires == (2,) and report.wait_at(5).in_flight == {"vmcnt": 1}
    assert [slot.lines for slot in report.queues(5, before=True)["vmcnt"]] == [(2,)]
    assert "400 a hit: 1 global_load_dword" in words_of(report.plot())


def test_one_wave_is_enough_for_code_to_have_run(tmp_path):
    report = traced(tmp_path, SKIPPED, [2, 3, 5, 6, 7], [2, 3, 4, 5, 6, 7])
    assert report.wait_at(5).retires == (2, 4)


@pytest.mark.parametrize(("skips", "retires"), [(0, ()), (1, (2,))])
def test_a_branch_that_no_wave_took_is_not_followed(tmp_path, skips, retires):
    code = [load(1), "s_cbranch_scc1 -> 5", WAIT, WAIT, END]
    report = traced(tmp_path, code, [2, 3, 4, 5, 6], *[[2, 3, 5, 6]] * skips)
    assert report.wait_at(5).retires == retires


def test_a_loop_at_the_entry_is_left(tmp_path):
    report = traced(tmp_path, [load(1), "s_cbranch_scc1 -> 2", WAIT, END], [2, 3, 2, 3, 4, 5])
    assert report.wait_at(4).retires == (2,)


def test_errors_and_advice_hold_for_code_that_never_ran(tmp_path):
    code = [load(1), "s_cbranch_scc1 -> 6", load(2), use(2), "s_waitcnt vmcnt(0)", use(1), END]
    report = traced(tmp_path, code, [2, 3, 6, 7, 8])
    assert [finding.line for finding in report.findings if finding.severity == "error"] == [5]
    code = ["s_cbranch_scc1 -> 4", load(2), WAIT, use(2), END]
    report = traced(tmp_path, code, [2, 4, 5, 6])
    assert (report.wait_at(4).retires, report.wait_at(4).loosest, report.findings) == ((), {"vmcnt": 0}, ())


def test_a_wait_that_never_ran_is_explained_over_every_path(tmp_path):
    code = ["s_cbranch_scc1 -> 4", load(1), "s_cbranch_vccz -> 7", WAIT, use(1), END]
    report = traced(tmp_path, code, [2, 4, 7])
    assert (report.wait_at(5).hits, report.wait_at(5).retires) == (0, (3,))
    assert [slot.lines for slot in report.queues(5, before=True)["vmcnt"]] == [(3,)]


def test_barriers_meet_only_what_ran(tmp_path):
    code = ["ds_write_b32 v0, v1", "s_cbranch_scc1 -> 5", "ds_write_b32 v0, v2", "s_barrier", END]
    assert traced(tmp_path, code, [2, 3, 5, 6]).barriers[0].pending == (2,)


def test_a_wave_may_start_past_the_entry(tmp_path):
    code = [load(1), "s_branch -> 4", load(2), WAIT, END]
    assert traced(tmp_path, code, [4, 5, 6]).wait_at(5).retires == (4,)


def test_samples_are_not_taken_to_show_what_never_ran():
    code = [use(9), *SKIPPED[:1], "s_cbranch_scc1 -> 6", *SKIPPED[2:]]
    report = from_csv(code, [(hits, hits, hits, 0) for hits in (0, 3, 1, 0, 50, 0, 0)])
    assert report.wait_at(6).retires == (3, 5)


def test_a_listing_from_pc_sampling_is_plain_code(tmp_path):
    file = write_trace(tmp_path, SKIPPED) / "code.json"
    with pytest.raises(FlyvizError, match="No wave ran"):
        explain(file, "gfx942")
    file.write_text(json.dumps({**json.loads(file.read_text()), "header": ["ISA", "PC_Issued"]}))
    report = explain(file, "gfx942")
    assert (report.wait_at(5).retires, report.measured, report.is_measured) == ((2, 4), None, False)


def test_a_trace_under_a_stray_line_is_not_read_as_assembly(tmp_path):
    text = (write_trace(tmp_path, SKIPPED, [2]) / "code.json").read_text()
    with pytest.raises(FlyvizError, match=r"not a whole code\.json"):
        explain(f"// from the profiler\n{text}", "gfx942")


def test_the_score_is_of_a_model_that_saw_no_timings(tmp_path):
    """Five waits follow a load each and a sixth follows none, yet the trace gives that one the longest stall."""
    code = [*[load(1), WAIT] * 5, WAIT, END]
    stalls = {3: 100, 5: 100, 7: 100, 9: 100, 11: 100, 12: 600}
    write_trace(tmp_path, code, [(line, stalls.get(line, 0)) for line in range(2, 14)])
    command = [sys.executable, "-m", "benchmarks.estimates", "--arch", "gfx942", tmp_path]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert ": model 50%" in printed and "missed line 12" in printed


def test_all_of_the_stall_has_a_cause():
    rows = {  # hits, latency, stall, idle
        load(1): (2, 38, 30, 100),
        "ds_read_b32 v2, v0": (2, 28, 20, 0),
        "s_waitcnt vmcnt(0) lgkmcnt(0)": (2, 450, 450, 0),
        "s_barrier": (2, 300, 0, 0),
        "v_mfma_f32_16x16x16_f16 v[4:7], v[8:9], v[10:11], v[4:7]": (2, 158, 150, 0),
        "s_nop 4": (2, 40, 40, 0),
        use(1): (2, 18, 10, 8),
        END: (2, 110, 0, 0),
    }
    report = from_csv(list(rows), rows.values())
    assert list(report.measured.causes.items()) == [
        ("waits", 450),
        ("barriers", 300),
        ("matrix issue", 150),
        ("s_nop", 40),
        ("memory issue", 30),
        ("LDS issue", 20),
        ("vector issue", 10),
    ]
    assert [other.line for other in report.measured.others] == [5, 6, 7, 2, 3, 8]
    time, causes, _, worst, *_ = measured.in_words(report)
    assert "stalled for 80% of 1,250 cycles" in time and "between instructions for 9%" in time
    assert "waits 45%, barriers 30%, matrix issue 15%" in causes
    assert worst.split() == ["5", "|", "s_barrier", ";", "30%,", "150", "cycles", "×", "2", "hits"]
    assert json.loads(json.dumps(as_data(report)))["measured"]["stall"] == 1000
    assert [bar.get_width() for bar in report.plot(2, kind="causes").axes[0].patches] == [450, 300]


def test_a_trace_from_rocm_6_4_has_latency_alone(tmp_path):
    report = explain(write_trace(tmp_path, [load(1), WAIT, END], [2, (3, 500), 4], columns=8), "gfx942")
    assert report.waits[0].stall == 500 and report.measured.includes_issue
    assert "does not part stall from issue" in measured.in_words(report)[0]


def test_only_the_load_that_a_wait_stalled_for_has_a_latency(tmp_path):
    code = [load(1), load(2), load(3), "s_waitcnt vmcnt(1)", WAIT, END]
    # The loads issue at 0, 104 and 108. The first wait lasts from 112 to 612, and the second does not stall.
    report = straight(tmp_path, code, {3: 100, 5: 500})
    assert flights(report) == {2: ({}, {612: 1}), 3: ({508: 1}, {}), 4: ({}, {508: 1})}
    assert [wait.retired for wait in report.distributions.waits] == [(2, 3), (4,)]


@pytest.mark.parametrize(
    ("other", "wait"),
    [
        ("ds_read_b32 v2, v0", "s_waitcnt vmcnt(0) lgkmcnt(0)"),
        ("global_store_dword v0, v2, s[0:1]", WAIT),
    ],
)
def test_a_wait_that_may_have_stalled_for_something_else_gives_a_bound(tmp_path, other, wait):
    assert flights(straight(tmp_path, [load(1), other, wait, END], {4: 300}))[2] == ({}, {308: 1})


def test_scalar_loads_keep_no_order(tmp_path):
    first, second, wait = "s_load_dword s4, s[0:1], 0x0", "s_load_dword s5, s[0:1], 0x4", "s_waitcnt lgkmcnt(0)"
    report = straight(tmp_path, [first, second, wait, first, wait, END], {4: 80, 6: 40})
    assert flights(report) == {2: ({}, {88: 1}), 3: ({}, {84: 1}), 5: ({44: 1}, {})}
    read = "ds_read_b32 v2, v0"
    report = straight(tmp_path, [first, read, read, "s_waitcnt lgkmcnt(1)", END], {5: 80})
    assert flights(report) == {3: ({}, {88: 1})}


def test_a_flat_load_is_in_flight_until_both_its_counters_let_it_go(tmp_path):
    code = ["flat_load_dword v1, v[2:3]", "s_waitcnt lgkmcnt(0)", WAIT, END]
    assert flights(straight(tmp_path, code, {3: 40, 4: 400})) == {2: ({444: 1}, {})}


@pytest.mark.parametrize("seed", range(10))
def test_planted_latencies_come_back(tmp_path, seed):
    """The wave is timed here from a latency for each load, in a loop that prefetches."""
    chance = random.Random(seed)
    depth = chance.randrange(4)
    code = [load(1), load(2), use(9), f"s_waitcnt vmcnt({depth})", "s_cbranch_scc1 -> 2", END]
    path, now, pending, stalls = [], 0, [], Counter()
    exact, bounds = {2: Counter(), 3: Counter()}, {2: Counter(), 3: Counter()}
    for _ in range(40):
        for line in (2, 3):
            returns = max([now + chance.randrange(100, 900), *(time for *_, time in pending)])
            pending.append((line, now, returns))
            now += 4
        work = chance.randrange(700)
        now += work + 4
        due = [pending.pop(0) for _ in range(len(pending) - depth)]
        stall = max([4, *(returns - now for *_, returns in due)])
        now += stall
        for index, (line, issued, returns) in enumerate(due, 1):
            if stall > 4 and index == len(due):
                exact[line][returns - issued] += 1
            else:
                bounds[line][now - issued] += 1
        stalls[stall] += 1
        path += [2, 3, (4, work), (5, stall), 6]
        now += 4
    report = traced(tmp_path, code, [*path, 7])
    assert flights(report) == {line: (exact[line], bounds[line]) for line in (2, 3)}
    (wait,) = report.distributions.waits
    assert dict(wait.stalls.histogram) == stalls and wait.stalls.total == report.wait_at(5).stall


@pytest.mark.parametrize("size", [1, 2, 19, 20, 21, 100, 333])
def test_percentiles_are_numpys(size):
    values = random.Random(size).choices(range(200), k=size)
    ours = distribution_of(Counter(values))
    assert [ours.p5, ours.median, ours.p95] == list(np.percentile(values, [5, 50, 95], method="inverted_cdf"))


ONE_LOAD = [load(1), WAIT, END]


def some_waves(folder, count):
    return write_trace(folder, ONE_LOAD, *([2, (3, 100 * (number + 1)), 4] for number in range(count)))


def test_wave_files_are_read_only_when_asked_for(tmp_path, monkeypatch):
    read, real = [], waves.read_text
    monkeypatch.setattr(waves, "read_text", lambda file: read.append(file) or real(file))
    monkeypatch.chdir(some_waves(tmp_path, 3))
    report = explain("code.json", "gfx942")
    assert str(report) and as_data(report) and measured.in_words(report) and report.plot() and not read
    monkeypatch.chdir("/")
    assert report.distributions is report.distributions and len(read) == 3
    assert json.loads(json.dumps(as_data(report.distributions)))["waits"][0]["stalls"]["median"] == 200


@pytest.mark.parametrize(("limit", "value", "read"), [("MAX_FILES", 4, 4), ("MAX_BYTES", 250, 2), ("MAX_BYTES", 1, 1)])
def test_the_limits_are_kept_and_stated(tmp_path, monkeypatch, limit, value, read):
    monkeypatch.setattr(waves, limit, value)
    report = explain(some_waves(tmp_path, 8), "gfx942")
    assert report.distributions.waits[0].stalls.count == read
    assert f"measured in {read} of 8 waves" in report.plot(kind="loads").axes[0].get_title("left")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ('{"wave": {"instructions": [[1, 0, 0, 4, 1], [5, 0, 9', "is not a whole wave file: Expecting"),
        ("", "is not a whole wave file"),
        ("[]", 'needs a "wave"'),
        ('{"wave": {"instructions": [[1, 0, 0]]}}', 'needs a "wave"'),
        ('{"wave": {"instructions": [[1, 0, "7", 4, 1]]}}', "whole numbers"),
        ('{"wave": {"instructions": [[1, 0, 9, 9, 2], [10, 0, 0, 4, 77]]}}', "of another trace: it runs line 78"),
        ('{"wave": {"instructions": [[9, 0, 9, 9, 2], [1, 0, 0, 4, 1]]}}', "out of order"),
    ],
)
def test_a_damaged_wave_file_loses_only_itself(tmp_path, damage, cause):
    (some_waves(tmp_path, 3) / "se0_sm0_sl0_wv1.json").write_text(damage)
    report = explain(tmp_path, "gfx942")
    (problem,) = report.distributions.problems
    assert problem.startswith("se0_sm0_sl0_wv1.json") and cause in problem
    assert report.distributions.waits[0].stalls.histogram == ((100, 1), (300, 1))
    assert report.waits[0].stall == 600


def test_nothing_is_timed_across_a_gap_in_a_wave(tmp_path):
    rows = [[0, 0, 0, 4, 1], [4, 0, 0, 4, 0], [8, 0, 90, 90, 2]]
    (some_waves(tmp_path, 1) / "se0_sm0_sl0_wv0.json").write_text(json.dumps({"wave": {"instructions": rows}}))
    distributions = explain(tmp_path, "gfx942").distributions
    assert (distributions.waits[0].stalls.total, distributions.loads) == (90, ())


def test_measured_stands_beside_modelled(tmp_path):
    report = explain(some_waves(tmp_path, 3), "gfx942")
    estimate, figure = report.waits[0].estimate, report.plot()
    solid, hollow = figure.axes[0].patches
    assert (solid.get_width(), hollow.get_width()) == (600, 3 * estimate)
    assert solid.get_facecolor() == solid.get_edgecolor() != hollow.get_facecolor()
    assert {"measured", "modelled", f"{estimate} modelled"} <= set(words_of(figure))
    assert {"200 (n = 3)", "modelled"} <= set(words_of(report.plot(kind="distributions")))
    assert "204 (n = 3)" in words_of(report.plot(kind="loads"))
    unmodelled = explain(tmp_path, "gfx942", checks="registers")
    for kind in ("stalls", "distributions", "loads"):
        assert not any("modelled" in words for words in words_of(unmodelled.plot(kind=kind)))


def test_without_a_trace_nothing_is_called_measured():
    report = explain("\n".join([load(1), WAIT, use(1), END]), "gfx942")
    assert "(modelled)" in report.plot().axes[0].get_title("left") and "easured" not in report.plot().html()
    assert (measured.in_words(report), measured.as_section(report), report.distributions) == ([], "", None)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kind": "causes"}, "explain a rocprofv3"),
        ({"kind": "loads"}, "per-wave files"),
        ({"kind": "pie"}, "distributions"),
        ({"top": 0}, "at least 1"),
    ],
)
def test_a_plot_that_cannot_be_made_says_why(options, cause):
    with pytest.raises(FlyvizError, match=cause):
        explain("\n".join(ONE_LOAD), "gfx942").plot(**options)


def test_the_section_has_every_plot_and_names_a_damaged_file(tmp_path):
    (some_waves(tmp_path, 2) / "se0_sm0_sl0_wv<b>.json").write_text("{")
    section = measured.as_section(explain(tmp_path, "gfx942"))
    assert section.count('class="fv-plot"') == 4 and "Left out: se0_sm0_sl0_wv&lt;b&gt;.json" in section
