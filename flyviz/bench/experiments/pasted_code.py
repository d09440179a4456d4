"""The statements that someone meant by a pasted sequence. Where the text could mean two things, it is refused.

An assembler takes all after `;` for a comment, so a sequence that has lost its line breaks still assembles, and is
shorter than it looks.
"""

import re
from collections.abc import Iterator
from itertools import zip_longest

from flyviz.findings import FlyvizError
from flyviz.isa.opcodes import is_mnemonic
from flyviz.isa.statements import Statement, statement, without_comments
from flyviz.syntax.text import plain

_MNEMONIC = r"(?<![\w.])(?:s|v|ds|global|buffer|tbuffer|scratch|image|tensor|cluster|flat(?!_scratch))_\w+"
# In `|v1|` and `1 | 2`, no mnemonic follows a bar.
_SEPARATING_BAR = re.compile(rf"(?<![ \t])[ \t]*+\|[ \t]*+(?={_MNEMONIC})", re.I)
_BAR_BEFORE_NO_INSTRUCTION = re.compile(r" \|(?= \s*+(?:[;#|]|/[/*]))")  # a comment's line, or an empty one
_OPERAND = r"[-|]*(?:[vsa](?:\d+|\[[\d: ]*\])|\d\w*|\w+\([^()]*\)|(?:vcc|exec)(?:_lo|_hi)?|m0|off|null)(?!\w)"
_OPERAND_OR_MODIFIER = rf"{_OPERAND}|\w+:\S+|(?:sc[01]|n[tv]|[gsd]lc|lds|offen|idxen)\b"
# A comment that opens as an instruction does, or that ends in a whole one. Prose about an instruction does neither.
_OPENING_INSTRUCTION = re.compile(rf"({_MNEMONIC})(?:$|\s+{_OPERAND})", re.I)
_CLOSING_INSTRUCTION = re.compile(rf"({_MNEMONIC})(?:[\s,&|]++(?>{_OPERAND_OR_MODIFIER}))++\|?$", re.I)
_COMMENT_MARK = re.compile(r"[;#]|//|/\*|\*/")
_CSV_CELL = re.compile(r'\s*"(?P<cell>(?:[^"]|"")*+)"\s*')


def one_to_a_line(text: str) -> str:
    """Undoes the ways in which a CSV cell, a JSON string and a command line hold several lines."""
    if quoted := _CSV_CELL.fullmatch(text):
        text = quoted["cell"].replace('""', '"')
    text = text.removeprefix("'")  # a CSV cell's guard against being taken for a formula
    if len(text.strip().splitlines()) == 1:
        text = re.sub(r"(?:\\r)?\\n", "\n", text).replace("\\t", " ")
        text = _SEPARATING_BAR.sub("\n", _BAR_BEFORE_NO_INSTRUCTION.sub("\n", text))
    return "\n".join(text.splitlines())


def _instruction_in(comment: str) -> str:
    """'' where the comment holds none."""
    for piece in _COMMENT_MARK.split(comment):
        words = piece.strip(" \t`~$")
        opening, closing = _OPENING_INSTRUCTION.match(words), _CLOSING_INSTRUCTION.search(words)
        if opening and closing:  # even if its mnemonic is misspelt
            return words
        for match in filter(None, (opening, closing)):
            if is_mnemonic(match[1].lower()):
                return words[match.start() :]
    return ""


def _check_nothing_is_hidden(number: int, typed: str, unwrapped: str, written: Statement) -> None:
    """A line that is all comment may hold an instruction, since that is how one is left out, but not a list of them."""
    is_suspect = written.mnemonic or _SEPARATING_BAR.search(unwrapped)
    if is_suspect and (hidden := _instruction_in(unwrapped[written.end :])):
        raise FlyvizError(
            f"Line {number} has `{hidden[:80]}` in its comment, where it would not be timed. "
            "Give it a line of its own; to leave it out, start that line with `;`.",
            number,
        )
    if not unwrapped.strip() and (hidden := _instruction_in(typed)):
        raise FlyvizError(
            f"Line {number} has `{hidden[:80]}` after a prompt or a fence. Give it a line of its own.", number
        )


def _check_comments_close(text: str) -> None:
    if not without_comments(f"{text}\nend").endswith("end"):
        raise FlyvizError("A comment in the sequence is never closed, so the lines after it would not be timed.")


def statements(code: str) -> Iterator[tuple[int, Statement]]:
    """Each with its line's number."""
    plain(code)  # which refuses what is not text
    typed = one_to_a_line(code)
    unwrapped = plain(typed)
    _check_comments_close(unwrapped)
    versions = (text.split("\n") for text in (typed, unwrapped, without_comments(unwrapped)))
    for number, (typed_line, unwrapped_line, bare_line) in enumerate(zip_longest(*versions, fillvalue=""), 1):
        _check_nothing_is_hidden(number, typed_line, unwrapped_line, statement(bare_line))
        for written in map(statement, _SEPARATING_BAR.split(bare_line)):
            if written.mnemonic or written.labels or written.operands:
                yield number, written
