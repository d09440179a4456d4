"""The workgroup's shape, where the metadata does not fix it: the first that fits how the kernel uses LDS."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from flyviz.simulation.abi import MAX_THREADS, Abi, Shape, ShapeSource
from flyviz.simulation.footprints import Footprint
from flyviz.simulation.launch import FIRST_SAMPLES, Samples
from flyviz.simulation.workgroup import Run

_USUAL_SIZES = (256, 1024, 512, 128, 64)
_USUAL_WIDTHS = (16, 32, 64, 8)
_USUAL_FACES = ((8, 8), (16, 4), (32, 4), (16, 16), (4, 4))


class Misfit(NamedTuple):
    """Signs of a wrong shape, as counts of instructions. The least is the best."""

    beyond_lds: int  # too many threads, or rows that are too long
    threads_that_collide: int  # in a store, or as waves in a copy
    reads_of_the_unwritten: int  # too few threads


_FITS = Misfit(0, 0, 0)


def _of_size(size: int, axes: int) -> list[Shape]:
    faces = [(size, 1)]
    if axes > 1:
        faces += ((width, size // width) for width in _USUAL_WIDTHS if width < size and size % width == 0)
    if axes > 2:
        faces += (face for face in _USUAL_FACES if prod(face) < size and size % prod(face) == 0)
    return [(width, height, size // (width * height)) for width, height in faces]


def _usual(abi: Abi, axes: int) -> list[Shape]:
    """The last resort is a thread for each word of LDS."""
    most = abi.most_threads or MAX_THREADS
    sizes = [size for size in dict.fromkeys((*_USUAL_SIZES, (abi.fixed_lds or 0) // 4)) if 0 < size <= most] or [most]
    return [shape for size in sizes for shape in _of_size(size, axes)]


def _collides(footprint: Footprint) -> bool:
    starts = footprint.addresses.starts
    inside = starts[(starts >= 0) & (starts < footprint.limit)]
    return len(np.unique(inside)) < len(inside)


def beyond_lds(run: Run) -> set[int]:
    """The places of the accesses that overrun it."""
    size = run.launch.abi.fixed_lds or run.footprints.limit
    sure = (access for access in run.accesses() if access.is_sure)
    return {access.place for access in sure if access.footprint and access.footprint.high > size}


def _twin_copies(run: Run) -> set[int]:
    """The places at which a wave copies to the very addresses that another wave does, there or elsewhere."""
    copies = {(access.place, access.footprint) for access in run.accesses() if access.form.is_copy and access.writes}
    copier: dict[tuple[object, ...], int] = {}
    places = set()
    for place, footprint in copies:
        if footprint is None:
            continue
        addresses = footprint.addresses
        for wave, lanes, active in zip(addresses.waves, addresses.lanes, addresses.active, strict=True):
            if active.any() and copier.setdefault((lanes[active].tobytes(), footprint.offsets), wave) != wave:
                places.add(place)
    return places


def _misfit(run: Run) -> Misfit:
    accesses = {(access.place, access.form.effect, access.footprint, access.is_sure) for access in run.accesses()}
    written = np.zeros(run.footprints.limit, np.bool_)
    for footprint in {footprint for _, effect, footprint, _ in accesses if effect != "read"}:
        written[footprint.bytes().addresses if footprint else slice(None)] = True
    collides, is_written = cache(_collides), cache(lambda footprint: written[footprint.bytes().addresses].all())
    sure = [(place, effect, footprint) for place, effect, footprint, is_sure in accesses if footprint and is_sure]
    colliding = {place for place, effect, footprint in sure if effect == "write" and collides(footprint)}
    unwritten = {place for place, effect, footprint in sure if effect == "read" and not is_written(footprint)}
    return Misfit(len(beyond_lds(run)), len(colliding | _twin_copies(run)), len(unwritten))


class Fitter:
    def __init__(self, abi: Abi, wave_size: int, trial: Callable[[Shape, Samples], Run]) -> None:
        self._abi, self._wave_size, self._trial = abi, wave_size, trial

    def choose(self) -> tuple[Shape, ShapeSource]:
        abi, limit = self._abi, self._abi.authors_limit
        if abi.required_threads:
            return abi.required_threads, "metadata"
        if not (abi.is_declared or abi.most_threads):
            return (self._wave_size, 1, 1), "fragment"
        if limit and not beyond_lds(run := self._best_fit(_of_size(limit, self._axes))):
            return run.launch.threads, "metadata" if run.launch.threads == (limit, 1, 1) else "fitted"
        run = self._best_fit(_usual(abi, self._axes))
        return run.launch.threads, "guessed" if beyond_lds(run) else "fitted"

    @cached_property
    def _axes(self) -> int:
        """The last whose id bears on LDS. Many kernels ask for y and z and never use them."""

        def footprints(first_ids: tuple[int, int]) -> list[Footprint | None]:
            row = self._abi.authors_limit or _USUAL_SIZES[0], 1, 1
            run = self._trial(row, FIRST_SAMPLES._replace(first_ids=first_ids))
            return [access.footprint for access in run.accesses()]

        if self._abi.axes == 1 or footprints((1, 1)) == footprints((0, 0)):
            return 1
        return 2 if self._abi.axes == 2 or footprints((0, 1)) == footprints((0, 0)) else 3

    def _best_fit(self, candidates: Sequence[Shape]) -> Run:
        misfits = {}
        for shape in candidates:
            run = self._trial(shape, FIRST_SAMPLES)
            if len(candidates) == 1 or (misfit := _misfit(run)) == _FITS:
                return run
            misfits[run] = misfit
        return min(misfits, key=misfits.__getitem__)

    def rivals(self, like: Run, run_as: Callable[[Shape], Run]) -> Iterator[Run]:
        """The same run in each other shape of several waves that fits as well."""
        threads, least = like.launch.threads, _misfit(like)
        has_its_limit = self._abi.authors_limit == prod(threads)
        shapes = _of_size(prod(threads), self._axes) if has_its_limit else _usual(self._abi, self._axes)
        for shape in shapes:
            if shape != threads and prod(shape) > self._wave_size:
                run = run_as(shape)
                if _misfit(run) <= least and run.visits.keys() >= like.visits.keys():
                    yield run
