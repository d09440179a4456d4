"""What a porting rule may be told, and what every one returns."""

from typing import NamedTuple

from flyviz.bits import Value
from flyviz.findings import Finding


class Context(NamedTuple):
    """What a value's bits cannot say of the code round it. A patch allows for these; a lone value gets a note."""

    may_have_flat: bool = False  # a flat_ access may be pending at the wait
    may_be_atomic_store: bool = False  # the store may be one that a compiler emitted for an atomic one


ALONE = Context()
IN_A_CALL = Context(may_have_flat=True)  # no intrinsic that takes a policy is an atomic store


class Ported(NamedTuple):
    values: list[Value]  # a wait may become several instructions, or none
    findings: list[Finding]  # where they do not mean quite the same
