"""For a machine with an AMD GPU: `make test-gpu`."""

import pytest

import flyviz as fv

pytestmark = pytest.mark.hardware


def medians(name, **sweeps):
    study = fv.measure(name, **sweeps)
    assert study.provenance == "measured" and study.complete
    return [row["median"] for row in study.rows]


def test_memory_is_slower_than_the_nearest_cache():
    near, far = medians("working_set", bytes=[4096, 1 << 30])
    assert 20 < near < 300 and 2 * near < far < 5000


def test_a_wait_that_covers_no_load_is_free():
    everything, nothing = medians("wait_depth", loads=8, count=[0, 8])
    assert abs(nothing) < 20 < everything


def test_enough_work_hides_a_load():
    bare, hidden = medians("hiding", work=[0, 1024])
    assert hidden < bare / 4


def test_bank_conflicts_cost():
    spread, one_bank = medians("lds_conflicts", width=4, stride=[4, 256])
    assert one_bank > spread


@pytest.mark.parametrize("name", ["counters", "cache_policy"])
def test_every_operation_takes_time(name):
    assert all(5 < cycles < 20_000 for cycles in medians(name))
