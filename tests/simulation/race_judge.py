"""Gives the hostile orders a real kernel: each wave's path and addresses, as flyviz recorded them."""

import math
from collections.abc import Container
from functools import lru_cache

import numpy as np
from simulation.hostile_orders import Meaning, Step, find_race, meaning

_EVERY_WAVE = range(32)


@lru_cache(maxsize=4096)
def _bytes_by_wave(footprint) -> dict[int, np.ndarray]:
    addresses, owners = footprint.bytes()
    return {wave: addresses[owners == wave] for wave in footprint.addresses.waves if wave in owners}


def _step(line: int, access, wave: int, doubtful_waves: Container[int]) -> Step:
    if access is None:
        return Step(line)
    if access.footprint is None or not (access.is_sure or wave in doubtful_waves):
        return Step(line, is_unknown=True)
    return Step(line, _bytes_by_wave(access.footprint).get(wave))


def _paths(run, line_at, lines: list[str], doubtful_waves: Container[int]) -> list[list[Step]]:
    """Each wave's path and addresses: all that is taken from flyviz's run. Arithmetic is left out.

    Where loaded data decides which lanes take part in an access, all of `doubtful_waves` do, and no others.
    """
    matters = [meaning(lines[line - 1]) != Meaning() for line in line_at]
    paths = {}
    for track in run.tracks:
        executed = [
            (line_at[place], track.accesses.get(time)) for time, place in enumerate(track.path) if matters[place]
        ]
        for wave in track.waves:
            paths[wave] = [_step(line, access, wave, doubtful_waves) for line, access in executed]
    return [paths[wave] for wave in sorted(paths)]


def _runs_of(sampler, enough_trips: float) -> list:
    """The second opinions have other arguments, and so may go where flyviz's own choice of samples does not."""

    def route(run) -> dict[int, float]:
        return {place: min(visits, enough_trips) for place, visits in run.visits.items()}

    runs = list(sampler.runs)
    for other in sampler.second_opinions(runs[0]):
        if route(other) not in map(route, runs):
            runs.append(other)
    return runs


def _has_doubtful_lanes(run) -> bool:
    return any(not access.is_sure for track in run.tracks for access in track.accesses.values())


class Judge:
    """Judges a kernel and its mutants on the unchanged kernel's paths, which no wait or barrier can alter."""

    def __init__(self, report, lines: list[str], enough_trips: float = math.inf) -> None:
        """Runs that differ only beyond `enough_trips` of a loop count as one, which saves time."""
        samplers = [workgroup.usage.sampler for workgroup in report.workgroups]
        runs = [run for sampler in samplers for run in _runs_of(sampler, enough_trips)]
        line_at = report.program.listing.lines
        self.runs = [_paths(run, line_at, lines, _EVERY_WAVE) for run in runs]
        # A wave's own store hides the others' through the same instruction, so let one wave store alone as well.
        self._variants = [_paths(run, line_at, lines, [1]) for run in runs if _has_doubtful_lanes(run)]
        if self.race_in(lines):  # loaded data may well keep those lanes apart
            self.runs, self._variants = [_paths(run, line_at, lines, []) for run in runs], []

    def race_in(self, lines: list[str]) -> str | None:
        races = (find_race(paths, lines) for paths in (*self.runs, *self._variants))
        return next(filter(None, races), None)
