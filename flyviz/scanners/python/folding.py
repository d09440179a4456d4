"""Works out Python's constant expressions, and calls of the file's small pure functions. It runs none of the file."""

import ast
import operator
import re
from functools import cache
from typing import NamedTuple

from flyviz.scanners.python.operators import BUILTINS, OPERATORS, apply, binary
from flyviz.scanners.python.scopes import Binding, Block, Place, binding_of, bindings_of
from flyviz.syntax.constants import MAX_DEPTH, NotConstant

MAX_STEPS = 1000

_FLYDSL_MASKS = {"mask_mfma": 0x008, "mask_vmem_rd": 0x020, "mask_dsrd": 0x100, "mask_dswr": 0x200}
_FLYDSL_INTEGER = re.compile(r"(U?)[iI]nt(8|16|32|64)")
_HARMLESS_DECORATORS = ("cache", "lru_cache")
_SMALL_FORMAT = re.compile(r"#?0?\d?[dxXobs]?")


class Typed(NamedTuple):
    """A FlyDSL integer such as `fx.Int32(3)`. Its arithmetic wraps, and is not followed."""

    number: int


class _Frame(NamedTuple):
    place: Place
    variables: dict[str, object]  # those of a call that is being folded


def last_name(node: ast.expr) -> str:
    """`c`, of `a.b.c` or `c`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _unknown(node: ast.expr) -> NotConstant:
    name = last_name(node.func if isinstance(node, ast.Call) else node)
    return NotConstant(f"the value of {name[:40] or 'a part of it'} is not known here")


class Folder:
    """Values are integers, strings, None and flat tuples of them. Nothing that can be changed in place is followed."""

    def __init__(self) -> None:
        self._settled: dict[Binding, object] = {}
        self._is_pure = cache(_is_pure)
        self._steps = self._depth = 0

    def value(self, node: ast.expr, place: Place) -> object:
        """Raises NotConstant with the cause."""
        self._steps = self._depth = 0
        return self._value(node, _Frame(place, {}))

    def _value(self, node: ast.expr, frame: _Frame) -> object:
        self._steps += 1
        self._depth += 1
        try:
            if self._steps > MAX_STEPS or self._depth > MAX_DEPTH:
                raise NotConstant(f"it is over the limit of {MAX_STEPS:,} steps or {MAX_DEPTH} levels")
            return self._fold(node, frame)
        finally:
            self._depth -= 1

    def _fold(self, node: ast.expr, frame: _Frame) -> object:
        match node:
            case ast.Constant(int() | str() | None):
                return apply(lambda: node.value)
            case ast.Name():
                return self._variable(node, frame)
            case ast.Attribute(owner, name) if name in _FLYDSL_MASKS and last_name(owner).endswith("rocdl"):
                return _FLYDSL_MASKS[name]
            case ast.BinOp(left, symbol, right):
                return binary(symbol, self._value(left, frame), self._value(right, frame))
            case ast.UnaryOp(sign, operand):
                return apply(OPERATORS[type(sign)], self._value(operand, frame))
            case ast.BoolOp(connective, operands):
                for operand in operands:
                    result = self._value(operand, frame)
                    if apply(bool, result) == isinstance(connective, ast.Or):
                        break
                return result
            case ast.Compare():
                return self._comparison(node, frame)
            case ast.IfExp(test, body, otherwise):
                return self._value(body if apply(bool, self._value(test, frame)) else otherwise, frame)
            case ast.Tuple(items):
                values = tuple(self._value(item, frame) for item in items)
                if not any(isinstance(item, tuple) for item in values):
                    return values
            case ast.Subscript(sequence, index):
                return apply(operator.getitem, self._value(sequence, frame), self._value(index, frame))
            case ast.JoinedStr(parts):
                return apply("".join, tuple(self._value(part, frame) for part in parts))
            case ast.FormattedValue(inner, -1, specification):
                style = self._value(specification, frame) if specification else ""
                if _SMALL_FORMAT.fullmatch(str(style)):
                    return apply(format, self._value(inner, frame), style)
            case ast.Call():
                return self._call(node, frame)
        raise _unknown(node)

    def _variable(self, node: ast.Name, frame: _Frame) -> object:
        if node.id in frame.variables:
            return frame.variables[node.id]
        binding = binding_of(node.id, frame.place)
        if binding is None or not isinstance(binding.value, ast.expr):
            raise _unknown(node)
        if binding not in self._settled:
            self._settled[binding] = self._value(binding.value, _Frame(binding.place, {}))
        return self._settled[binding]

    def _comparison(self, node: ast.Compare, frame: _Frame) -> bool:
        left = self._value(node.left, frame)
        for symbol, operand in zip(node.ops, node.comparators, strict=True):
            right = self._value(operand, frame)
            is_identity = isinstance(symbol, ast.Is | ast.IsNot)
            if type(symbol) not in OPERATORS or (is_identity and None not in (left, right)):
                raise _unknown(node)
            if not apply(OPERATORS[type(symbol)], left, right):
                return False
            left = right
        return True

    def _call(self, node: ast.Call, frame: _Frame) -> object:
        name = last_name(node.func)
        bindings = bindings_of(name, frame.place) if isinstance(node.func, ast.Name) else []
        if bindings and not all(isinstance(binding.value, ast.ImportFrom) for binding in bindings[:9]):
            return self._helper(node, binding_of(name, frame.place), frame)
        if node.keywords:
            raise _unknown(node)
        if name in BUILTINS and isinstance(node.func, ast.Name) and not bindings:
            return apply(BUILTINS[name], *(self._value(argument, frame) for argument in node.args))
        if name == "const_expr" and len(node.args) == 1:
            return self._value(node.args[0], frame)
        if (integer := _FLYDSL_INTEGER.fullmatch(name)) and len(node.args) == 1:
            number, bits = self._value(node.args[0], frame), int(integer[2])
            lowest = 0 if integer[1] else -1 << bits - 1
            if isinstance(number, int) and lowest <= number < lowest + (1 << bits):
                return Typed(number)
        raise _unknown(node)

    def _helper(self, call: ast.Call, binding: Binding | None, caller: _Frame) -> object:
        if not (binding and binding.body and isinstance(binding.value, ast.FunctionDef)):
            raise _unknown(call)
        if not self._is_pure(binding.value):
            raise _unknown(call)
        variables = self._arguments(call, binding.value.args, caller, _Frame(binding.place, {}))
        # At step 0 none of the function's own bindings has been made, so a variable is in the frame or unknown.
        frame = _Frame(Place(binding.body, Block(), 0), variables)
        returned = self._run(binding.value.body, frame, call)
        return self._value(returned.value, frame) if returned and returned.value else None

    def _arguments(
        self, call: ast.Call, signature: ast.arguments, caller: _Frame, definer: _Frame
    ) -> dict[str, object]:
        positional = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
        named = [parameter.arg for parameter in signature.kwonlyargs]
        if len(call.args) > len(positional):
            raise _unknown(call)
        given = {name: self._value(node, caller) for name, node in zip(positional, call.args, strict=False)}
        for keyword in call.keywords:
            if keyword.arg in given or keyword.arg not in (*positional[len(signature.posonlyargs) :], *named):
                raise _unknown(call)
            given[str(keyword.arg)] = self._value(keyword.value, caller)
        defaults: dict[str, ast.expr | None] = dict(zip(named, signature.kw_defaults, strict=True))
        defaults.update(zip(reversed(positional), reversed(signature.defaults), strict=False))
        for name in (*positional, *named):
            if name not in given:
                if (default := defaults.get(name)) is None:
                    raise _unknown(call)
                given[name] = self._value(default, definer)
        return given

    def _run(self, body: list[ast.stmt], frame: _Frame, call: ast.Call) -> ast.Return | None:
        for statement in body:
            match statement:
                case ast.Return():
                    return statement
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    frame.variables[name] = self._value(value, frame)
                case ast.AugAssign(ast.Name(name) as target, symbol, value):
                    frame.variables[name] = self._value(ast.BinOp(target, symbol, value), frame)
                case ast.If(test, then, otherwise):
                    if returned := self._run(then if apply(bool, self._value(test, frame)) else otherwise, frame, call):
                        return returned
                case ast.Assert(test) if apply(bool, self._value(test, frame)):
                    pass
                case ast.Expr(ast.Constant()) | ast.Pass():
                    self._steps += 1
                case _:
                    raise _unknown(call)
        return None


def _is_pure(function: ast.FunctionDef) -> bool:
    """Whether a call means what its statements say. A `yield` or `global` changes that, even if not reached."""
    decorators = (node.func if isinstance(node, ast.Call) else node for node in function.decorator_list)
    if any(last_name(decorator) not in _HARMLESS_DECORATORS for decorator in decorators):
        return False
    return not any(
        isinstance(node, ast.Yield | ast.YieldFrom | ast.Global | ast.Nonlocal) for node in ast.walk(function)
    )
