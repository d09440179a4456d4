"""`check`, `hint` and `solution`, for the course's exercises."""

from dataclasses import dataclass
from typing import Any

from flyviz.course.exercise import Exercise
from flyviz.course.lessons import exercises
from flyviz.findings import FlyvizError, unknown_name
from flyviz.syntax import languages
from flyviz.views import code, look


def python_html(source: str) -> str:
    """A kernel between triple quotes is coloured in its own language."""
    parts = []
    for number, part in enumerate(source.split('"""')):
        language = languages.recognise(part) if number % 2 else "flydsl"
        parts.append(code.painted(part, "asm" if language == "dump" else language))
    return '<pre class="fv-painted">{}</pre>'.format('"""'.join(parts))


def _boxed(colour: str, html: str) -> str:
    return f'<div class="fv-finding" style="--c:{colour}"><div>{html}</div></div>'


@dataclass(frozen=True)
class Verdict:
    right: bool
    words: str

    def __bool__(self) -> bool:
        return self.right

    def __repr__(self) -> str:
        return self.words

    def _repr_html_(self) -> str:
        return look.standalone(_boxed(look.GREEN if self else look.ORANGE, look.prose(self.words)))


@dataclass(frozen=True)
class Advice:
    """A hint, or a worked solution with its answer as Python."""

    words: str
    answer: str = ""

    def __repr__(self) -> str:
        return f"{self.words}\n\n{self.answer}".strip()

    def html(self) -> str:
        parts = [f"<p>{look.prose(paragraph)}</p>" for paragraph in self.words.split("\n\n")]
        if self.answer:
            parts.append(python_html(self.answer))
        return _boxed(look.BLUE, "".join(parts))

    def _repr_html_(self) -> str:
        return look.standalone(self.html())


def _exercise(name: str) -> Exercise:
    if not isinstance(name, str) or name not in exercises():
        raise unknown_name("exercise", str(name), exercises())
    return exercises()[name]


def check(exercise: str, answer: Any) -> Verdict:
    """Checks an answer to one of the course's exercises."""
    judge = _exercise(exercise).judge
    if answer is ...:
        return Verdict(False, f'Put your answer in place of the three dots. For help, run `fv.hint("{exercise}")`.')
    try:
        fault = judge(answer)
    except FlyvizError as error:
        fault = str(error)
    if fault:
        return Verdict(False, f"Not yet. {fault}")
    return Verdict(True, "Right.")


def hint(exercise: str) -> Advice:
    """Says where to look, without giving the answer."""
    return Advice(f'{_exercise(exercise).hint}\n\nFor the whole working, run `fv.solution("{exercise}")`.')


def solution(exercise: str) -> Advice:
    """The working, and an answer that `check` takes."""
    worked = _exercise(exercise)
    return Advice(worked.working, worked.answer)
