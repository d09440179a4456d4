"""The studies' figures, judged by where their text and marks fall."""

import re
from dataclasses import replace

import pytest
from views.geometry import drawn_texts, faults_of, legend_of
from views.sample_runs import STUDIES, drifting, five, modelled, noisy, stopped

import flyviz as fv

pytestmark = pytest.mark.filterwarnings("error")
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
OPENING = "global_load_dword v80, v10, s[20:21]\n\n" + "v_mov_b32 v81, v82\n" * 12
CODES = tuple(f"{OPENING}s_nop {count}\ns_waitcnt vmcnt(0)" for count in range(3))
AWKWARD = {
    "one point": lambda: [modelled("working_set", bytes=4 * KIB)],
    "sizes that round alike": lambda: [modelled("working_set", bytes=(MIB, MIB + 128, MIB + 256))],
    "a stride of 0": lambda: [modelled("lds_conflicts", stride=(0, 4, 12, 128), width=4)],
    "other sweeps": lambda: [modelled("wait_depth", count=(0, 1), loads=(2, 3)), noisy(modelled("wait_depth"), 1)],
    "long code": lambda: [modelled("custom", code=CODES, bytes=(4 * KIB, MIB)), noisy(modelled("custom"), 1)],
    "code by size": lambda: [modelled("custom", code=CODES, bytes=tuple(4 * KIB << n for n in range(5)))],
    "a point twice": lambda: [modelled("counters", operation=("LDS", "LDS")).named("W" * 100)] * 2,
    "twenty curves": lambda: [noisy(modelled("hiding"), seed) for seed in range(20)],
    "twenty bars": lambda: [noisy(modelled("custom"), seed) for seed in range(20)],
}


def overlaid(runs, **options):
    return runs[0].plot(*runs[1:], **options)


def words_on(figure):
    return [" ".join(words.split()) for words, _ in drawn_texts(figure)]


def with_medians(study, medians, **changes):
    rows = [
        row | dict.fromkeys(("median", "p5", "p95"), cycles) for row, cycles in zip(study.rows, medians, strict=True)
    ]
    return replace(study, rows=[row | {"stable": True} for row in rows], **changes)


def lines_of(figure, words):
    return [line for axes in figure.axes for line in axes.lines if words in line.get_label()]


@pytest.mark.parametrize("width", [3.3, 7])
@pytest.mark.parametrize("name", STUDIES)
def test_five_runs_overlap_nowhere(name, width):
    assert faults_of(overlaid(five(name), width=width)) == []


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_runs_overlap_nowhere_in_a_column(case):
    assert faults_of(overlaid(AWKWARD[case](), width=3.3)) == []


def test_crowded_plateaus_overlap_nowhere_and_are_all_in_the_legend():
    study = modelled("working_set")
    stairs = with_medians(study, [100 * 1.4 ** (n // 3) for n in range(18)] + [50_000])
    figure = stairs.plot(width=3)
    assert len(stairs.levels) > 3 and faults_of(figure) == []
    assert all(f"{level.name}: {level.cycles:.0f}" in legend_of(figure)[0] for level in stairs.levels)


def test_each_runs_plateaus_stand_with_its_own_name_and_on_no_curve():
    model = modelled("working_set", bytes=tuple(4 * KIB << n for n in range(9)))
    card = with_medians(noisy(model, 1), [131] * 4 + [262] * 5, complete=False)
    figure = with_medians(model, [111] * 4 + [222] * 5).plot(card, published=False)
    assert legend_of(figure) == [
        "model of MI300X (gfx942), modelled · L1: 111, L2: 222 cycles",
        "AMD Instinct MI300X (gfx942), measured, incomplete · L1: 131, L2: 262 cycles",
    ]
    assert not figure.axes[0].texts
    assert [text.get_text() for text in card.plot().axes[0].texts] == ["L1: 131", "L2: 262"]


def test_each_bars_number_is_level_with_it_and_names_its_run():
    model = with_medians(modelled("cache_policy", policy="nt", bytes=(4 * KIB, MIB)), [100, 200])
    figure = model.plot(stopped(with_medians(noisy(model, 1), [130, 260]), 1))
    boxes = dict(drawn_texts(figure))
    expected = {100: "A: 100 (modelled)", 200: "A: 200 (modelled)", 130: "B: 130 (measured, incomplete)"}
    for bar in figure.axes[0].patches:
        outline, box = bar.get_window_extent(), boxes[expected.pop(bar.get_width())]
        assert outline.y0 < (box.y0 + box.y1) / 2 < outline.y1 and 0 < box.x0 - outline.x1 < 20
        assert bool(bar.get_hatch()) == (bar.get_width() != 130)
    assert not expected and {"nt, buffer = 4 KiB", "nt, buffer = 1 MiB"} <= set(boxes)
    assert [words[:8] for words in legend_of(figure)] == ["A: model", "B: AMD I"]


def test_a_run_keeps_its_colour_and_a_model_differs_in_grey_too():
    model = modelled("lds_conflicts")
    figure = model.plot(noisy(model, 1))
    looks = [
        {(line.get_color(), line.get_linestyle(), line.get_markerfacecolor() == "none") for line in lines}
        for lines in (lines_of(figure, "modelled"), lines_of(figure, "measured"))
    ]
    ((model_colour, *model_look),), ((colour, *look),) = looks
    assert model_colour != colour and (model_look, look) == (["--", True], ["-", False])
    alone = lines_of(model.plot(), "modelled")
    assert len({line.get_color() for line in alone}) == 1 and len({line.get_marker() for line in alone}) == 3


def test_code_that_differs_late_shows_the_line_that_differs():
    labels = [tick.get_text() for tick in modelled("custom", code=CODES).plot().axes[0].get_yticklabels()]
    assert [label.split("\n")[1] for label in labels] == [f"line 15: s_nop {count}" for count in range(3)]


def test_code_that_differs_where_no_label_reaches_is_numbered():
    study = modelled("custom", code=CODES[:2])
    rows = [row | {"code": f"{'x' * 200}{number}{'x' * 200}"} for number, row in enumerate(study.rows)]
    assert faults_of(replace(study, rows=rows).plot()) == []


@pytest.mark.parametrize("name", ["hiding", "counters"])
def test_unstable_points_are_ringed_and_drift_is_told_of_its_own_run(name):
    steady = with_medians(noisy(modelled(name), 1), range(100, 100 + len(modelled(name).rows)))
    shaky = drifting(replace(steady, rows=[row | {"stable": row["median"] != 102} for row in steady.rows]))
    assert not re.search("Unstable|drift", " ".join(words_on(steady.plot())))
    figure = steady.plot(shaky, published=False)
    first, second, ring = legend_of(figure)
    assert "MHz" not in first and "1,500 and 2,100 MHz" in second and ring.startswith("Unstable")
    (rings,) = (line.get_xydata().tolist() for line in figure.axes[0].lines if line.get_markersize() > 8)
    assert len(rings) == 1 and 102 in rings[0]


def test_published_figures_stand_on_their_own_products_plateaus():
    study = modelled("working_set")
    figure = noisy(study, 1).plot(study)
    (marks,) = lines_of(figure, "gpu-benches")
    spans = {120: (4 * KIB, 32 * KIB), 213: (64 * KIB, 4 * MIB), 456: (8 * MIB, 256 * MIB), 880: (512 * MIB, GIB)}
    assert sorted(marks.get_ydata()) == list(spans)
    assert all(spans[cycles][0] < size < spans[cycles][1] for size, cycles in marks.get_xydata())
    assert any("gpu-benches (one thread" in words and "L2: 213" in words for words in legend_of(figure))
    assert not lines_of(noisy(study, 1, "AMD Instinct MI308X").plot(), "published")
    assert not lines_of(study.plot(published=False), "published")


def test_a_method_has_one_key_however_many_products_it_covers():
    figure = overlaid([modelled("working_set", gpu) for gpu in ("MI210", "MI300X", "RX 6900 XT")])
    (key,) = (words for words in legend_of(figure) if "gpu-benches" in words)
    assert "MI210 L1: 125, L2: 254, DRAM: 687; MI300X L1: 120" in key and "RX 6900 XT L0: 73" in key
    mi210, *others = lines_of(figure, "gpu-benches")
    assert len(others) == 2 and mi210.get_color() == lines_of(figure, "model of MI210")[0].get_color()
    assert mi210.get_xdata()[-1] > 128 * MIB  # on real curves DRAM reaches its published figure only there


def test_published_figures_stand_on_their_own_products_bars():
    uncited, cited = (modelled("counters", gpu, operation="LDS") for gpu in ("gfx1250", "MI300X"))
    figure = uncited.plot(cited)
    (marks,) = lines_of(figure, "published")
    assert marks.get_xydata().tolist() == [[52, pytest.approx(figure.axes[0].patches[1].get_center()[1])]]


def test_a_far_published_mark_does_not_take_the_bars_number():
    figure = with_medians(modelled("counters", operation="LDS"), [10]).plot()
    assert [text.xy[0] for text in figure.axes[0].texts] == [10]


def test_a_legend_says_where_each_runs_stall_is_hidden():
    study = modelled("hiding", work=(0, 8, 16, 24))
    figure = with_medians(study, [90, 0, 0, 0]).plot(with_medians(study, [90, 50, 0, 0]), with_medians(study, [90] * 4))
    assert [re.findall(r"hidden from (\d+)", words) for words in legend_of(figure)] == [["8"], ["16"], []]


def test_the_end_of_a_sweep_is_not_drawn_as_a_caches_edge():
    axes = modelled("working_set", bytes=tuple(8 * KIB << n for n in range(5))).plot().axes[0]
    assert [line.get_xdata()[0] for line in axes.lines if line.get_linestyle() == ":"] == [32 * KIB]


def test_the_axis_is_the_parameter_that_was_swept_and_the_others_are_stated():
    figure = modelled("hiding", work=8, bytes=(4 * KIB, MIB)).plot()
    assert figure.axes[0].get_xlabel() == "Buffer size" and "work = 8" in " ".join(words_on(figure))


def test_a_figure_that_leaves_points_out_says_so():
    study = modelled("hiding", work=(0, 8), bytes=tuple(range(128, 128 * 21, 128)))
    assert "Only 34 of 40 points" in " ".join(words_on(study.plot()))


@pytest.mark.parametrize("width", [1, "wide", float("nan"), 1000])
def test_a_width_that_cannot_be_drawn_is_refused(width):
    with pytest.raises(fv.FlyvizError, match="3 to 20 inches"):
        modelled("custom").plot(width=width)
