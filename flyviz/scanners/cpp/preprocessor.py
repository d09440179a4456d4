"""Follows `#if` and `#define` for one GPU, so that no constant is blamed for another's."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple

from flyviz.syntax.constants import REDEFINABLE, UNDECIDED, Definition, NotConstant, evaluate
from flyviz.targets import Target, family

State = Literal["on", "off", "maybe", "other-gpu?"]
"""`maybe` rests on a macro from elsewhere; `other-gpu?` on one that seems to choose a GPU."""

_DIRECTIVE = re.compile(r"^[ \t]*+#[ \t]*+(\w*)((?:.*\\\n)*+.*)", re.M)
_CONDITIONALS = ("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif")
_DEFINE = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.S)
_DEFINED = re.compile(r"defined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_POP_MACRO = re.compile(r'\s*pop_macro\s*\(\s*"(\w+)')
_SYSTEM_HEADER = re.compile(r'\s*(?:<(?:\w+|std\w+\.h|(?:assert|math|limits|string|float)\.h)>|[<"]hip/)')
_GPU_MACRO = re.compile(r"__(gfx\w+?)(_generic)?__", re.I)
_ABOUT_GPUS = re.compile(r"gfx|[cr]dna|(?<![a-z])arch|navi|mi\d\d|amdgcn", re.I)
_ALWAYS = {"__HIP_DEVICE_COMPILE__", "__AMDGCN__", "__AMDGPU__", "__HIP_PLATFORM_AMD__", "__HIPCC__", "__HIP__"}
_STRENGTH: tuple[State, ...] = ("on", "maybe", "other-gpu?", "off")
_OPPOSITE: dict[State, State] = {"on": "off", "off": "on"}
_UNDEFINED, _UNSURE = Definition("0"), Definition(UNDECIDED)


@dataclass
class _Branch:
    """One that may or may not be compiled. What it defines is certain only within it."""

    start: int
    end: int


class _Stretch(NamedTuple):
    """The text from one conditional directive to the next."""

    start: int
    state: State
    branch: _Branch | None = None  # the innermost that is undecided


class Macro(NamedTuple):
    at: int
    meaning: Definition
    code: str = ""  # its body, with its strings masked


class Body(NamedTuple):
    macro: str
    start: int
    end: int
    parameters: tuple[str, ...]


class _Conditional(NamedTuple):
    outside: _Stretch
    remaining: State = "on"  # whether the branches to come are reached


def _as_longs(expression: str) -> str:
    """An `#if` reckons in 64 bits."""
    return re.sub(r"\b\d[\w']*", r"\g<0>l", expression)


def _weakest(*states: State) -> State:
    return max(states, key=_STRENGTH.index)


class Preprocessor:
    """`text` has no comments. `code` is the same with its strings masked, so that they hold no directives.

    One that `is_trusting` takes each name's last definition to hold, whatever `#if` or `#include` stands between.
    """

    def __init__(self, text: str, code: str, gpu: Target, is_trusting: bool = False) -> None:
        self._gpu, self._length, self._is_trusting = gpu, len(text), is_trusting
        self.has_doubted = False
        self._stretches = [_Stretch(0, "on")]
        self._open: list[_Conditional] = []
        self._branches: list[_Branch] = []
        self._bodies = [Body("", 0, 0, ())]
        self._includes: list[int] = []
        self._directives: list[tuple[int, int]] = []
        self.history: dict[str, list[Macro]] = {}
        self.definitions: list[tuple[str, int, int]] = []  # each live object-like macro, and its body's place
        for directive in _DIRECTIVE.finditer(code):
            word, (start, end) = directive[1], directive.span(2)
            self._directives.append(directive.span())
            if word in _CONDITIONALS:
                self._follow(word, directive[2].replace("\\\n", "  "), end)
            elif self._stretches[-1].state == "off":
                continue
            elif word in ("define", "undef"):
                self._define(word, directive[2].replace("\\\n", "  "), start, end)
            elif word.startswith("include") and not _SYSTEM_HEADER.match(text, start):
                self._includes.append(start)
            elif word == "pragma" and (popped := _POP_MACRO.match(text, start)):
                self.history.setdefault(popped[1], []).append(Macro(end, _UNSURE))

    def _follow(self, word: str, rest: str, at: int) -> None:
        current = self._stretches[-1]
        if word.startswith("if"):
            self._open.append(_Conditional(current))
        if not self._open:
            if word != "endif":  # its `#if` was cut off, so all that came before is one branch
                self._includes.append(at)
            return
        outside, remaining = self._open.pop()
        if current.branch and current.branch is not outside.branch:
            current.branch.end = at
        if word == "endif":
            self._stretches.append(outside._replace(start=at))
            return
        tests = {"ifdef": f"defined {rest}", "ifndef": f"!defined {rest}", "else": "1"}
        truth = self._test(tests.get(word.replace("elif", "if"), rest), at)
        opposite = _OPPOSITE.get(truth, truth)
        branch = outside.branch
        if _weakest(truth, remaining) not in ("on", "off"):
            self._branches.append(branch := _Branch(at, self._length))
        self._open.append(_Conditional(outside, _weakest(opposite, remaining)))
        self._stretches.append(_Stretch(at, _weakest(truth, remaining, outside.state), branch))

    def _define(self, word: str, rest: str, start: int, end: int) -> None:
        if not (parts := _DEFINE.match(rest)):
            return
        name, listed, body = parts.groups()
        parameters = None if listed is None else tuple(listed.replace(",", " ").split())
        meaning = _UNDEFINED if word == "undef" else Definition(body.strip(), parameters)
        self.history.setdefault(name, []).append(Macro(end, meaning, body))
        self._bodies.append(Body(name, start, end, parameters or ()))
        if word == "define" and parameters is None:
            self.definitions.append((name, start + parts.start(3), end))

    def _latest(self, name: str, at: int) -> Definition | None:
        history = self.history.get(name, [])
        count = bisect_right(history, at, key=attrgetter("at"))
        if not count:
            return None
        return self.doubt(history[count - 1].at - 1, at) or history[count - 1].meaning

    def _known(self, name: str, at: int) -> Definition | None:
        """For an `#if`, where a name that is surely not defined counts as 0."""
        if meaning := self._latest(name, at):
            return meaning
        if name in _ALWAYS:
            return Definition("1")
        if name == "__cplusplus":
            return Definition("$version")
        if chips := _GPU_MACRO.fullmatch(name):
            stem, chipset = chips[1].lower().replace("_", ""), self._gpu.chipset
            if re.fullmatch(r"gfx9\d", stem) and chipset.startswith("gfx9") and not chipset.startswith(stem):
                return None  # such names are a project's own, and some stretch them over later chips
            chosen = self._gpu.chip if chips[2] else True
            return Definition("1") if chosen and chipset in [chip.chipset for chip in family(stem)] else _UNDEFINED
        return _UNDEFINED if name.startswith(("__CUDA", "__NVCC")) else None

    def _test(self, condition: str, at: int) -> State:
        def defined(match: re.Match[str]) -> str:
            meaning = self._known(match[1] or match[2], at)
            if meaning is None or meaning.body in (UNDECIDED, REDEFINABLE):
                return UNDECIDED
            return "0" if meaning is _UNDEFINED else "1"

        def widened(name: str) -> Definition | None:
            meaning = self._known(name, at)
            return meaning and meaning._replace(body=_as_longs(meaning.body))

        try:
            holds = evaluate(_as_longs(_DEFINED.sub(defined, condition)), "c", widened)
        except NotConstant:
            return "other-gpu?" if _ABOUT_GPUS.search(condition) else "maybe"
        return "on" if holds else "off"

    def _stretch(self, at: int) -> _Stretch:
        return self._stretches[bisect_right(self._stretches, at, key=attrgetter("start")) - 1]

    def state(self, at: int) -> State:
        return self._stretch(at).state

    def certain_until(self, at: int) -> int | None:
        """Where the undecided branch ends that holds this place, if one does."""
        branch = self._stretch(at).branch
        return branch.end if branch else None

    def doubt(self, defined_at: int, used_at: int) -> Definition | None:
        """What stands for a name whose definition may not be the one that is seen at its use."""
        branch = self._stretch(defined_at).branch
        is_undecided = branch and not branch.start <= used_at <= branch.end
        is_redefinable = bisect_left(self._includes, defined_at) < bisect_left(self._includes, used_at)
        if self._is_trusting or not (is_undecided or is_redefinable):
            return None
        self.has_doubted = True
        return _UNSURE if is_undecided else Definition(REDEFINABLE)

    def body_at(self, at: int) -> Body | None:
        """The macro's body that holds this place, if one does."""
        body = self._bodies[bisect_right(self._bodies, at, key=attrgetter("start")) - 1]
        return body if at < body.end else None

    def macro(self, name: str, at: int) -> Definition | None:
        """What `name` expands to at this place."""
        meaning = self._latest(name, at)
        return None if meaning is _UNDEFINED else meaning

    def only_definition(self, name: str, at: int) -> Definition | None:
        """For a macro's body, which may be expanded anywhere below it."""
        first, *others = self.history[name][:2]
        if others or first.meaning is _UNDEFINED:
            return None
        return self.doubt(first.at - 1, at) or first.meaning

    def has_directive(self, start: int, end: int) -> bool:
        return bisect_left(self._directives, (start, 0)) < bisect_left(self._directives, (end, 0))

    def has_whole_branches(self, live: str) -> bool:
        """Whether each undecided branch closes the braces that it opens, so that the scopes do not depend on it."""
        opens = [brace.start() for brace in re.finditer(r"\{", live)]
        closes = [brace.start() for brace in re.finditer(r"\}", live)]

        def depth(at: int) -> int:
            return bisect_left(opens, at) - bisect_left(closes, at)

        return all(branch.end == self._length or depth(branch.start) == depth(branch.end) for branch in self._branches)

    def live(self, code: str) -> str:
        """`code` with blanks for the directives, and for the branches that this GPU does not compile."""
        ends = [*(stretch.start for stretch in self._stretches[1:]), len(code)]
        parts = (
            " " * (end - stretch.start) if stretch.state == "off" else code[stretch.start : end]
            for stretch, end in zip(self._stretches, ends, strict=True)
        )
        text, kept, done = "".join(parts), [], 0
        for start, end in self._directives:
            kept += [text[done:start], " " * (end - start)]
            done = end
        return "".join([*kept, text[done:]])
