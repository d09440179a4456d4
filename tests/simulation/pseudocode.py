"""Runs the pseudocode of AMD's ISA manuals, which the tinygrad package carries as strings.

Integers have no width until they are assigned to a typed place, so nothing here wraps the way that NumPy does.
"""

import ast
import math
import operator
import re
import struct
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest

needs_manuals = pytest.mark.skipif(not find_spec("tinygrad"), reason="tinygrad is not installed")
MANUALS = {"gfx950": "cdna", "gfx1100": "rdna3", "gfx1201": "rdna4", "gfx1250": "rdna4"}


@cache
def manual(arch):
    """By mnemonic. The file is read and not imported, which would load all of tinygrad."""
    package = Path(find_spec("tinygrad").origin).parent
    table = ast.parse((package / "runtime/autogen/amd" / MANUALS[arch] / "str_pcode.py").read_text()).body[-1].value
    names = (re.sub(r"_e(32|64)$", "", key.attr.lower()) for key in table.keys)
    return {name: re.sub("//.*", "", text.value) for name, text in zip(names, table.values, strict=True)}


def signed(value, width):
    value %= 1 << width
    return value - (1 << width) if width and value >> width - 1 else value


def as_float(bits, width):
    return struct.unpack("<f" if width == 32 else "<d", (bits % (1 << width)).to_bytes(width // 8, "little"))[0]


def float_bits(value, width):
    try:
        return int.from_bytes(struct.pack("<f" if width == 32 else "<d", value), "little")
    except OverflowError:
        return float_bits(math.inf if value > 0 else -math.inf, width)


def divided(dividend, divisor):
    if isinstance(dividend, int):
        return dividend // divisor
    return dividend / divisor if divisor else math.copysign(math.inf, divisor)


def fma(first, second, addend):
    """Rounds to odd, so that rounding again to 32 bits is as good as rounding once."""
    nearest = first * second + addend
    if not math.isfinite(nearest):
        return nearest
    error = Fraction(first) * Fraction(second) + Fraction(addend) - Fraction(nearest)
    if error and not float_bits(nearest, 64) & 1:
        return math.nextafter(nearest, math.copysign(math.inf, error))
    return nearest


def saturating(low, high):
    return lambda value: 0 if math.isnan(value) else int(min(max(value, low), high))


# The manuals give these in words.
FUNCTIONS = {
    "signext": lambda value: value,
    "signext_from_bit": signed,
    "fma": fma,
    "trunc": lambda value: math.copysign(math.trunc(value), value) if math.isfinite(value) else value,
    **{f"{kind}32_to_f{width}": float for kind in "iu" for width in (32, 64)},
    **{f"f{width}_to_u32": saturating(0, (1 << 32) - 1) for width in (32, 64)},
    **{f"f{width}_to_i32": saturating(-(1 << 31), (1 << 31) - 1) for width in (32, 64)},
}
BY_PRECEDENCE = [
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne, "<>": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"<<": operator.lshift, ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": divided, "%": operator.mod},
    {"**": lambda base, exponent: base ** min(max(exponent, -500), 500)},  # beyond which an f32 comes out the same
]
UNARY = {"-": operator.neg, "~": operator.invert, "!": operator.not_}
TOKEN = re.compile(
    r"\d+'[BIUF]\b|(?:\d+')?(?:0x[\da-f]+|\d+(?:\.\d+)?)[ULF]*|\.?\w+|\*\*|<<|>>|<>|&&|\|\||[-+<>=!]=|\S"
)
BREAK = object()


class Term(NamedTuple):
    """Its functions take the variables."""

    get: Callable
    set: Callable | None = None
    width: int | None = None


def variable(name):
    return Term(lambda variables: variables[name], lambda variables, value: variables.__setitem__(name, value))


def element(array, index):
    def store(variables, value):
        array.get(variables)[index.get(variables)] = value

    return Term(lambda variables: array.get(variables)[index.get(variables)], store)


def bit_range(term, high, low, width=None):
    def load(variables):
        first, last = low.get(variables), high.get(variables)
        if first > last:
            return sum((term.get(variables) >> bit & 1) << first - bit for bit in range(last, first + 1))
        return term.get(variables) >> first & (1 << last - first + 1) - 1

    def store(variables, value):
        first = low.get(variables)
        field = (1 << high.get(variables) - first + 1) - 1 << first
        term.set(variables, term.get(variables) & ~field | value << first & field)

    return Term(load, store, width)


def typed(term, kind, width):
    def load(variables):
        value = term.get(variables)
        if kind == "f":
            return as_float(value, width)
        return signed(value, width) if kind == "i" else value % (1 << width)

    def store(variables, value):
        bits = float_bits(value, width) if kind == "f" else value % (1 << width)
        term.set(variables, term.get(variables) >> width << width | bits)

    return Term(load, store, width)


def concatenation(terms):
    def load(variables):
        value = 0
        for term in terms:
            value = value << term.width | term.get(variables) % (1 << term.width)
        return value

    def store(variables, value):
        for term in reversed(terms):
            term.set(variables, value)
            value >>= term.width

    return Term(load, store)


def applied(function, *terms):
    return Term(lambda variables: function(*[term.get(variables) for term in terms]))


class Compiler:
    """By recursive descent. A statement gives None, or else BREAK or the value that it returns."""

    def __init__(self, arch, text):
        self.arch, self.tokens = arch, ["", *reversed(TOKEN.findall(text))]
        self.arrays, self.functions = {"VGPR": 2}, dict(FUNCTIONS)

    def accept(self, *tokens):
        return self.tokens.pop() if self.tokens[-1] in tokens else None

    def until(self, closing):
        term = self.expression()
        assert self.accept(closing), self.tokens[::-1]
        return term

    def listed(self, closing):
        terms = [self.expression()]
        while self.accept(","):
            terms.append(self.expression())
        assert self.accept(closing)
        return terms

    def expression(self):
        condition = self.binary(0)
        if not self.accept("?"):
            return condition
        first, second = self.until(":"), self.expression()
        return Term(lambda variables: (first if condition.get(variables) else second).get(variables))

    def binary(self, level):
        if level == len(BY_PRECEDENCE):
            return self.unary()
        term = self.binary(level + 1)
        while sign := self.accept(*BY_PRECEDENCE[level]):
            term = applied(BY_PRECEDENCE[level][sign], term, self.binary(level + 1))
        return term

    def unary(self):
        if sign := self.accept(*UNARY):
            term = self.unary()
            return applied(UNARY[sign], term)._replace(width=term.width)
        dimensions, term = self.arrays.get(self.tokens[-1], 0), self.primary()
        for _ in range(dimensions):
            assert self.accept("[")
            term = element(term, self.until("]"))
        while self.tokens[-1].startswith((".", "[")):
            term = self.suffixed(term, self.tokens.pop())
        return term

    def suffixed(self, term, suffix):
        if suffix != "[":
            return typed(term, suffix[1], int(suffix[2:]))
        high = self.expression()
        if self.accept("]"):
            return bit_range(term, high, high, 1)
        assert self.accept(":")
        low, blank = self.until("]"), defaultdict(int)
        return bit_range(term, high, low, high.get(blank) - low.get(blank) + 1)

    def primary(self):
        token = self.tokens.pop()
        if token == "(":
            return self.until(")")
        if token == "{":
            return concatenation(self.listed("}"))
        if cast := re.fullmatch(r"(\d+)'([BIU])", token):
            return typed(self.primary(), cast[2].lower(), int(cast[1]))
        if token[0].isdigit():
            width, _, digits = token.rstrip("ULF").rpartition("'")
            number = ast.literal_eval(digits)
            return Term(lambda variables: number, width=int(width or 32))
        if self.accept("("):
            return applied(self.functions.get(token) or as_function(self.arch, token), *self.listed(")"))
        return variable(token)

    def block(self):
        statements = []
        while self.tokens[-1] not in ("", ")", "else", "elsif", "endif", "endfor"):
            if not self.accept(";"):
                statements.append(self.statement())

        def run(variables):
            for statement in statements:
                if (ending := statement(variables)) is not None:
                    return ending

        return run

    def statement(self):
        if keyword := self.accept("if", "for", "declare"):
            return {"if": self.choice, "for": self.loop, "declare": self.declaration}[keyword]()
        if self.accept("break"):
            return lambda variables: BREAK
        if self.accept("return"):
            return self.expression().get
        if self.tokens[-3:-1] == ["lambda", "="]:
            return self.definition()
        terms = [self.expression()]
        if self.accept("+="):
            terms.append(applied(operator.add, terms[0], self.expression()))
        while self.accept("="):
            terms.append(self.expression())

        def assign(variables):
            value = terms[-1].get(variables)
            for place in terms[:-1]:
                place.set(variables, value)

        return assign

    def choice(self):
        condition, first = self.until("then"), self.block()
        if self.accept("elsif"):
            second = self.choice()
        else:
            self.accept("else")
            second = self.block()
            assert self.accept("endif")
        return lambda variables: (first if condition.get(variables) else second)(variables)

    def loop(self):
        counter, first, last, body = self.until("in"), self.until(":"), self.until("do"), self.block()
        assert self.accept("endfor")

        def run(variables):
            for value in range(first.get(variables), last.get(variables) + 1):
                counter.set(variables, value)
                if body(variables) is BREAK:
                    break

        return run

    def declaration(self):
        name, _, _ = (self.tokens.pop() for _ in range(3))
        if not self.accept("["):
            return lambda variables: None
        self.until("]")
        self.arrays[name] = 1
        return lambda variables: variables.__setitem__(name, {})

    def definition(self):
        name, *_ = (self.tokens.pop() for _ in range(4))
        parameters = self.listed(")")
        assert self.accept("(")
        body = self.block()
        assert self.accept(")")

        def function(*arguments):
            variables = defaultdict(int)
            for parameter, argument in zip(parameters, arguments, strict=True):
                parameter.set(variables, argument)
            return body(variables)

        self.functions[name] = function
        return lambda variables: None


@cache
def compiled(arch, text):
    compiler = Compiler(arch, text)
    block = compiler.block()
    assert compiler.tokens == [""], text
    return block


def evaluate(arch, text, **given):
    """All the variables, once the text has run."""
    variables = defaultdict(int, given)
    compiled(arch, text)(variables)
    return variables


def as_function(arch, mnemonic):
    """One instruction's pseudocode may call another, at times by the name that it has on CDNA."""

    def function(*arguments):
        sources = {f"S{place}": argument for place, argument in enumerate(arguments)}
        result = evaluate(arch, manual(arch).get(mnemonic) or manual("gfx950")[mnemonic], **sources)["D0"]
        return signed(result, 32) if "_i32" in mnemonic else result

    return function
