"""Finds what could launch a Triton file's kernels by reading it. Nothing is run."""

import ast
from collections.abc import Iterator

from flyviz.lowering.frontends.python_functions import call_of, functions_in, is_jit, names_in, with_their_users


def _launches(function: ast.AST) -> bool:
    """As in `kernel[grid](...)`."""
    return any(isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript) for node in ast.walk(function))


def _gives_a_value(function: ast.AST) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))


def kernels(text: str) -> list[str]:
    """The `@triton.jit` functions but the helpers: those that another one names, or that return a value."""
    jits = {name: node for name, node in functions_in(text).items() if is_jit(node)}
    used = {name for user, node in jits.items() for name in names_in(node) if name != user}
    return [name for name, node in jits.items() if name not in used and not _gives_a_value(node)]


def wrappers(text: str) -> Iterator[str]:
    """The plain functions that launch, and then those that use them. Private ones are last."""
    functions = {name: node for name, node in functions_in(text).items() if not is_jit(node)}
    names = with_their_users([name for name, node in functions.items() if _launches(node)], functions)
    return (call_of(functions[name]) for name in names)


def offers(text: str) -> tuple[str, ...]:
    """Expressions for `call`. A kernel's bare name goes with `arguments`."""
    return (*wrappers(text), *kernels(text))
