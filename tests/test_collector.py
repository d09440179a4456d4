import gc
import weakref

import pytest

import flyviz as fv
from flyviz.collector import collector_paused


class Report:
    def __init__(self):
        self.itself, self.parts = self, [[] for _ in range(200_000)]


def test_old_results_do_not_pile_up():
    results = []
    for _ in range(12):
        with collector_paused():
            report = Report()
        gc.collect(1)  # as happens while it is in use, which makes it old
        results.append(weakref.ref(report))
    assert sum(result() is not None for result in results) <= 3


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_the_collector_is_left_as_the_caller_had_it(switch):
    switch()
    with pytest.raises(fv.FlyvizError):
        fv.explain("", "gfx942")
    is_enabled = gc.isenabled()
    gc.enable()
    assert is_enabled == (switch is gc.enable)
