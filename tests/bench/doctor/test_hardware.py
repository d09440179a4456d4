"""For a machine with an AMD GPU: `make test-gpu`."""

import pytest

import flyviz as fv
from flyviz.bench.doctor.sanity import SANITY_CHECKS, run_check

pytestmark = pytest.mark.hardware


@pytest.mark.parametrize("check", SANITY_CHECKS, ids=lambda check: check.claim)
def test_sanity(check):
    outcome = run_check(check)
    assert outcome.study.provenance == "measured"
    assert outcome.passed, outcome.detail


def test_a_gigabyte_reaches_memory():
    """Too slow for `flyviz doctor`."""
    near, far = (row["median"] for row in fv.measure("working_set", bytes=[4096, 1 << 30]).rows)
    assert 2 * near < far < 5000
