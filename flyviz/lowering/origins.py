"""The place in the user's own code that a compiler's location stands for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

SNIPPET = "snippet"
"""The file name under which every compiler knows the user's text."""

_LIBRARY = re.compile(
    r"/(?:site|dist)-packages/|^/usr/(?:local/)?(?:include|lib)|^/opt/rocm|/lib/clang/|/include/c\+\+/|/sysroot/usr/"
    r"|/flyviz/lowering/|^<|^flydsl$|^flyviz$"
)


class Origin(NamedTuple):
    line: int
    file: str = ""  # of a module or a header that the text brings in; '' for the text itself

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file else f"line {self.line}"


def origin_of(frames: Iterable[tuple[str, int | str]]) -> Origin | None:
    """`frames` has files and lines, from an inlined callee outwards. The text itself comes before other files."""
    origins = [
        Origin(int(line), "" if file.rpartition("/")[2] == SNIPPET else file) for file, line in frames if int(line)
    ]
    own = (origin for origin in origins if not _LIBRARY.search(origin.file))
    return min(own, key=lambda origin: bool(origin.file), default=None)


def own_line(origin: Origin | None) -> int | None:
    """In the text itself."""
    return origin.line if origin and not origin.file else None
