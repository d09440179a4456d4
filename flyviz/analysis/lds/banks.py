"""Bank conflicts: the lanes of a group that want different words of one bank are served in turn."""

from functools import cache

import numpy as np

from flyviz.analysis.lds.results import BankUse
from flyviz.generations import Banking, Lds
from flyviz.isa.lds import LdsForm
from flyviz.simulation.footprints import Addresses, Footprint, Numbers

BANK_BYTES = 4
_IDLE = -1


def banking_of(lds: Lds | None, form: LdsForm) -> Banking | None:
    """A tensor copy has no lanes, and the lane groups of a 16-byte transposing read are not published."""
    if lds is None or form.addressing in ("tensor", "m0") or (form.is_transposed and form.width != 8):
        return None
    return (lds.reads if form.effect == "read" else lds.writes).get(max(form.width, BANK_BYTES))


@cache
def _groups(banking: Banking, wave_size: int) -> Numbers:
    """The lanes, by group."""
    together = [0]
    for difference in banking.group:
        if difference < wave_size:
            together += [lane ^ difference for lane in together]
    return np.array(sorted({tuple(sorted(lane ^ other for other in together)) for lane in range(wave_size)}))


def _words(addresses: Addresses, misalignment: int, width: int, limit: int) -> Numbers:
    """By wave, lane and word of the access, up to a rotation of the banks."""
    starts = addresses.lanes + misalignment
    words = (starts // BANK_BYTES + limit)[:, :, None] + np.arange(-(-width // BANK_BYTES))
    is_served = addresses.active & (np.abs(starts) < limit)
    return np.where(is_served[:, :, None], words, _IDLE)


def _worst(words: Numbers, banks: int, broadcasts: bool) -> tuple[int, int]:
    """The most turns that a bank takes, and in which row. Lanes that want one word share a turn, unless atomic."""
    ordered = np.sort(words, axis=1)
    takes_a_turn = ordered != _IDLE
    if broadcasts:
        takes_a_turn[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    cells = np.arange(len(words))[:, None] * banks + ordered % banks
    turns = np.bincount(cells[takes_a_turn], minlength=1)
    return max(int(turns.max()), 1), int(turns.argmax()) // banks


class Banks:
    """Moving all the lanes by whole words changes no conflict, so reads that differ in their offsets are done once."""

    def __init__(self, lds: Lds | None) -> None:
        self._lds = lds
        self._worst: dict[tuple[object, ...], tuple[int, int]] = {}

    def _worst_row(self, footprint: Footprint, form: LdsForm, banking: Banking) -> tuple[int, int]:
        addresses, misalignment = footprint.addresses, footprint.offsets[0] % BANK_BYTES
        key = addresses, misalignment, form.width, form.effect
        if key not in self._worst:
            groups = _groups(banking, addresses.lanes.shape[1])
            words = _words(addresses, misalignment, form.width, footprint.limit)[:, groups]
            rows = words.reshape(len(addresses.waves) * len(groups), -1)
            self._worst[key] = _worst(rows, banking.banks, broadcasts=form.effect != "atomic")
        return self._worst[key]

    def ways(self, footprint: Footprint, form: LdsForm) -> int | None:
        banking = banking_of(self._lds, form)
        return banking and self._worst_row(footprint, form, banking)[0]

    def use(self, footprint: Footprint, form: LdsForm) -> BankUse:
        banking, addresses = banking_of(self._lds, form), footprint.addresses
        assert banking
        ways, row = self._worst_row(footprint, form, banking)
        groups = _groups(banking, addresses.lanes.shape[1])
        wave, lanes = row // len(groups), groups[row % len(groups)]
        starts = (addresses.lanes[wave, lanes] + footprint.offsets[0]).tolist()
        words = (
            tuple(range(start // BANK_BYTES, -(-(start + form.width) // BANK_BYTES)))
            if is_active and 0 <= start < footprint.limit
            else ()
            for start, is_active in zip(starts, addresses.active[wave, lanes].tolist(), strict=True)
        )
        broadcasts = form.effect != "atomic"
        return BankUse(ways, banking.banks, addresses.waves[wave], tuple(lanes.tolist()), tuple(words), broadcasts)
