"""The workgroup's shape, where the metadata does not fix it: the first that fits how the kernel uses LDS."""

from functools import cache
from typing import NamedTuple

import numpy as np

from flyviz.simulation.abi import MAX_THREADS, Abi, Shape
from flyviz.simulation.footprints import Footprint
from flyviz.simulation.workgroup import Run

USUAL_SIZES = (256, 1024, 512, 128, 64)
_USUAL_WIDTHS = (16, 32, 64, 8)


class Misfit(NamedTuple):
    """Signs of a wrong shape, as counts of instructions. The least is the best."""

    beyond_lds: int  # too many threads, or rows that are too long
    threads_that_collide: int  # in a store, or as waves in a copy
    reads_of_the_unwritten: int  # too few threads


FITS = Misfit(0, 0, 0)


def of_size(size: int, has_rows: bool) -> list[Shape]:
    widths = [width for width in _USUAL_WIDTHS if width < size and size % width == 0] if has_rows else []
    return [(width, size // width, 1) for width in (size, *widths)]


def usual(abi: Abi, has_rows: bool) -> list[Shape]:
    most = abi.most_threads or MAX_THREADS
    sizes = [size for size in USUAL_SIZES if size <= most] or [most]
    return [shape for size in sizes for shape in of_size(size, has_rows)]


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


def misfit(run: Run) -> Misfit:
    accesses = {(access.place, access.form.effect, access.footprint, access.is_sure) for access in run.accesses()}
    written = np.zeros(run.footprints.limit, np.bool_)
    for footprint in {footprint for _, effect, footprint, _ in accesses if effect != "read"}:
        written[footprint.bytes().addresses if footprint else slice(None)] = True
    collides, is_written = cache(_collides), cache(lambda footprint: written[footprint.bytes().addresses].all())
    sure = [(place, effect, footprint) for place, effect, footprint, is_sure in accesses if footprint and is_sure]
    colliding = {place for place, effect, footprint in sure if effect == "write" and collides(footprint)}
    unwritten = {place for place, effect, footprint in sure if effect == "read" and not is_written(footprint)}
    return Misfit(len(beyond_lds(run)), len(colliding | _twin_copies(run)), len(unwritten))
