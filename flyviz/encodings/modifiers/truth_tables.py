"""Between bitop3's truth tables and Boolean expressions in a, b and c."""

import ast
import operator
from functools import cache
from itertools import permutations, product
from typing import NamedTuple

from flyviz.findings import FlyvizError

# Bit 4a + 2b + c of a table is the result for those inputs, so an expression of these three numbers is its own table.
_INPUTS = {"a": 0xF0, "b": 0xCC, "c": 0xAA}
_NAMES = {
    name: table
    for spellings in ("a b c", "src0 src1 src2", "s0 s1 s2", "x y z")
    for name, table in zip(spellings.split(), _INPUTS.values(), strict=True)
}
_ALL = 0xFF
_OPERATORS = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_NODES = {ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor}
_LONGEST = 300


class _Expression(NamedTuple):
    text: str
    symbol: str = ""  # its outermost binary operator

    def under(self, symbol: str) -> str:
        return self.text if self.symbol in ("", symbol) else f"({self.text})"


def _letters(expression: _Expression) -> str:
    return "".join(filter(str.isalpha, expression.text))


def _readability(expression: _Expression) -> tuple[int, int, int, str]:
    text = expression.text
    return len(_letters(expression)), text.count("~"), text.count("("), _letters(expression)


def _next_size(by_size: list[dict[int, _Expression]], known: dict[int, _Expression]) -> dict[int, _Expression]:
    """The tables that first appear with one more operator, each in its most readable spelling."""
    candidates = [(table ^ _ALL, _Expression(f"~{inner.under('~')}")) for table, inner in by_size[-1].items()]
    for lefts, rights in zip(by_size, reversed(by_size), strict=True):
        for (left_table, left), (right_table, right) in product(lefts.items(), rights.items()):
            for symbol, apply in _OPERATORS.items():
                if (table := apply(left_table, right_table)) not in known:
                    text = f"{left.under(symbol)} {symbol} {right.under(symbol)}"
                    candidates.append((table, _Expression(text, symbol)))
    candidates.sort(key=lambda candidate: _readability(candidate[1]), reverse=True)
    return {table: expression for table, expression in candidates if table not in known}


@cache
def _up_to(size: int) -> tuple[list[dict[int, _Expression]], dict[int, _Expression]]:
    """The expressions of at most `size` operators: by their size, and all together."""
    if size == 0:
        inputs = {table: _Expression(name) for name, table in _INPUTS.items()}
        return [inputs], {0: _Expression("0"), _ALL: _Expression("~0"), **inputs}
    by_size, known = _up_to(size - 1)
    new = _next_size(by_size, known)
    return [*by_size, new], known | new


def simplest(table: int) -> str:
    """An expression with the fewest of the operators &, |, ^ and ~."""
    size = 0
    while table not in _up_to(size)[1]:
        size += 1
    return _up_to(size)[1][table].text


def nickname(table: int) -> str:
    """For the functions whose shortest expression hides what they are for."""
    for (mask, chooser), (one, if_set), (other, if_clear) in permutations(_INPUTS.items()):
        if table == chooser & if_set | ~chooser & if_clear:
            return f"{one} where {mask} is set, and {other} elsewhere"
    return "the majority of the three" if table == 0xE8 else ""


def _table_of(node: ast.expr) -> int:
    match node:
        case ast.Name(name) if name.lower() in _NAMES:
            return _NAMES[name.lower()]
        case ast.Constant(0):
            return 0
        case ast.UnaryOp(ast.Invert(), operand):
            return _table_of(operand) ^ _ALL
        case ast.BinOp(left, symbol, right) if type(symbol) in _NODES:
            return int(_NODES[type(symbol)](_table_of(left), _table_of(right)))
    raise SyntaxError


def table_of(expression: str) -> int:
    """The expression is parsed, and never run."""
    if len(expression) > _LONGEST:
        raise FlyvizError(f"An expression for a truth table may have {_LONGEST} characters.")
    try:
        return _table_of(ast.parse(expression.strip(), mode="eval").body)
    except (SyntaxError, ValueError, MemoryError):
        raise FlyvizError(
            f"{expression[:60]!r} is not an expression of a, b and c (or src0, src1 and src2) with &, |, ^ and ~."
        ) from None
