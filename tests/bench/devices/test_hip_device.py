"""The whole measuring path, through real hip-python and real code objects, on a stand-in runtime."""

import sys
from collections import Counter

import pytest
from oracles import SEVEN, flyviz, run

import flyviz as fv
from flyviz.bench.devices import hip
from flyviz.bench.experiments import studies

# A stride of 128 bytes puts the lanes on one bank of 32, or two of 64. CDNA2 and CDNA3 serve a wave in two halves.
EXTRA_PASSES = {"gfx90a": 62, "gfx942": 62, "gfx1250": 15}
SIZES = [4096, 16384, 65536]


def medians(study):
    return [row["median"] for row in study.rows]


def balanced(log):
    calls = Counter(log.read_text().split())
    return calls["hipMalloc"] == calls["hipFree"] and calls["hipModuleLoadData"] == calls["hipModuleUnload"] > 0


@pytest.mark.parametrize("arch", SEVEN)
def test_planted_latencies_come_back(arch, plug_in):
    log = plug_in(arch)
    study = fv.measure("working_set", bytes=SIZES)
    assert medians(study) == pytest.approx([137, 311, 977], rel=0.02)
    assert study.rows[2]["ns"] == pytest.approx(977 / 1.7, rel=0.02) and study.device["arch"] == arch
    expected = {
        "vector load": 137,
        "store": 419,
        "scalar load": 73,
        "LDS": 61,
        "copy to LDS": 170,
        "async copy": 170,
        "tensor copy": 511,
    }
    for row in fv.measure("counters").rows:
        assert row["median"] == pytest.approx(expected[row["operation"]], rel=0.02)
    # The third of four loads returns two gaps after the first, and all four took an issue slot.
    assert medians(fv.measure("wait_depth", loads=4, count=[1, 4], bytes=4096)) == pytest.approx(
        [137 + 40 - 8, 0], rel=0.02
    )
    assert medians(fv.measure("hiding", work=[20, 100], bytes=4096)) == pytest.approx([137 - 42, 0], rel=0.02)
    assert medians(fv.measure("lds_conflicts", width=4, stride=128)) == pytest.approx(
        [61 + 3 * EXTRA_PASSES.get(arch, 31)], rel=0.02
    )
    assert set(medians(fv.measure("cache_policy"))) == {137, 311}
    assert balanced(log)


@pytest.mark.parametrize("arch", SEVEN)
def test_the_proof_fails_without_the_timed_wait(arch, plug_in, monkeypatch):
    plug_in(arch)
    monkeypatch.setattr(studies, "wait_for", lambda *_: [])
    assert medians(fv.measure("working_set", bytes=4096))[0] < 10


@pytest.mark.parametrize("order", [(1, 0, 2, 3), (0, 1, 3, 2)])
@pytest.mark.parametrize("arch", SEVEN)
def test_the_proof_fails_with_a_misplaced_argument(arch, order, plug_in, monkeypatch):
    plug_in(arch)
    right = hip.argument_places
    monkeypatch.setattr(hip, "argument_places", lambda isa: [right(isa)[n] for n in order])
    with pytest.raises(fv.FlyvizError, match=r"did not end where it should|hipErrorIllegalAddress"):
        fv.measure("working_set", bytes=4096)


@pytest.mark.parametrize("call", ["hipModuleGetFunction", "hipMemcpy", "hipModuleLaunchKernel", "hipDeviceSynchronize"])
def test_every_status_is_checked_and_everything_freed(call, plug_in):
    log = plug_in("gfx942", fail=call)
    with pytest.raises(fv.FlyvizError, match=f"{call} failed with hipErrorOutOfMemory"):
        fv.measure("working_set", bytes=4096)
    assert balanced(log)


def test_a_gpu_fault_is_only_an_error(plug_in):
    plug_in("gfx942", abort="hipDeviceSynchronize")
    with pytest.raises(fv.FlyvizError, match="Memory access fault"):
        fv.measure("working_set", bytes=4096)


def test_choosing_among_gpus(plug_in, tmp_path):
    plug_in("gfx908", "gfx1100", wall_clock_khz=0)
    study = fv.measure("working_set", "hip:1", bytes=4096)
    assert study.device["arch"] == "gfx1100" and study.rows[0]["ns"] is None
    for device, words in (("hip:0", "no kernels for gfx908"), ("hip:2", "no GPU 2")):
        with pytest.raises(fv.NoDeviceError, match=words):
            fv.measure("working_set", device)
    assert "hip:0 Stand-in (gfx908:xnack-) is unsupported" in flyviz("doctor", cwd=tmp_path).stdout


def test_sizes_respect_free_memory(plug_in):
    plug_in("gfx942", free=16384)
    assert [row["bytes"] for row in fv.measure("working_set").rows] == [4096, 6144, 8192]
    with pytest.raises(fv.FlyvizError, match="free memory"):
        fv.measure("working_set", bytes=SIZES)


def test_no_gpu_and_no_library(plug_in, monkeypatch, tmp_path):
    plug_in()
    with pytest.raises(fv.NoDeviceError, match=r'HIP finds no GPU.*device="model:MI300X"'):
        fv.measure("working_set")
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    assert fv.best_device() == "model:MI300X" and "libamdhip64.so, did not load" in flyviz("doctor").stdout


def test_a_large_buffer_gets_more_samples_from_each_slow_launch(plug_in):
    plug_in("gfx942")
    study = fv.measure("working_set", bytes=[4096, 2 << 20], seconds_per_point=0)
    assert [row["launches"] for row in study.rows] == [[32, 32], [64, 64]]
    assert medians(study) == pytest.approx([137, 977], rel=0.02)


# The ISA manuals give SHADER_CYCLES 20 bits. Elsewhere the kernel keeps the timer's low word.
@pytest.mark.parametrize(
    ("arch", "bits"), [("gfx942", 32), ("gfx1030", 20), ("gfx1100", 20), ("gfx1201", 32), ("gfx1250", 32)]
)
def test_no_sample_is_spoilt_by_the_timers_wrap(arch, bits, plug_in):
    latency = (1 << bits) // 10
    plug_in(arch, planted={"L1": latency})
    study = fv.measure("working_set", bytes=4096)
    assert set(study.samples[0]) == {latency} and study.rows[0]["mhz"] == 1700


def test_a_time_that_the_timer_cannot_hold_is_refused(plug_in):
    plug_in("gfx1100", planted={"L1": (1 << 20) + 137})
    with pytest.raises(fv.FlyvizError, match="wraps after 1,048,576 cycles"):
        fv.measure("working_set", bytes=4096)


def test_a_gpu_is_described_where_a_package_has_no_version(plug_in, tmp_path):
    plug_in("gfx942")
    (tmp_path / "flydsl_less.py").write_text(
        "import importlib.metadata as metadata\n"
        "real = metadata.version\n"
        "metadata.version = lambda name: real(name.replace('flydsl', 'no-such-package'))\n"
        "from flyviz.bench.devices.hip_worker import describe\n"
        "print(describe()[0]['versions']['flydsl'])\n"
    )
    assert run(sys.executable, tmp_path / "flydsl_less.py").stdout.strip() == "unknown"
