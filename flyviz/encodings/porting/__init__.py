"""The values that mean the same on another GPU. Where nothing does, the safe ones, with the reason.

Each encoding is ported by one rule. Waits and cache policies depend on their context too. The others that
`_RULES` does not name are carried over field by field.
"""

from collections.abc import Callable

from flyviz.bits import Value
from flyviz.encodings import cache
from flyviz.encodings.catalogue import read
from flyviz.encodings.counters import WAITS
from flyviz.encodings.porting.buffers import port_descriptor, port_flags, port_format
from flyviz.encodings.porting.cache_policy import port_policy
from flyviz.encodings.porting.fields import port_by_name, port_dpp, port_elf_flags, port_hwreg
from flyviz.encodings.porting.images import port_image, port_sampler
from flyviz.encodings.porting.ported import ALONE, IN_A_CALL, Context, Ported
from flyviz.encodings.porting.waits import port_wait, port_wait_event, wait_values
from flyviz.targets import Target, target

__all__ = ["IN_A_CALL", "Context", "Ported", "translate", "wait_values"]

_Rule = Callable[[Value, Target, Target], Ported]  # a value, the GPU that it is for, and the GPU to port it to
_POLICIES = {encoding.name for encoding in cache.ENCODINGS}
_RULES: dict[str, _Rule] = {
    "s_wait_event": port_wait_event,
    "buffer_rsrc": port_descriptor,
    "buffer_flags": port_flags,
    "buffer_format": port_format,
    "image_rsrc": port_image,
    "sampler": port_sampler,
    "hwreg": port_hwreg,
    "elf_e_flags": port_elf_flags,
    "dpp_ctrl": port_dpp,
    "dpp16": port_dpp,
}


def translate(value: Value, there: Target, context: Context = ALONE) -> Ported:
    """A value that is suspect where it stands is ported as it reads, and stays suspect."""
    here = target(value.arch)
    suspicions = [finding for finding in value.findings if finding.severity != "note"]
    # A wait with a finding is respelled even within its generation, as the limits that it really imposes.
    needs_respelling = value.encoding in WAITS and bool(value.findings)
    if here.generation is there.generation and not needs_respelling:
        return Ported([read(value.encoding, value.bits, there, value.mode)], suspicions)
    if value.encoding in WAITS:
        values, findings = port_wait(value, here, there, context)
    elif value.encoding in _POLICIES:
        values, findings = port_policy(value, here, there, context)
    else:
        values, findings = _RULES.get(value.encoding, port_by_name)(value, here, there)
    return Ported(values, list(dict.fromkeys([*suspicions, *findings])))
