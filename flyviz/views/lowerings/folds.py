"""Which lines of a stage are plumbing, so that its pane can open on those that came from the user's code."""

import re
from collections.abc import Container, Iterator
from itertools import groupby
from typing import NamedTuple

from flyviz.findings import counted
from flyviz.lowering.panes import Pane

_PLUMBING = {
    "mlir": re.compile(
        r"\s*(?:gpu\.)?module\b|\}?$|.*llvm\.(?:(?:insert|extract)value|mlir\.(?:poison|undef|constant\(\d+ : index))"
    ),
    "llvm": re.compile(r"$|; (?:Module|Function)|source_f|target |attributes |declare |!|.*(?:insert|extract)value "),
    "asm": re.compile(r"(?![ \t]*[a-z]\w*_|\t+exp|[\w$]+:$|\.L(?!func|tmp)\w+:)"),
}
_SIGNATURE = re.compile(r'(?:define |\s*\w+\.func )[^@]*(@[\w$.]+|@"[^"]*")')
_SET_UP = re.compile(r"\s*(?:%\S+ = )?(?:arith\.constant|llvm\.mlir\.|alloca )")  # globals, and what was hoisted
_SHORT_LINE = 40  # takes no more room than a fold would


class Run(NamedTuple):
    lines: range  # counted from 1
    fold: str = ""  # what stands for them while they are folded away


def is_plumbing(line: str, language: str) -> bool:
    return bool(_PLUMBING[language].match(line))


def _hidden(pane: Pane, language: str) -> Iterator[bool]:
    is_ir, has_origins = language != "asm", any(pane.origins)
    is_before_code = is_ir
    for line, origin in pane.lines():
        if is_ir and _SIGNATURE.match(line):
            is_before_code = True
            yield True
        elif is_plumbing(line, language) or (is_before_code and (_SET_UP.match(line) or (has_origins and not origin))):
            yield True
        else:
            is_before_code = False
            yield False


def _summary(lines: list[str]) -> str:
    names = [signature[1] for line in lines if (signature := _SIGNATURE.match(line))]
    size = counted(len(lines), "lines")
    return f"{names[-1]}: {size} of set-up" if names else size


def runs(pane: Pane, language: str, wanted: Container[int]) -> Iterator[Run]:
    """The `wanted` lines are never folded."""
    lines = pane.text.split("\n")
    hidden = [is_hidden and number not in wanted for number, is_hidden in enumerate(_hidden(pane, language), 1)]
    for place in range(len(lines)):
        is_alone = not any(hidden[max(place - 1, 0) : place]) and not any(hidden[place + 1 : place + 2])
        if is_alone and len(lines[place]) < _SHORT_LINE:
            hidden[place] = False
    start = 0
    for is_hidden, run in groupby(hidden):
        end = start + len(list(run))
        yield Run(range(start + 1, end + 1), _summary(lines[start:end]) if is_hidden else "")
        start = end
