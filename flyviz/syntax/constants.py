"""Constant expressions of C, Python and the assembler, each by its own rules."""

import operator
import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from flyviz.findings import FlyvizError

Dialect = Literal["c", "python", "asm"]
MAX_DEPTH = 100
MAX_TOKENS = 10_000
MAX_BITS = 512
CAST = "@"  # with a type's name, the one token that a C cast becomes
UNDECIDED = "$undecided"  # the body of a macro that an `#if` may or may not have set
REDEFINABLE = "$redefinable"  # that of a name with an `#include` between its definition and its use
_DOUBTS = {
    UNDECIDED: "its value depends on an #if whose outcome is not known here",
    REDEFINABLE: "an #include after its definition may redefine it",
}


class NotConstant(FlyvizError):
    """The text's value cannot be known without running it."""


class Definition(NamedTuple):
    """What a name stands for. The body replaces it token by token, so a variable's must be in brackets."""

    body: str
    parameters: tuple[str, ...] | None = None


Lookup = Callable[[str], Definition | None]


class _Int(NamedTuple):
    value: int
    bits: int = 0  # 0 for Python's unbounded integers
    unsigned: bool = False


def _levels(*levels: str) -> dict[str, int]:
    return {symbol: rank for rank, level in enumerate(levels, 1) for symbol in level.split()}


_PRECEDENCE: dict[Dialect, dict[str, int]] = {
    "c": _levels("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"),
    "python": _levels("|", "^", "&", "<< >>", "+ -", "* // %", "**"),
    "asm": _levels("||", "&&", "== != < <= > >=", "+ -", "| ^ &", "* / % << >>"),
}
_COMPARE = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "%": operator.mod},
    **{"|": operator.or_, "^": operator.xor, "&": operator.and_, "<<": operator.lshift, ">>": operator.rshift},
    "**": operator.pow,
}
C_TYPES = {
    **{f"{sign}int{bits}_t": (bits, bool(sign)) for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{"short": (16, False), "int": (32, False), "index_t": (32, False), "long": (64, False)},
    **{"unsigned": (32, True), "uint": (32, True), "size_t": (64, True)},
}
_TYPE = rf"(?:std::)?({'|'.join(C_TYPES)})(?:(?<=unsigned) int)?"
_CAST = re.compile(rf"\(\s*{_TYPE}\s*\)|static_cast\s*<\s*{_TYPE}\s*>|\b{_TYPE}(?=\s*\()")
_WRAPPER = re.compile(r"(?<![\w.])(?:\w+\.)*(?:U?[iI]nt(?:16|32|64)?|const_expr)(?=\()")
_TOKEN = re.compile(r"\d[\w']*|(?:::)?[A-Za-z_.$@](?:[\w.$]|::)*|%\[\w+\]|<<|>>|[<>=!]=|&&|\|\||//|\*\*|\S")
_C_NUMBER = re.compile(r"(0x[\da-f]+|0b[01]+|\d+)([ul]*)")


def _wrapped(value: int, bits: int, unsigned: bool) -> _Int:
    if not bits:
        if value.bit_length() > MAX_BITS:
            raise NotConstant(f"it grows past the limit of {MAX_BITS} bits")
        return _Int(value)
    value %= 1 << bits
    return _Int(value - (1 << bits) if not unsigned and value >> bits - 1 else value, bits, unsigned)


def _literal(token: str, dialect: Dialect) -> _Int:
    try:
        if dialect == "python":
            return _wrapped(int(token[: 2 * MAX_BITS], 0), 0, False)
        if dialect == "asm" and token[-1] in "hH":
            token = f"0x{token[:-1]}"
        match = _C_NUMBER.fullmatch(token[:200].lower().replace("'", ""))
        digits, suffix = match.groups() if match else ("", "")
        value = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    except ValueError:
        raise NotConstant(f"{token[:40]} is not a whole number") from None
    if dialect == "asm" and not value >> 64:
        return _wrapped(value, 64, False)
    # A C literal takes the first type that holds it; only a hex, octal or binary one may turn unsigned by itself.
    if "u" in suffix:
        signs = [True]
    elif digits[0] == "0":
        signs = [False, True]
    else:
        signs = [False]
    for bits in (64,) if "l" in suffix else (32, 64):
        for unsigned in signs:
            if value.bit_length() <= bits - (not unsigned):
                return _Int(value, bits, unsigned)
    raise NotConstant(f"{token[:40]} does not fit 64 bits")


class _Parser:
    """Precedence climbing. None is a value that is not known, which `0 && x` and `1 || x` can still get past."""

    def __init__(self, text: str, dialect: Dialect, lookup: Lookup | None) -> None:
        self.dialect, self.lookup = dialect, lookup
        self.budget = MAX_TOKENS
        self.unknown: list[str] = []
        self.tokens = self.split(text)[::-1]

    def split(self, text: str) -> list[str]:
        if len(text) > 10 * MAX_TOKENS:
            raise NotConstant(f"it is over the limit of {MAX_TOKENS:,} tokens")
        if self.dialect == "c":
            text = _CAST.sub(lambda cast: f" {CAST}{cast[cast.lastindex or 0]} ", text)
        elif self.dialect == "python":
            text = _WRAPPER.sub("", text)
        return self.charged(_TOKEN.findall(text))

    def charged(self, tokens: list[str]) -> list[str]:
        self.budget -= len(tokens) + 1
        if self.budget < 0:
            raise NotConstant(f"it refers to itself, or is over the limit of {MAX_TOKENS:,} tokens")
        return tokens

    def peek(self) -> str:
        while self.tokens and self.lookup and (meaning := self.lookup(self.tokens[-1])):
            self.tokens.pop()
            body = self.split(meaning.body)
            if meaning.parameters is not None:
                given = dict(zip(meaning.parameters, self.arguments(), strict=False))
                body = [replacement for token in body for replacement in self.charged(given.get(token, [token]))]
            self.tokens.extend(reversed(body))
        return self.tokens[-1] if self.tokens else ""

    def take(self, expected: str = "") -> str:
        token = self.peek()
        if not token or (expected and token != expected):
            raise NotConstant(f"{token[:40]!r} is unexpected" if token else "it ends too soon")
        return self.tokens.pop()

    def arguments(self) -> list[list[str]]:
        self.take("(")
        collected: list[list[str]] = [[]]
        depth = 0
        while self.tokens and ((token := self.tokens.pop()) != ")" or depth):
            depth += (token == "(") - (token == ")")
            if token == "," and not depth:
                collected.append([])
            else:
                collected[-1].append(token)
        return collected

    def expression(self, depth: int, lowest: int = 0) -> _Int | None:
        left = self.operand(depth + 1)
        while (rank := _PRECEDENCE[self.dialect].get(self.peek(), -1)) > lowest:
            symbol = self.take()
            left = self.binary(symbol, left, self.expression(depth + 1, rank - (symbol == "**")))
        if not lowest and self.dialect == "c" and self.peek() == "?":
            _, yes, _, no = self.take(), self.expression(depth + 1), self.take(":"), self.expression(depth + 1)
            if not (left and yes and no):  # the branch not taken still has a say in the type
                return None
            return _wrapped((yes if left.value else no).value, *max(yes[1:], no[1:]))
        return left

    def operand(self, depth: int) -> _Int | None:
        if depth > 2 * MAX_DEPTH:
            raise NotConstant(f"it nests deeper than the limit of {MAX_DEPTH}")
        token = self.take()
        if token == "(":
            inner = self.expression(depth + 1)
            self.take(")")
            return inner
        if token == "%" and self.tokens:  # in inline assembly, %0 names an operand
            self.tokens[-1] = f"%{self.tokens[-1]}"
            return self.operand(depth + 1)
        if token[0].isdigit():
            return _literal(token, self.dialect)
        if token in ("-", "+", "~", "!") or (token[0] == CAST and token[1:] in C_TYPES):
            # Python's ** binds tighter than a sign on its left.
            inner = self.expression(depth, 6) if self.dialect == "python" else self.operand(depth + 1)
            return inner and self.unary(token, inner)
        if not (token[0].isalpha() or token[0] in "_.$%" or token.startswith("::")):
            raise NotConstant(f"{token!r} is unexpected")
        self.unknown.append(token)
        if self.peek() == "(":
            self.arguments()
        return None

    def unary(self, symbol: str, inner: _Int) -> _Int:
        if symbol[0] == CAST:
            cast = _wrapped(inner.value, *C_TYPES[symbol[1:]])
            return cast if cast.bits >= 32 else _Int(cast.value, 32)
        if symbol == "!":
            return _Int(int(not inner.value), 32 if self.dialect == "c" else inner.bits)
        value = {"-": -inner.value, "+": inner.value, "~": ~inner.value}[symbol]
        return _wrapped(value, inner.bits, inner.unsigned)

    def binary(self, symbol: str, left: _Int | None, right: _Int | None) -> _Int | None:
        truth_bits = 64 if self.dialect == "asm" else 32
        if symbol in ("&&", "||"):
            decisive = symbol == "||"
            if any(side and bool(side.value) == decisive for side in (left, right)):
                return _Int(int(decisive), truth_bits)
            return left and right and _Int(int(not decisive), truth_bits)
        if not (left and right):
            return None
        if symbol in ("<<", ">>", "**"):
            bits, unsigned, a, b = left.bits, left.unsigned, left.value, right.value
            if not 0 <= b < (bits or MAX_BITS):
                raise NotConstant(f"{symbol} {b} is out of range: the limit is {(bits or MAX_BITS) - 1}")
            if (symbol, self.dialect) == (">>", "asm"):
                a %= 1 << 64
        else:
            bits, unsigned = max(left[1:], right[1:])
            a, b = _wrapped(left.value, bits, unsigned).value, _wrapped(right.value, bits, unsigned).value
        if symbol in _COMPARE:
            return _Int(_COMPARE[symbol](a, b) * (-1 if self.dialect == "asm" else 1), truth_bits)
        if symbol in ("/", "//", "%") and not b:
            raise NotConstant("it divides by zero")
        if symbol in ("/", "%") and self.dialect != "python":
            quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
            return _wrapped(quotient if symbol == "/" else a - quotient * b, bits, unsigned)
        return _wrapped(_ARITHMETIC[symbol](a, b), bits, unsigned)


def not_constant(text: str, cause: str) -> NotConstant:
    return NotConstant(f"`{' '.join(text[:200].split())[:60]}` is not a constant: {cause}.")


def _evaluated(text: str, dialect: Dialect, lookup: Lookup | None) -> _Int:
    try:
        parser = _Parser(text, dialect, lookup)
        result = parser.expression(0)
        if result is None:
            name = parser.unknown[0]
            raise NotConstant(_DOUBTS.get(name) or f"the value of {name[:40]} is not known here")
        if parser.peek():
            raise NotConstant(f"{parser.peek()[:40]!r} is unexpected")
    except NotConstant as cause:
        raise not_constant(text, str(cause)) from None
    return result


def evaluate(text: str, dialect: Dialect, lookup: Lookup | None = None) -> int:
    """The value of `text`. Raises NotConstant, with the cause, where it has none."""
    if text.isascii() and text.isdigit() and len(text) < 10 and (text[0] != "0" or text == "0"):
        return int(text)
    return _evaluated(text, dialect, lookup).value


def c_constant(text: str, lookup: Lookup | None = None) -> Definition:
    """A C expression's value, written so that it keeps its type."""
    value, bits, unsigned = _evaluated(text, "c", lookup)
    return Definition(f"(({'uint' if unsigned else 'int'}{bits}_t){value % (1 << bits):#x})")


def reading(text: str, value: int, dialect: Dialect) -> str:
    """Which way `text` was read, for the user to check."""
    if re.fullmatch(r"[$A-Za-z_][\w.]*", text := text.strip()):
        return f"the constant {text.replace('$', '%')}, which is {value:#x}"
    text = text.lower()
    if not re.fullmatch(r"-?\d[\w']*", text):
        return f"{value:#x}, by the rules of {({'c': 'C', 'python': 'Python', 'asm': 'the assembler'})[dialect]}"
    digits = text.lstrip("-")
    if digits[:2] == "0x" or digits[-1] == "h":
        return "hexadecimal"
    if digits[:2] == "0b":
        return "binary"
    return "octal" if re.match(r"0[\do]", digits) else "decimal"
