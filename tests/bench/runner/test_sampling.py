"""The order of points, the shader clock, and stopping."""

import os
import signal
import threading
from collections import Counter
from itertools import accumulate, chain, cycle, repeat

import numpy as np
import pytest
from stand_in.fixtures import wait_until_hung

import flyviz as fv
from flyviz.bench.devices import hip
from flyviz.bench.devices.machine import Machine
from flyviz.bench.experiments import studies
from flyviz.bench.runner import clock, schedule
from flyviz.isolation import Cancelled

SIZES = list(range(128, 4096 + 1, 256))  # all in the stand-in's L1
# What gpu-benches read while it warmed an MI300X, in gpu-latency/mi300x.txt.
RAMP = [739, 964, 1142, 1300, 1432, 1536, 1629, 1703, 1768, 1822, 1868, 1906, 1938, 1964, 1986, 2005, 2020, 2032, 2044]


def column(study, key):
    return [row[key] for row in study.rows]


def test_the_seed_shuffles_the_points_and_the_rows_keep_the_sweeps_order():
    first, again, other = (fv.measure("working_set", "model:MI300X", bytes=SIZES, seed=seed) for seed in (0, 0, 1))
    assert column(first, "bytes") == SIZES and (first.rows, first.samples) == (again.rows, again.samples)
    assert sorted(column(first, "order")) == list(range(16)) != column(first, "order") != column(other, "order")
    assert first.samples == other.samples and clock.drift(first.rows) is None


def test_buffers_that_are_held_together_fit():
    sizes = [size for size in (10, 20, 30, 40, 50, 60) for _ in range(5)]
    for seed in range(20):
        order = schedule.shuffled(sizes, seed, room=100)
        taken = [sizes[index] for index in order]
        assert sorted(order) == list(range(30))
        assert max(sum(set(taken[: turn + 1]) & set(taken[turn:])) for turn in range(30)) <= 100


class FakeGpu:
    """Each burst takes 20 ms, and reads the next rate."""

    def __init__(self, rates):
        self.rates, self.seconds, self.rate = iter(rates), 0, None
        self.warm_up = clock.WarmUp(self.burst, lambda: self.seconds)

    def burst(self, _rounds):
        self.seconds += 0.02
        self.rate = next(self.rates)
        return self.rate


@pytest.mark.parametrize("rise", [RAMP, [500] * 10 + [1200] * 10], ids=["smooth", "in steps"])
def test_warming_outlasts_the_rise_and_is_short_when_the_clock_is_still_up(rise):
    gpu = FakeGpu(chain(rise, repeat(2092)))
    assert gpu.warm_up.settle() and gpu.rate == 2092
    warmed = gpu.seconds
    assert gpu.warm_up.settle() and gpu.seconds - warmed == pytest.approx(0.02)


def test_warming_is_bounded_and_does_not_guess():
    gpu = FakeGpu(cycle([1500, 2000]))
    assert [gpu.warm_up.settle() for _ in range(5)] == [False] * 5 and gpu.seconds < 6
    assert FakeGpu(repeat(None)).warm_up.settle() is None


def test_bursts_grow_until_they_keep_the_gpu_busy():
    bursts = []
    clock.WarmUp(lambda rounds: bursts.append(rounds) or 20.0, lambda: sum(bursts) * 2e-7).settle()
    assert 0.01 <= bursts[-1] * 2e-7 < 0.02


@pytest.mark.parametrize("mhz", [[], [None], ["fast", [1]], [0, -5], [2100, 2080, None]])
def test_no_drift_is_invented(mhz):
    assert clock.drift([{"mhz": value} for value in mhz]) is None


def test_the_sentence_gives_the_range():
    rows = [{"mhz": 2000, "settled": True}, {"mhz": 1500, "settled": False}]
    assert "drifted by 25%, between 1,500 and 2,000 MHz, and had not settled for 1 point," in clock.drift(rows).sentence


def test_every_point_has_the_top_clock_although_builds_and_uploads_let_it_fall(plug_in, monkeypatch):
    monkeypatch.setattr(clock, "MOST_SECONDS", 60)
    log = plug_in("gfx90a", ramp=6)
    study = fv.measure("hiding", work=[0, 8], bytes=[4096, 128 << 10], seconds_per_point=60, run_name="warm")
    assert column(study, "mhz") == pytest.approx([1700] * 4, rel=0.02) and clock.drift(study.rows) is None
    assert column(study, "launches") == [[32] * 4] * 4 and all(column(study, "settled"))
    assert (study.run_name, study.device["host"], study.device["number"]) == ("warm", os.uname().nodename, 0)
    calls = Counter(log.read_text().split())
    assert calls["hipModuleLoadData"] == 3  # the two kernels, and the one that warms
    assert calls["hipMalloc"] - calls["hipModuleLaunchKernel"] == 2  # a launch has its own results


@pytest.mark.parametrize("reported_khz", [100_000, 0])
def test_a_drift_is_reported_and_is_no_trend(plug_in, reported_khz):
    plug_in("gfx1100", drift=-0.003, wall_clock_khz=reported_khz)
    study = fv.measure("working_set", bytes=SIZES, seconds_per_point=60)
    rates = column(study, "mhz" if reported_khz else "cycles_per_tick")
    assert np.corrcoef(column(study, "order"), rates)[0, 1] < -0.99 and abs(np.corrcoef(SIZES, rates)[0, 1]) < 0.5
    drift = clock.drift(study.rows)
    assert drift.fraction == pytest.approx(1 - 0.997**60, abs=0.01) and ("MHz" in drift.sentence) == bool(reported_khz)


def test_a_clock_that_never_settles_is_reported(plug_in, monkeypatch):
    monkeypatch.setattr(clock, "MOST_SECONDS", 0.1)
    plug_in("gfx942", wobble=0.2)
    assert "had not settled for 2 points" in clock.drift(fv.measure("working_set", bytes=SIZES[:2]).rows).sentence


def test_noise_between_launches_is_in_the_samples(plug_in):
    plug_in("gfx1201", noise=4, launch_noise=15)
    study = fv.measure("working_set", bytes=4096, seconds_per_point=60)
    (launches,), (samples,) = column(study, "launches"), study.samples
    parts = np.split(samples, list(accumulate(launches))[:-1])
    assert len(launches) > 4 and sum(launches) == len(samples)
    assert np.std([np.mean(part) for part in parts]) > 10 and np.mean([np.std(part) for part in parts]) < 5


def test_a_launch_meets_no_line_that_the_last_one_read(plug_in, monkeypatch):
    plug_in("gfx942")
    monkeypatch.setattr(hip, "_MAX_WARM_HOPS", 100)
    visits, run = [], hip.HipDevice.run

    def spy(device, launch):
        start = launch.chase.offsets.tolist().index(launch.cursors[0])
        visits.extend(range(start, start + launch.warm_hops + 2 * launch.rounds))
        return run(device, launch)

    monkeypatch.setattr(hip.HipDevice, "run", spy)
    fv.measure("hiding", work=[0, 8], bytes=1 << 20)
    assert len(set(visits)) == len(visits) > 0


def stop_when_hung(log, stop):
    threading.Thread(target=lambda: (wait_until_hung(log), stop()), daemon=True).start()


def interrupt():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.mark.parametrize("by_event", [True, False], ids=["cancel", "Ctrl-C"])
def test_stopping_a_hung_gpu_keeps_the_finished_points(plug_in, by_event):
    cancel, told = threading.Event(), []
    log = plug_in("gfx942", hang="hipDeviceSynchronize", after=8)
    stop_when_hung(log, cancel.set if by_event else interrupt)

    def progress(done, total):
        told.append((done, total, "hipModuleLoadData" in log.read_text()))

    study = fv.measure("working_set", bytes=SIZES, seconds_per_point=60, progress=progress, cancel=cancel)
    assert told == [(0, 16, False), (1, 16, True), (2, 16, True)]
    assert column(study, "median") == [137, 137] and not study.complete and study.parameters["bytes"] == SIZES


@pytest.mark.parametrize("call", ["hipGetDeviceCount", "hipMemcpy", "hipDeviceSynchronize"])
def test_stopping_while_the_gpu_opens_uploads_or_warms(plug_in, call):
    cancel = threading.Event()
    stop_when_hung(plug_in("gfx942", hang=call), cancel.set)
    with pytest.raises(Cancelled):
        fv.measure("counters", cancel=cancel)


@pytest.mark.parametrize(
    ("owner", "job", "device"),
    [(hip, "build", "hip:0"), (Machine, "run", "model:MI300X"), (studies, "points", "model:MI300X")],
)
def test_stopping_does_not_wait_for_a_slow_job(plug_in, monkeypatch, owner, job, device):
    plug_in("gfx942")
    cancel, let_go, ended = threading.Event(), threading.Event(), []
    monkeypatch.setattr(owner, job, lambda *_: (cancel.set(), let_go.wait(30), ended.append(job)))
    with pytest.raises(Cancelled):
        fv.measure("counters", device, cancel=cancel)
    assert not ended
    let_go.set()


def test_a_fault_costs_no_finished_point(plug_in):
    plug_in("gfx942", abort="hipDeviceSynchronize", after=4)
    with pytest.raises(fv.FlyvizError, match="Memory access fault") as failure:
        fv.measure("working_set", bytes=SIZES, seconds_per_point=60)
    assert column(failure.value.study, "median") == [137]


@pytest.mark.parametrize(
    "option", [{"cancel": True}, {"progress": 3}, {"seconds_per_point": float("nan")}, {"seed": -1}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(fv.FlyvizError, match=next(iter(option))):
        fv.measure("counters", "model:MI300X", **option)
