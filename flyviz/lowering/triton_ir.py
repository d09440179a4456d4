"""The locations in the text of TTIR and TTGIR."""

import re
from collections.abc import Iterator

ALIAS = re.compile(r"^(#loc\d*) = (loc\(.*)", re.M)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\s*(?<![\w.@%#])loc\(|[()]')


def locations(line: str) -> Iterator[slice]:
    """Where each `loc(...)` is, with the space before it. They nest, and their strings may hold brackets."""
    start, depth = 0, 0
    for token in _TOKEN.finditer(line):
        if not depth:
            if token[0].endswith("loc("):
                start, depth = token.start(), 1
        elif token[0].endswith("("):
            depth += 1
        elif token[0] == ")":
            depth -= 1
            if not depth:
                yield slice(start, token.end())


def without_locations(line: str) -> str:
    if ALIAS.match(line):
        return ""
    for span in reversed(list(locations(line))):
        line = line[: span.start] + line[span.stop :]
    return line
