"""What every porting rule returns."""

from typing import NamedTuple

from flyviz.bits import Value
from flyviz.findings import Finding


class Ported(NamedTuple):
    values: list[Value]  # a wait may become several instructions, or none
    findings: list[Finding]  # where they do not mean quite the same
