"""Follows `#if` and `#define` for one GPU, so that no constant is blamed for another's."""

import re
from bisect import bisect_right
from typing import Literal

from flyviz.syntax.constants import UNDECIDED, Definition, NotConstant, evaluate
from flyviz.targets import Target, family, named_in

State = Literal["on", "off", "maybe", "other-gpu?"]
"""`maybe` rests on a macro from elsewhere; `other-gpu?` on one that seems to choose a GPU."""

_DIRECTIVE = re.compile(
    r"^[ \t]*#[ \t]*(if|ifdef|ifndef|elif|elifdef|elifndef|else|endif|define|undef)\b((?:.*\\\n)*.*)", re.M
)
_DEFINE = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.S)
_DEFINED = re.compile(r"defined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_GPU_MACRO = re.compile(r"__(gfx\w+?)(_generic)?__", re.I)
_ALWAYS = {"__HIP_DEVICE_COMPILE__", "__AMDGCN__", "__AMDGPU__", "__HIP_PLATFORM_AMD__", "__HIPCC__", "__HIP__"}
_STRENGTH: tuple[State, ...] = ("on", "maybe", "other-gpu?", "off")
_UNDEFINED, _UNSURE = Definition("0"), Definition(UNDECIDED)


class Preprocessor:
    def __init__(self, text: str, gpu: Target) -> None:
        self._gpu = gpu
        self._starts: list[int] = [0]
        self._states: list[State] = ["on"]
        self._macros: dict[str, list[tuple[int, Definition]]] = {}
        self.definitions: list[tuple[str, int, int]] = []  # each live object-like macro, and its body's place
        self._bodies: list[tuple[int, int, tuple[str, ...]]] = [(0, 0, ())]
        nest: list[tuple[State, State]] = []  # each open #if: its branch's state, and that of the branches to come
        for found in _DIRECTIVE.finditer(text):
            word, rest, at = found[1], found[2].replace("\\\n", "  "), found.end()
            if word in ("define", "undef"):
                self._define(word, rest, found.start(2), at)
                continue
            if word.startswith("if"):
                nest.append((self._states[-1], self._states[-1]))
            if not nest:
                continue
            if word == "endif":
                nest.pop()
                state = nest[-1][0] if nest else "on"
            else:
                test = {"ifdef": f"defined {rest}", "ifndef": f"!defined {rest}", "else": "1"}.get(
                    word.replace("elif", "if"), rest
                )
                truth, remaining = self._test(test, at), nest[-1][1]
                opposite: State = "off" if truth == "on" else "on" if truth == "off" else truth
                state = max(truth, remaining, key=_STRENGTH.index)
                nest[-1] = state, max(opposite, remaining, key=_STRENGTH.index)
            self._starts.append(at)
            self._states.append(state)

    def _define(self, word: str, rest: str, start: int, end: int) -> None:
        state, parts = self._states[-1], _DEFINE.match(rest)
        if state == "off" or not parts:
            return
        name, parameters, body = parts.groups()
        meaning = Definition(body.strip(), None if parameters is None else tuple(parameters.replace(",", " ").split()))
        if word == "undef":
            meaning = _UNDEFINED
        elif meaning.parameters is not None:
            self._bodies.append((start, end, meaning.parameters))
        else:
            self.definitions.append((name, start + parts.start(3), end))
        # A definition under an include guard stands; one that may or may not replace another does not.
        earlier = self._macros.setdefault(name, [])
        if state != "on" and earlier and earlier[-1][1] != meaning:
            meaning = _UNSURE
        earlier.append((end, meaning))

    def _known(self, name: str, at: int) -> Definition | None:
        if meaning := self.macro(name, at):
            defined_at = self._macros[name][-1][0]
            return _UNSURE if self.state(defined_at - 1) != "on" and named_in(name) else meaning
        if name in _ALWAYS:
            return Definition("1")
        if chips := _GPU_MACRO.fullmatch(name):
            stem = chips[1].lower().replace("_", "")
            if (
                re.fullmatch(r"gfx9\d", stem)
                and self._gpu.chipset.startswith("gfx9")
                and not self._gpu.chipset.startswith(stem)
            ):
                return None  # such names are a project's own, and some stretch them over later chips
            chosen = self._gpu.chip if chips[2] else True
            return Definition("1") if chosen and self._gpu.chipset in [c.chipset for c in family(stem)] else _UNDEFINED
        return _UNDEFINED if name in self._macros or name.startswith(("__CUDA", "__NVCC")) else None

    def _test(self, condition: str, at: int) -> State:
        def defined(found: re.Match[str]) -> str:
            meaning = self._known(found[1] or found[2], at)
            return _UNSURE.body if meaning in (None, _UNSURE) else "0" if meaning is _UNDEFINED else "1"

        try:
            return (
                "on" if evaluate(_DEFINED.sub(defined, condition), "c", lambda name: self._known(name, at)) else "off"
            )
        except NotConstant:
            return (
                "other-gpu?"
                if re.search(r"gfx|[cr]dna|(?<![a-z])arch|navi|mi\d\d|amdgcn", condition, re.I)
                else "maybe"
            )

    def state(self, at: int) -> State:
        return self._states[bisect_right(self._starts, at) - 1]

    def parameters(self, at: int) -> tuple[str, ...]:
        """Those of the macro whose body holds this place."""
        _, end, names = self._bodies[bisect_right(self._bodies, at, key=lambda body: body[0]) - 1]
        return names if at < end else ()

    def macro(self, name: str, at: int) -> Definition | None:
        """What `name` expands to at this place. A macro that is only defined later may be used inside another."""
        history = self._macros.get(name)
        if not history:
            return None
        meaning = history[max(bisect_right(history, at, key=lambda entry: entry[0]) - 1, 0)][1]
        return None if meaning is _UNDEFINED else meaning

    def live(self, text: str) -> str:
        """`text` with the branches that this GPU does not compile blanked."""
        ends = [*self._starts[1:], len(text)]
        parts = zip(self._starts, ends, self._states, strict=True)
        return "".join(" " * (end - start) if state == "off" else text[start:end] for start, end, state in parts)
