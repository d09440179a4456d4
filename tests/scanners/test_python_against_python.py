"""Generated Python in which a few names are bound in every way, judged by running it along many paths."""

import contextlib
import random
import sys
import textwrap
from collections import defaultdict
from types import SimpleNamespace

import pytest

import flyviz as fv

NAMES = ("A", "B", "C")
SIMPLE = [
    *["{N} = {V}"] * 6, "{N} = {O} = {V}", "{N}, {O} = {V}, {L}", "{N}, {O} = {O}, {N}", "{N}, *_, {O} = {L}, 1, 2, 3",
    "{N} += {L}", "{N}: int = {V}", "del {N}", "str(({N} := {L}) if flip() else 0)", "{N} = number()",
    "from numbers_ import {N}", "from numbers_ import A as {N}", "dict({N}={L})", "{N} = helper({O}, b={L})",
    "[{U} for {N} in (1, 2)]", "[({N} := {L}) for _ in range(flip())]", "later.append(lambda: {U})",
    "later.append(lambda {N}={L}: {U})", "later.append(({U} for _ in [0]).__next__)", "run_later()", "fail()",
    "'é→'; {N} = {L}; {U}", "{N} = {V} if {O} > 500 else {L}",
]  # fmt: skip
COMPOUND = [
    "if flip():\n{0}", "if flip():\n{0}\nelse:\n{1}", "if flip():\n{0}\nelif flip():\n{1}\nelse:\n    {U}",
    "for {N} in range(2):\n{0}", "for _ in range(2):\n{0}\n    if flip(): break\nelse:\n{1}", "while flip():\n{0}",
    "with quiet() as {N}:\n{0}", "with quiet():\n{0}", "try:\n{0}\nexcept Exception as {N}:\n{1}",
    "try:\n{0}\nexcept Exception:\n    {U}\nfinally:\n{1}", "match number():\n    case {N} if flip():\n        {U}",
    "class K:\n{0}", "def {F}():\n{0}\nlater.append({F})", "def {F}({N}={V}):\n{0}\n{F}({N}=number())",
    "def {F}():\n    global {N}\n{0}\nlater.append({F})", "def {F}():\n    {N} = {L}\n{0}\n{F}()",
    "def {F}():\n    {N} = {L}\n    def inner():\n        nonlocal {N}\n        {N} = 5\n"
    "    later.append(inner)\n{0}\n{F}()",
]  # fmt: skip
HELPER = "def helper(a, b=2):\n    if a > b:\n        return (a - b) | 1\n    a += b\n    return a\n"


def program(seed):
    chance = random.Random(seed)

    def statement(depth):
        name, other = chance.sample(NAMES, 2)
        number, use = chance.randrange(1, 999), f"rocdl.s_sleep({chance.choice(NAMES)})"
        template = chance.choice([chance.choice(SIMPLE), "{U}", chance.choice(COMPOUND if depth else SIMPLE)])
        bodies = [textwrap.indent(block(depth - 1), "    ") for _ in range(2 if "{0}" in template else 0)]
        value = chance.choice([number, f"{other} + {number}"])
        return template.format(*bodies, N=name, O=other, V=value, L=number, U=use, F=f"f{number}")

    def block(depth):
        return "\n".join(statement(depth) for _ in range(chance.randint(1, 4)))

    star = "from numbers_ import *\n" if chance.random() < 0.1 else ""
    return f"{HELPER}A, B, C = 1001, 1002, 1003\n{block(2)}\n{star}{block(2)}\nrun_later()\n"


def passed_when_run(text, seed):
    """What each line has passed, on one path."""
    chance, passed, later = random.Random(seed), defaultdict(set), []

    def run_later():
        waiting, later[:] = later[:], []
        for function in waiting:
            with contextlib.suppress(Exception):
                function()

    def fail():
        if chance.random() < 0.3:
            raise RuntimeError

    names = {
        "rocdl": SimpleNamespace(s_sleep=lambda value: passed[sys._getframe(1).f_lineno].add(value)),
        "flip": lambda: chance.random() < 0.6,
        "number": lambda: chance.randrange(999),
        "quiet": lambda: contextlib.suppress(Exception),
    }
    with contextlib.suppress(Exception):
        exec(text, names | {"later": later, "run_later": run_later, "fail": fail})
    return passed


@pytest.fixture(scope="module")
def programs():
    sys.modules["numbers_"] = SimpleNamespace(A=2001, B=2002, C=2003)
    runs = []
    for text in map(program, range(700)):
        passed = defaultdict(set)
        with contextlib.suppress(SyntaxError):
            code = compile(text, "generated", "exec")
            for seed in range(12):
                for line, values in passed_when_run(code, seed).items():
                    passed[line] |= values
            runs.append((text, passed))
    del sys.modules["numbers_"]
    return runs


def with_a_broken_line(text):
    lines = text.split("\n")
    lines[random.Random(text).randrange(len(lines))] += " ?"
    return "\n".join(lines), 0


def without_its_head(text):
    lines = text.split("\n")
    cut = random.Random(text).randrange(8)
    return "\n".join(lines[cut:]), cut


PASTES = {
    "whole": (lambda text: (text, 0), 0.5),
    "indented": (lambda text: (textwrap.indent(text, "\t"), 0), 0.5),
    "after a magic, with CRLF": (lambda text: ("%%time\r\n" + text.replace("\n", "\r\n"), -1), 0.5),
    "with a broken line": (with_a_broken_line, 0.4),
    "without its head": (without_its_head, 0.4),
}


@pytest.mark.parametrize("paste", PASTES)
def test_a_value_is_pythons_or_unknown(programs, paste):
    change, floor = PASTES[paste]
    constant = known = 0
    for whole, passed in programs:
        text, lines_lost = change(whole)
        uses = fv.scan(text, "gfx942", language="python")
        assert len(uses) == text.count("s_sleep(")
        for use in uses:
            assert text.splitlines()[use.line - 1][use.column - 1 :].startswith(use.text)
            values = passed[use.line + lines_lost]
            if values and use.value is not None:
                assert values == {int(use.value)}, f"line {use.line} of\n{text}"
                known += 1
            constant += len(values) == 1
    assert constant > 1000 and known > floor * constant
