"""Which of an assembly file's symbols have a certain value at each line.

A macro's body runs where the macro is called, and a `.rept` block many times, so the last `.set` above need not hold.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property

from flyviz.isa.statements import Symbols
from flyviz.syntax.constants import NotConstant

_DIRECTIVE = re.compile(
    r"^[ \t]*+(?:[\w.$]++:[ \t]*+)?(?:\.(?:set|equ|equiv)[ \t]+(?P<set>[^\s,]+)|(?P<assigned>[\w.$\\()]++)[ \t]*=(?!=)"
    r"|(?P<opens>\.macro[ \t]+(?P<macro>[\w.$]+)|\.rept|\.irp|#[ \t]*if)|(?P<closes>\.end[mr]|#[ \t]*endif))",
    re.M | re.I,
)
_CALL = re.compile(r"^[ \t]*+(?:[\w.$]++:[ \t]*+)?([\w.$]++)(.*)", re.M)


class _Assignments:
    """`unsettled` symbols are set in a macro, a repeated block or a C preprocessor's `#if`."""

    def __init__(self, text: str) -> None:
        self.counts: Counter[str] = Counter()
        self.unsettled: set[str] = set()
        macros, depth = set(), 0
        for directive in _DIRECTIVE.finditer(text):
            if name := directive["set"] or directive["assigned"]:
                self.counts[name] += 1
                if depth:
                    self.unsettled.add(name)
            elif directive["opens"]:
                macros.add(directive["macro"])
                depth += 1
            else:
                depth = max(depth - 1, 0)
        # `.set \\name, 0` sets whatever the macro is given, and `.set n_\\i, 0` any symbol that starts so.
        stems = {name.partition("\\")[0] for name in self.unsettled if "\\" in name}
        if "" in stems:
            for call in _CALL.finditer(text):
                if call[1] in macros or call[1] == ".irp":
                    self.unsettled.update(re.findall(r"[\w.$]+", call[2]))
        lengths = {len(stem) for stem in stems if stem}
        self.unsettled.update(name for name in self.counts if any(name[:length] in stems for length in lengths))


class SymbolTable:
    def __init__(self, text: str, symbols: Symbols, define: Callable[[str], None]) -> None:
        self._text, self._symbols, self._define = text, symbols, define
        self._in_macros = Symbols()  # those that are set once, and so mean the same wherever a macro is called
        self._macro_depth = 0
        self._known: set[str] = set()

    @cached_property
    def _assignments(self) -> _Assignments:
        return _Assignments(self._text)

    @property
    def visible(self) -> Symbols:
        return self._in_macros if self._macro_depth else self._symbols

    def follow(self, directive: str, operands: str, is_certain: bool) -> None:
        if directive == ".macro":
            self._macro_depth += 1
        elif directive.startswith(".endm"):
            self._macro_depth = max(self._macro_depth - 1, 0)
        elif directive == ".include":
            while self._known:
                self._forget(self._known.pop())
        elif directive in Symbols.DIRECTIVES:
            self._assign(operands, is_certain)

    def _assign(self, operands: str, is_certain: bool) -> None:
        name = operands.partition(",")[0].strip()
        if not is_certain or name in self._assignments.unsettled:
            self._forget(name)
            return
        self._define(operands)
        self._known.add(name)
        if self._assignments.counts[name] == 1 and (value := self._symbols.lookup(name)):
            self._in_macros.define(f"{name}, {value.body}")

    def _forget(self, name: str) -> None:
        self._define(name)
        self._in_macros.define(name)


class Conditions:
    """`.if` blocks. Each open one is True, False or None (unknown) for its own branch and for the branches to come."""

    def __init__(self) -> None:
        self._open: list[tuple[bool | None, bool | None]] = []
        self.holds: bool | None = True

    def follow(self, directive: str, operands: str, symbols: Symbols) -> None:
        truth = _truth(directive, operands, symbols)
        remaining = self._open.pop()[1] if self._open and not directive.startswith(".if") else self.holds
        if directive != ".endif":
            self._open.append((_both(remaining, truth), _both(remaining, None if truth is None else not truth)))
        self.holds = self._open[-1][0] if self._open else True


def _truth(directive: str, operands: str, symbols: Symbols) -> bool | None:
    if directive not in (".if", ".elseif"):
        return True if directive == ".else" else None
    try:
        return bool(symbols.evaluate(operands))
    except NotConstant:
        return None


def _both(one: bool | None, other: bool | None) -> bool | None:
    return False if False in (one, other) else one and other
