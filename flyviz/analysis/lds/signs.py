"""Two signs of a race that need no address: a copy that nothing retires, and a read through a copy's own register."""

from collections.abc import Container, Iterator

from flyviz.analysis.lds.clashes import Clash, Meeting
from flyviz.analysis.lds.lifetimes import History, Lifetime
from flyviz.isa.listing import Listing
from flyviz.isa.operands import Operand
from flyviz.isa.registers import Register, mask_of


def clashes_by_sign(listing: Listing, history: History, ever_retired: Container[int]) -> Iterator[Clash]:
    """`ever_retired` has the places of all that some wait retires, on any path."""
    wave = history.track.waves[0]
    for copy, read in history.overlaps:
        if (copy.footprint and read.footprint) or not copy.writes or read.writes or read.access.form.is_copy:
            continue
        is_abandoned = copy.access.place not in ever_retired and history.track.ending == "end"
        if is_abandoned or _reads_by_its_register(listing, copy, read):
            yield Clash(copy, read, Meeting(wave, wave))


def _first_vgpr(operands: tuple[Operand, ...]) -> Register | None:
    return next((operand for operand in operands if isinstance(operand, Register) and operand.bank == "v"), None)


def _reads_by_its_register(listing: Listing, copy: Lifetime, read: Lifetime) -> bool:
    """A copy through M0 names only its source, which says where it lands only if nothing else has filled LDS."""
    code, history = listing.instructions, copy.history
    copying, reading = code[copy.access.place], code[read.access.place]
    address = _first_vgpr(copying.operands)
    if address is None or address != _first_vgpr(reading.operands[1:]):
        return False
    if copying.modifier("offset") != reading.modifier("offset") or read.access.form.pair_unit:
        return False
    if any(code[place].defs & mask_of(address) for place in history.track.path[copy.issued : read.issued]):
        return False
    if copy.access.form.addressing == "register":
        return True
    return next(lifetime for lifetime in history.lifetimes if lifetime.writes) is copy
