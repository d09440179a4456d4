"""Finds a FlyDSL file's builders and launchers by reading it. Nothing is run."""

import ast

from flyviz.lowering.frontends.python_functions import call_of, functions_in, is_jit, with_their_users


def _launches(function: ast.AST) -> bool:
    called = (node.func for node in ast.walk(function) if isinstance(node, ast.Call))
    return any(isinstance(callee, ast.Attribute) and callee.attr == "launch" for callee in called)


def _is_a_launchers_helper(function: ast.AST) -> bool:
    """It launches, and neither is a launcher nor makes one."""
    return _launches(function) and not any(map(is_jit, ast.walk(function)))


def offers(text: str) -> tuple[str, ...]:
    """Expressions for `call`: builders and launchers first, then the functions that use them."""
    functions = functions_in(text)
    names = with_their_users([name for name, node in functions.items() if _launches(node)], functions)
    return tuple(call_of(functions[name]) for name in names if not _is_a_launchers_helper(functions[name]))
