import csv
import json
import math
from dataclasses import replace

import numpy as np
import pytest
from bench.results.made_up_runs import made_up
from oracles import flyviz
from views.geometry import faults_of

import flyviz as fv
from flyviz.bench.results.intervals import median_interval
from flyviz.bench.results.names import file_stems, labels

POINTS = 600
NOISES = {
    "normal": lambda chance, shape: chance.normal(0, 10, shape),
    "long-tailed": lambda chance, shape: chance.exponential(20, shape),
    "between launches": lambda chance, shape: chance.normal(0, 1, shape) + chance.normal(0, 10, (shape[0], 1)),
    "in ticks of four": lambda chance, shape: 4 * np.round(chance.normal(0, 2, shape)),
}


def noisy(cycles, noise, seed):
    chance = np.random.default_rng(seed)
    return made_up({work: cycles + NOISES[noise](chance, (4, 32)) for work in range(POINTS)})


@pytest.mark.parametrize("noise", NOISES)
def test_the_interval_holds_the_planted_difference_and_is_tight_enough_to_see_it(noise):
    differences = noisy(300, noise, 1).compare(noisy(348, noise, 2)).differences
    assert np.mean([difference.low <= 48 <= difference.high for difference in differences]) >= 0.935
    assert np.mean([difference.within_noise is False for difference in differences]) >= 0.98
    assert np.mean([difference.cycles for difference in differences]) == pytest.approx(48, abs=1)


def test_the_interval_is_about_as_wide_as_theory_has_it():
    """A normal sample's median has a standard error of 1.2533 sigma over the root of n."""
    chance = np.random.default_rng(3)
    first, second = (made_up({work: chance.normal(0, 10, (1, 400)) for work in range(50)}) for _ in range(2))
    widths = [difference.high - difference.low for difference in first.compare(second).differences]
    assert np.mean(widths) == pytest.approx(2 * 1.96 * math.sqrt(2) * 1.2533 * 10 / 20, rel=0.08)


@pytest.mark.parametrize("count", [6, 9, 20, 32, 100])
def test_the_ranks_are_the_binomial_ones(count):
    def chance_under(rank):
        return sum(math.comb(count, heads) for heads in range(rank)) / 2**count

    rank = max(rank for rank in range(1, count) if chance_under(rank) <= 0.025)
    interval = median_interval([list(range(1, count + 1))])
    assert (interval.median - interval.below, interval.median + interval.above) == (rank, count + 1 - rank)


@pytest.mark.parametrize(("launches", "student"), [(2, 12.706), (4, 3.182), (7, 2.447), (11, 2.228), (31, 2.042)])
def test_launches_that_disagree_give_students_interval(launches, student):
    medians = [100.0] * (launches - 1) + [200.0]  # whose mean has a standard error of 100 / launches
    assert median_interval([[value] * 8 for value in medians]).below == pytest.approx(student * 100 / launches, 0.002)


def test_a_lopsided_run_widens_only_its_own_side():
    tail_above = made_up({0: [[100] * 6 + [150] * 5]})
    flat = made_up({0: [[100] * 11]})
    (up,), (down,) = flat.compare(tail_above).differences, tail_above.compare(flat).differences
    assert (up.low, up.high, down.low, down.high) == (0, 50, -50, 0)


def test_too_few_samples_give_no_verdict():
    comparison = made_up({0: [[1, 2, 3]]}).compare(made_up({0: [[100, 101, 102]]}))
    assert comparison.differences[0].within_noise is None and "is unknown at 1." in str(comparison)


def test_points_are_matched_by_their_parameters_and_the_rest_are_counted():
    first = made_up({0: [[10] * 8], 8: [[20] * 8], 16: [[30] * 8]}, "old")
    second = made_up({16: [[25] * 8], 0: [[10] * 8], 99: [[1] * 8], 98: [[1] * 8]}, "new", mhz=1500)
    comparison = first.compare(second)
    assert [(one.point["work"], one.cycles) for one in comparison.differences] == [(0, 0), (16, -5)]
    for said in (
        "Of 2 points, “new” against “old” is faster at 1 and within the noise at 1.",
        "only old has are left out: 1",
        "only new has are left out: 2",
        "2,000 and 1,500 MHz",
        "old does not show the noise between launches",
    ):
        assert said in str(comparison)


def test_one_sequence_is_compared_with_another():
    short, long = (fv.measure("custom", "model:gfx942", code="v_mov_b32 v80, v1\n" * count) for count in (1, 3))
    comparison = short.compare(long)
    assert [one.cycles for one in comparison.differences] == [8]  # two more instructions, at four cycles for a wave
    assert "The runs differ in code" in str(comparison) and "modelled" in comparison.plot().html()


def test_runs_that_stopped_at_different_points_are_not_set_against_each_other():
    planned = {"parameters": {"work": [0, 8], "bytes": [4096]}, "complete": False}
    with pytest.raises(fv.FlyvizError, match="share no point"):
        made_up({0: [[1] * 8]}, **planned).compare(made_up({8: [[2] * 8]}, **planned))


def test_only_runs_of_one_study_are_compared():
    run = made_up({0: [[1] * 8]})
    with pytest.raises(fv.FlyvizError, match="hiding and counters"):
        run.compare(replace(run, name="counters"))
    with pytest.raises(fv.FlyvizError, match="load_study"):
        run.compare("other.json")


def test_the_figure_draws_each_interval_at_its_point():
    first = made_up({0: [[100] * 11], 8: [[100] * 11]})
    axes = first.compare(made_up({0: [[100] * 6 + [150] * 5], 8: [[70] * 11]})).plot().axes[0]
    assert [segment.tolist() for segment in axes.collections[0].get_segments()] == [
        [[0, 0], [0, 50]],
        [[8, -30], [8, -30]],
    ]
    _zero, filled, hollow = axes.lines
    assert (filled.get_xydata().tolist(), hollow.get_xydata().tolist()) == ([[8, -30]], [[0, 0]])


@pytest.mark.parametrize("name", ["wait_depth", "cache_policy"])
def test_no_label_of_the_figure_overlaps_or_is_cut(name):
    run = fv.measure(name, "model:gfx942")
    assert not faults_of(run.named("a long name " * 8).compare(run.named("W" * 100)).plot())


def test_the_command(tmp_path):
    first = made_up({0: [[10] * 8] * 2}, "old").save(tmp_path / "a.json")
    second = made_up({0: [[14] * 8] * 2}, "new").save(tmp_path / "b.json")
    printed = json.loads(flyviz("compare", str(first), str(second), "--json").stdout)
    assert printed["second"] == "new (gfx942), measured"
    assert [(one["cycles"], one["within_noise"]) for one in printed["differences"]] == [(4, False)]


def test_names_tell_runs_apart_by_what_differs():
    run = made_up({0: [[1] * 8]})
    on = [replace(run, device={**run.device, "host": host, "number": 0}) for host in ("north", "south")]
    assert labels(on) == ["Test GPU, north (gfx942), measured", "Test GPU, south (gfx942), measured"]
    alike = [run, run, run.named("Test GPU #2"), run.named("a/b"), run.named("A B"), replace(run, complete=False)]
    assert len(set(labels(alike))) == len({stem.casefold() for stem in file_stems(alike)}) == len(alike)
    assert file_stems(alike)[-1].endswith("measured-incomplete")


@pytest.mark.parametrize("name", ["../../etc", "名" * 100, "a\\b:c*?", "."])
def test_any_name_makes_a_plain_file_name(name, tmp_path):
    run = made_up({0: [[1] * 8]}).named(name)
    saved = run.save(tmp_path / f"{file_stems([run])[0]}.json")
    assert saved.parent == tmp_path and fv.load_study(saved).run_name == name


def test_a_csv_says_whose_rows_they_are_and_that_some_are_missing():
    (row,) = csv.DictReader(made_up({0: [[1] * 8] * 2}, "=before", complete=False).to_csv().splitlines())
    assert (row["run_name"], row["complete"], row["launches"]) == ("'=before", "False", "8 8")


@pytest.mark.parametrize("suffix", [".json", ".csv"])
def test_a_run_does_not_replace_one_of_another_name(suffix, tmp_path):
    run = made_up({0: [[1] * 8]}, "-O3")
    path = run.save(tmp_path / f"run{suffix}")
    assert run.save(path) == path
    with pytest.warns(UserWarning, match="another run, -O3"):
        assert run.named("-O2").save(path) != path


@pytest.mark.parametrize("change", [{"launches": [3]}, {"launches": "8"}, {"mhz": "fast"}])
def test_a_row_that_would_mislead_a_comparison_is_damage(change, tmp_path):
    run = made_up({0: [[1] * 8]})
    with pytest.warns(UserWarning, match="will refuse"):
        path = replace(run, rows=[run.rows[0] | change]).save(tmp_path / "a.json")
    with pytest.raises(fv.FlyvizError, match=next(iter(change))):
        fv.load_study(path)


def test_a_study_larger_than_any_source_file_opens_again(tmp_path):
    run = made_up({0: [[1] * 8]}, kernels=["s_nop 0\n" * (15 << 20)])
    assert (path := run.save(tmp_path / "a.json")).stat().st_size > 128 << 20 and fv.load_study(path) == run
