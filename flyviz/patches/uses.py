"""What porting needs to know of the uses that `scan` finds."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from flyviz.bits import Value
from flyviz.encodings.counters import WAITS
from flyviz.findings import Finding
from flyviz.patches.unified import SourceText
from flyviz.scanners.calls import arguments
from flyviz.scanners.scanning import Scan, Use

_MAKES_A_DESCRIPTOR = re.compile(r"make.buffer.rsrc")


class Constant(NamedTuple):
    """`values` is empty where it is not known. One operation may hold several waits."""

    start: int
    end: int
    encoding: str
    values: tuple[Value, ...]
    is_unknown: bool
    size_faults: tuple[Finding, ...] = ()
    has_stride: bool = False  # or may have; of a descriptor that a call builds
    is_last_word: bool = False  # of a descriptor, and not the flags that an intrinsic builds one from

    @property
    def is_read(self) -> bool:
        """False where the old GPU cannot take it either."""
        return bool(self.values) or self.is_unknown


def _has_stride(call: str) -> bool:
    given = arguments(call, call.find("(") + 1)[0]
    return len(given) < 3 or set(re.findall(r"\b\d\w*", given[-3].text)) != {"0"}


def _constant(uses: Sequence[Use], source: SourceText) -> Constant:
    first = uses[0]
    start = source.offset(first.line, first.column)
    values = tuple(use.value for use in uses if use.value is not None)
    findings = [finding for use in uses for finding in (*use.findings, *use.accepted)]
    is_flags = "buffer_flags" in (first.encoding, *(value.encoding for value in values))
    is_call = bool(_MAKES_A_DESCRIPTOR.search(first.text))
    return Constant(
        start,
        start + len(first.text),
        first.encoding,
        values,
        is_unknown=any(finding.kind == "not-constant" for finding in findings),
        size_faults=tuple(finding for finding in findings if finding.kind == "size-cut"),
        has_stride=is_call and _has_stride(first.text),
        is_last_word=(is_flags and not is_call) or first.reading == "word 3 alone",
    )


def _operation(use: Use) -> object:
    """The waits of one operation are ported together."""
    return (use.line, use.column) if use.encoding in WAITS else id(use)


def constants_in(uses: Scan, source: SourceText) -> list[Constant]:
    return [_constant(list(group), source) for _, group in groupby(uses, _operation)]
