"""One walk over a file's statements, which records each scope's bindings and where its calls and strings stand."""

import ast
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import count

from flyviz.scanners.python.scopes import ANY_NAME, Binding, Block, Place, Scope

_ALWAYS_WALKED = r":=|\b(?:globals|locals|vars|exec)\s*\("
_REBIND_ANY_NAME = ("globals", "exec", "locals", "vars")
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
GpuTest = Callable[[ast.expr], tuple[bool, bool]]
"""Whether an `if`'s body, and its `else`, are surely built for this GPU."""


def _parameters(arguments: ast.arguments) -> list[str]:
    given = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return [parameter.arg for parameter in given if parameter]


def _is_a_plain_sequence(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Tuple | ast.List) and not any(isinstance(item, ast.Starred) for item in node.elts)


class Binder:
    """Only the expressions on lines that match `wanted` are walked, which spares most of a file."""

    def __init__(self, body: list[ast.stmt], text: str, wanted: str, gpu_test: GpuTest) -> None:
        pattern = re.compile(f"{wanted}|{_ALWAYS_WALKED}")
        self._lines = [number for number, line in enumerate(text.split("\n"), 1) if pattern.search(line)]
        self._gpu_test, self._steps = gpu_test, count(1)
        self._module = Scope("module")
        self.expressions: list[tuple[ast.expr, Place]] = []  # outer ones first
        self.prose: set[ast.expr] = set()  # docstrings and errors' messages
        self._statements(body, self._module, Block())

    def _statements(self, body: Iterable[ast.stmt], scope: Scope, block: Block) -> None:
        for statement in body:
            self._statement(statement, Place(scope, block, next(self._steps)))
        block.end = next(self._steps)

    def _inside(self, place: Place, is_loop: bool = False, is_for_this_gpu: bool = True) -> Place:
        step = next(self._steps)
        is_for_this_gpu = is_for_this_gpu and place.block.is_for_this_gpu
        block = Block(place.block, step, step, step, is_loop, is_for_this_gpu)
        return Place(place.scope, block, next(self._steps))

    def _nested(self, body: list[ast.stmt], inside: Place) -> None:
        self._statements(body, inside.scope, inside.block)

    def _new_scope(self, scope: Scope, place: Place, names: Iterable[str]) -> Place:
        inside = Place(scope, Block(is_for_this_gpu=place.block.is_for_this_gpu), next(self._steps))
        for name in names:
            self._bind(name, Binding(None, inside))
        return inside

    def _statement(self, node: ast.stmt, place: Place) -> None:
        match node:
            case ast.Assign(targets, value):
                self._walk([value, *targets], place)
                for target in targets:
                    self._assign(target, value, place)
            case ast.AnnAssign(target, _, value):
                self._walk([value, target], place)
                self._assign(target, value, place)
            case ast.AugAssign(target, operator, value):
                self._walk([value, target], place)
                self._assign(target, ast.BinOp(target, operator, value), place)
            case ast.Delete(targets):
                self._walk(targets, place)
                for target in targets:
                    self._assign(target, None, place)
            case ast.Import(names) | ast.ImportFrom(_, names):
                origin = node if isinstance(node, ast.ImportFrom) else None
                for alias in names:
                    self._bind(alias.asname or alias.name.partition(".")[0], Binding(origin, place))
            case ast.Global(names):
                place.scope.globals.update(names)
            case ast.Nonlocal(names):
                place.scope.nonlocals.update(names)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._definition(node, place)
            case _:
                self._control(node, place)

    def _control(self, node: ast.stmt, place: Place) -> None:
        match node:
            case ast.If():
                self._branches(node, place)
            case ast.While(test, body, orelse):
                self._walk([test], inside := self._inside(place, is_loop=True))
                self._nested(body, inside)
                self._nested(orelse, self._inside(place))
            case ast.For(target, items, body, orelse) | ast.AsyncFor(target, items, body, orelse):
                self._walk([items], place)
                self._assign(target, None, inside := self._inside(place, is_loop=True))
                self._nested(body, inside)
                self._nested(orelse, self._inside(place))
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    self._walk([item.context_expr], place := place._replace(step=next(self._steps)))
                    self._assign(item.optional_vars, None, place)
                self._nested(body, self._inside(place))  # a block, since the manager may swallow an exception
            case ast.Try(body, handlers, orelse, final) | ast.TryStar(body, handlers, orelse, final):
                self._nested(body, self._inside(place))
                for handler in handlers:
                    self._walk([handler.type], inside := self._inside(place))
                    self._bind(handler.name, Binding(None, inside))
                    self._nested(handler.body, inside)
                self._nested(orelse, self._inside(place))
                self._nested(final, self._inside(place))
            case ast.Match(subject, cases):
                self._walk([subject], place)
                for case in cases:
                    inside = self._inside(place)
                    for pattern in ast.walk(case.pattern):
                        self._bind(
                            getattr(pattern, "name", None) or getattr(pattern, "rest", None), Binding(None, inside)
                        )
                    self._walk([case.guard], inside._replace(step=next(self._steps)))
                    self._nested(case.body, inside)
            case ast.Expr(ast.Constant() as prose) | ast.Raise(ast.expr() as prose, None):
                self.prose.add(prose)
                self._walk([prose], place)
            case _:
                self._walk([child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)], place)
                self._assign(getattr(node, "name", None), None, place)  # `type Name = ...`

    def _branches(self, node: ast.If, place: Place) -> None:
        while True:  # along a chain of `elif`s, which may be too long to recurse on
            self._walk([node.test], place)
            body_is_ours, else_is_ours = self._gpu_test(node.test)
            self._nested(node.body, body := self._inside(place, is_for_this_gpu=body_is_ours))
            place = self._inside(place, is_for_this_gpu=else_is_ours)
            place.block.entered_from = body.block.start
            if len(node.orelse) != 1 or not isinstance(node.orelse[0], ast.If):
                break
            node = node.orelse[0]
        self._nested(node.orelse, place)

    def _definition(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, place: Place) -> None:
        self._walk(node.decorator_list, place)
        outside = place
        if generics := getattr(node, "type_params", ()):
            outside = self._new_scope(Scope("function", place), place, [generic.name for generic in generics])
        if isinstance(node, ast.ClassDef):
            self._walk([*node.bases, *(keyword.value for keyword in node.keywords)], place)
            inside = self._new_scope(Scope("class", outside), place, ())
        else:
            self._walk([*node.args.defaults, *node.args.kw_defaults], place)
            inside = self._new_scope(Scope("function", outside), place, _parameters(node.args))
        self._nested(node.body, inside)
        self._bind(node.name, Binding(node if isinstance(node, ast.FunctionDef) else None, place, inside.scope))

    def _assign(self, target: ast.AST | None, value: ast.expr | None, place: Place) -> None:
        if isinstance(target, ast.Name):
            self._bind(target.id, Binding(value, place))
        elif isinstance(target, ast.Starred):
            self._assign(target.value, None, place)
        elif isinstance(target, ast.Tuple | ast.List):
            items: list[ast.expr | None] = [None] * len(target.elts)
            if value and _is_a_plain_sequence(target):
                items = [ast.Subscript(value, ast.Constant(index), ast.Load()) for index in range(len(items))]
                if isinstance(value, ast.Tuple | ast.List) and _is_a_plain_sequence(value):
                    items = [*value.elts] if len(value.elts) == len(items) else [None] * len(items)
            for part, item in zip(target.elts, items, strict=True):
                self._assign(part, item, place)

    def _bind(self, name: str | None, binding: Binding) -> None:
        if not name:
            return
        scope = binding.place.scope
        scope.bindings.setdefault(name, []).append(binding)
        if name in scope.globals and scope is not self._module:
            self._module.volatile.add(name)
        if name in scope.nonlocals:
            _make_volatile(name, scope.defined_at)

    def _walk(self, nodes: Iterable[ast.expr | None], place: Place) -> None:
        pending: list[tuple[ast.AST, Place]] = [(node, place) for node in nodes if node]
        while pending:
            node, here = pending.pop()
            if isinstance(node, ast.expr):
                if not self._is_wanted(node):
                    continue
                self.expressions.append((node, here))
            if isinstance(node, ast.NamedExpr):
                # Its place in the order of evaluation is not followed, so it counts as happening at any time.
                self._bind_at_any_time(node.target.id, place)
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _REBIND_ANY_NAME:
                self._bind_any_name(node.func.id, node, here)
            elif isinstance(node, ast.Lambda):
                pending += [(default, here) for default in (*node.args.defaults, *node.args.kw_defaults) if default]
                pending.append((node.body, self._new_scope(Scope("function", here), here, _parameters(node.args))))
                continue
            elif isinstance(node, _Comprehension):
                pending += self._comprehension(node, here)
                continue
            pending += [(child, here) for child in ast.iter_child_nodes(node)]

    def _is_wanted(self, node: ast.expr) -> bool:
        if not hasattr(node, "lineno"):
            return False
        index = bisect_left(self._lines, node.lineno)
        return index < len(self._lines) and self._lines[index] <= (node.end_lineno or node.lineno)

    def _comprehension(self, node: _Comprehension, place: Place) -> list[tuple[ast.AST, Place]]:
        first, *others = node.generators
        targets = [name for loop in node.generators for name in ast.walk(loop.target) if isinstance(name, ast.Name)]
        scope = Scope("function" if isinstance(node, ast.GeneratorExp) else "comprehension", place)
        inside = self._new_scope(scope, place, [name.id for name in targets])
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        return [(first.iter, place), *((part, inside) for part in (*first.ifs, *others, *results))]

    def _bind_at_any_time(self, name: str, place: Place) -> None:
        self._bind(name, Binding(None, place))
        place.scope.volatile.add(name)

    def _bind_any_name(self, builtin: str, call: ast.Call, place: Place) -> None:
        if builtin == "vars" and call.args:
            return
        if builtin in ("globals", "exec"):
            self._module.volatile.add(ANY_NAME)
        if place.scope.kind != "function":  # a function's variables cannot be written through its `locals()`
            place.scope.volatile.add(ANY_NAME)


def _make_volatile(name: str, place: Place | None) -> None:
    """In every function round this place, since the one that owns the name may bind it further down."""
    while place and place.scope.defined_at:
        place.scope.volatile.add(name)
        place = place.scope.defined_at
