"""Applies the fixes that findings carry."""

from collections.abc import Sequence

from flyviz.bits import Value
from flyviz.encodings.catalogue import read
from flyviz.encodings.porting import Context, translate
from flyviz.findings import Finding, Fix
from flyviz.targets import target

_AS_MEANT = Context(may_have_flat=False, may_be_atomic_store=False)  # a fix respells a number, and ports no code


def fixed(value: Value, fix: Fix) -> list[Value]:
    """What takes the value's place: one value, or several instructions."""
    if fix.written_for:
        return translate(read(value.encoding, fix.bits, fix.written_for), target(value.arch), _AS_MEANT).values
    return [read(value.encoding, fix.bits, value.arch, value.mode)]


def fully_fixed(value: Value, findings: Sequence[Finding]) -> list[Value]:
    """The same once every warning that knows its fix has had it. A note's fix is only an offer."""
    fix = next((finding.fix for finding in findings if finding.fix and finding.severity != "note"), None)
    if fix is None:
        return [value]
    return [done for new in fixed(value, fix) for done in fully_fixed(new, new.findings)]
