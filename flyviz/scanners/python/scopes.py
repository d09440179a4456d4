"""Python's scopes, and the one binding that a name must have at a place, if there is one.

Statements are numbered in the order of the text. The last binding before a place is the one that it sees, provided
that it lies in the place's own block or one round it, and that no loop brings another.
"""

import ast
from bisect import bisect_left
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal, NamedTuple

ANY_NAME = "*"  # what a star import binds


@dataclass(eq=False)
class Block:
    """Statements that run in order, once the first does."""

    outer: "Block | None" = None
    start: int = 0
    entered_from: int = 0  # an `else` sees what its `if` saw
    end: int = 0
    is_loop: bool = False
    is_for_this_gpu: bool = True


@dataclass(eq=False)
class Scope:
    kind: Literal["module", "function", "class", "comprehension"]
    defined_at: "Place | None" = None
    bindings: dict[str, list["Binding"]] = field(default_factory=dict)
    globals: set[str] = field(default_factory=set)
    nonlocals: set[str] = field(default_factory=set)
    volatile: set[str] = field(default_factory=set)  # what code in another scope may rebind at any time


class Place(NamedTuple):
    scope: Scope
    block: Block
    step: int


@dataclass(eq=False)
class Binding:
    """`value` is an expression to work out at `place`, a function, an import, or None where it is not known."""

    value: ast.expr | ast.FunctionDef | ast.ImportFrom | None
    place: Place
    body: Scope | None = None  # a function's own

    @property
    def step(self) -> int:
        return self.place.step


def _before(bindings: list[Binding], step: int) -> int:
    """How many of them are made before this step."""
    return bisect_left(bindings, step, key=attrgetter("step"))


def _reaching(bindings: list[Binding], place: Place) -> Binding | None:
    block: Block | None = place.block
    step = place.step
    while block:
        count = _before(bindings, step)
        if count and bindings[count - 1].step >= block.start:
            last = bindings[count - 1]
            return last if last.place.block is block else None
        if block.is_loop and _before(bindings, block.end) > count:
            return None
        step, block = block.entered_from, block.outer
    return None


def _loop_start(place: Place) -> int:
    """The first step that may run again after this place."""
    block: Block | None = place.block
    step = place.step
    while block:
        if block.is_loop:
            step = block.start
        block = block.outer
    return step


def _certain(name: str, place: Place, runs_later: bool) -> Binding | None:
    scope = place.scope
    bindings = scope.bindings.get(name, [])
    if not bindings or name in scope.volatile or ANY_NAME in scope.volatile:
        return None
    binding = _reaching(bindings, place)
    if runs_later and bindings[-1].step >= _loop_start(place):
        binding = None
    if len(bindings) == 1 and _is_always_read(bindings[0], place, runs_later):
        binding = bindings[0]
    if binding and _may_be_replaced(binding, scope.bindings.get(ANY_NAME, []), place, runs_later):
        return None
    return binding


def _is_always_read(only: Binding, place: Place, runs_later: bool) -> bool:
    """A variable with one binding has that value, or reading it fails. A module's may also come from another cell."""
    if place.scope.kind == "function":
        return runs_later or only.step < place.step
    return place.scope.kind == "module" and runs_later and only.place.block.outer is None


def _may_be_replaced(binding: Binding, stars: list[Binding], place: Place, runs_later: bool) -> bool:
    """Whether a star import may come between a binding and its use."""
    if not stars:
        return False
    if binding.step >= place.step:
        return True
    if runs_later or _loop_start(place) < place.step:
        return stars[-1].step >= binding.step
    return _before(stars, place.step) > _before(stars, binding.step)


def _owner(name: str, place: Place) -> tuple[Place, bool]:
    """The place in the scope that holds the name, and whether the name is read some time after it."""
    runs_later = is_global = False
    is_innermost = True
    while outer := place.scope.defined_at:
        scope = place.scope
        if is_innermost or scope.kind != "class":  # a class's names are not seen from the scopes in it
            is_global = is_global or name in scope.globals
            is_bound = name in scope.bindings and name not in scope.nonlocals
            if not is_global and (is_bound or ANY_NAME in scope.bindings):
                break
        runs_later = runs_later or scope.kind == "function"
        place, is_innermost = outer, False
    return place, runs_later


def binding_of(name: str, place: Place) -> Binding | None:
    if name.startswith("__") and not name.endswith("__"):  # a class renames these
        return None
    return _certain(name, *_owner(name, place))


def bindings_of(name: str, place: Place) -> list[Binding]:
    """Every binding of the variable. A builtin has none."""
    return _owner(name, place)[0].scope.bindings.get(name, [])
