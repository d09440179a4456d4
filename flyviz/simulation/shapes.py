"""The workgroup's shape, where the metadata does not fix it: the first that fits how the kernel uses LDS."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from flyviz.simulation.abi import MAX_THREADS, Abi, Shape
from flyviz.simulation.footprints import Footprint
from flyviz.simulation.workgroup import Run

_USUAL_SIZES = (256, 1024, 512, 128, 64)
_USUAL_WIDTHS = (16, 32, 64, 8)


class Misfit(NamedTuple):
    """Signs of a wrong shape, as counts of instructions. The least is the best."""

    beyond_lds: int  # too many threads, or rows that are too long
    threads_that_collide: int  # in one store
    reads_of_the_unwritten: int  # too few threads


FITS = Misfit(0, 0, 0)


def candidates(abi: Abi) -> Iterator[Shape]:
    """A limit below the hardware's was set by the author, who most likely launches just that many."""
    most = abi.most_threads or MAX_THREADS
    sizes = [size for size in _USUAL_SIZES if size <= most]
    for size in dict.fromkeys([most, *sizes] if most < MAX_THREADS else sizes):
        widths = [width for width in _USUAL_WIDTHS if width < size and size % width == 0] if abi.axes > 1 else []
        yield from ((width, size // width, 1) for width in (size, *widths))


def is_the_authors_choice(abi: Abi, shape: Shape) -> bool:
    return abi.axes == 1 and prod(shape) == abi.most_threads != MAX_THREADS


def _collides(footprint: Footprint) -> bool:
    starts = footprint.addresses.starts
    inside = starts[(starts >= 0) & (starts < footprint.limit)]
    return len(np.unique(inside)) < len(inside)


def beyond_lds(run: Run) -> set[int]:
    """The places of accesses that overrun it. An address that no LDS has is a way to mask a lane, and does not count."""
    size = run.launch.abi.fixed_lds
    accesses = (access for track in run.tracks for access in track.accesses.values()) if size else ()
    return {
        access.place
        for access in accesses
        if size and access.is_sure and access.footprint and size < access.footprint.high <= 16 * run.footprints.limit
    }


def misfit(run: Run) -> Misfit:
    accesses = {
        (access.place, access.form.effect, access.footprint, access.is_sure)
        for track in run.tracks
        for access in track.accesses.values()
    }
    written = np.zeros(run.footprints.limit, np.bool_)
    for footprint in {footprint for _, effect, footprint, _ in accesses if effect != "read"}:
        written[footprint.bytes().addresses if footprint else slice(None)] = True
    colliding, unwritten = set(), set()
    for place, effect, footprint, is_sure in accesses:
        if footprint is None or not is_sure:
            continue
        if effect == "write" and _collides(footprint):
            colliding.add(place)
        if effect == "read" and not written[footprint.bytes().addresses].all():
            unwritten.add(place)
    return Misfit(len(beyond_lds(run)), len(colliding), len(unwritten))
