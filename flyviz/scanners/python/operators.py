"""Python's operators and a few of its builtins, applied to plain values within limits on the result's size."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from flyviz.syntax.constants import MAX_BITS, NotConstant

MAX_LENGTH = 4000  # of a string or a tuple

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.BitAnd: operator.and_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
}
BUILTINS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "len": len,
    "int": int,
    "bool": bool,
    "str": str,
    "hex": hex,
}


def apply(function: Callable[..., Any], *operands: object) -> object:
    if not all(isinstance(operand, int | str | None) or type(operand) is tuple for operand in operands):
        raise NotConstant("FlyDSL works it out")
    try:
        result = function(*operands)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise NotConstant(f"Python raises {type(error).__name__} for it") from None
    if isinstance(result, int) and result.bit_length() > MAX_BITS:
        raise NotConstant(f"it grows past the limit of {MAX_BITS} bits")
    if isinstance(result, str | tuple) and len(result) > MAX_LENGTH:
        raise NotConstant(f"it grows past the limit of {MAX_LENGTH:,} items")
    return result


def binary(symbol: ast.operator, left: object, right: object) -> object:
    are_numbers = isinstance(left, int) and isinstance(right, int)
    if type(symbol) not in OPERATORS or not (are_numbers or isinstance(symbol, ast.Add)):
        raise NotConstant("it is not arithmetic on whole numbers")
    if isinstance(symbol, ast.LShift | ast.Pow) and isinstance(right, int) and not 0 <= right < MAX_BITS:
        raise NotConstant(f"{right} is out of range for a shift or a power: the limit is {MAX_BITS - 1}")
    return apply(OPERATORS[type(symbol)], left, right)
