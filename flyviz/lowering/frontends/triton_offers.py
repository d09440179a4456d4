"""Finds what could launch a Triton file's kernels by reading it. Nothing is run."""

import ast
from collections.abc import Iterator

from flyviz.lowering.frontends.flydsl_offers import _functions, _is_jit, _parameters


def _names(function: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}


def _launches(function: ast.AST) -> bool:
    """As in `kernel[grid](...)`."""
    return any(isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript) for node in ast.walk(function))


def _gives_a_value(function: ast.AST) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))


def kernels(text: str) -> list[str]:
    """The `@triton.jit` functions but the helpers: those that another one names, or that return a value."""
    jits = {name: node for name, node in _functions(text).items() if _is_jit(node)}
    used = {name for user, node in jits.items() for name in _names(node) if name != user}
    return [name for name, node in jits.items() if name not in used and not _gives_a_value(node)]


def wrappers(text: str) -> Iterator[str]:
    """The plain functions that launch, and then those that use them. Private ones are last."""
    functions = {name: node for name, node in _functions(text).items() if not _is_jit(node)}
    uses = {name: _names(node) for name, node in functions.items()}
    found = [name for name, node in functions.items() if _launches(node)]
    for name in found:  # grows as it goes
        found += [user for user in functions if name in uses[user] and user not in found]
    for name in sorted(found, key=lambda name: name.startswith("_")):
        yield f"{name}({', '.join(_parameters(functions[name]))})"


def offers(text: str) -> tuple[str, ...]:
    """Expressions for `call`. A kernel's bare name goes with `arguments`."""
    return (*wrappers(text), *kernels(text))
