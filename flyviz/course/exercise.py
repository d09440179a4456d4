"""What an exercise is made of."""

from collections.abc import Callable
from typing import Any, NamedTuple

Judge = Callable[[Any], str | None]
"""Returns what is wrong with an answer, or None. It may refuse one with a FlyvizError instead."""


class Exercise(NamedTuple):
    """Its question is in its lesson's notebook. In the prose, `backticks` mark code."""

    judge: Judge
    hint: str  # where to look, without the answer
    working: str  # how to get there, in paragraphs
    answer: str  # a Python expression, which may use `fv`


def quoted(text: str) -> str:
    """A kernel as an exercise's answer."""
    return f'"""\n{text.strip()}\n"""'
