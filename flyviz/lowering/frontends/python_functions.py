"""Reads a Python file's functions, to offer calls of them. Nothing is run."""

import ast
import textwrap
import warnings
from collections.abc import Iterator, Mapping


def _last_name(node: ast.AST) -> str:
    """`jit` for `jit`, `flyc.jit` and `flyc.jit()`."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "attr", None) or getattr(node, "id", "")


def is_jit(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and "jit" in map(_last_name, node.decorator_list)


def _parameters(function: ast.FunctionDef) -> Iterator[str]:
    """Each with its default, or else `...`. Of a launcher's, only those that are fixed as it compiles."""
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + [*arguments.defaults, *arguments.kw_defaults]
    for parameter, default in zip([*positional, *arguments.kwonlyargs], defaults, strict=True):
        annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
        if not is_jit(function) or "Constexpr" in annotation or "type[" in annotation.lower():
            value = ast.unparse(default) if default else "..."
            yield value if parameter in arguments.posonlyargs else f"{parameter.arg}={value}"


def functions_in(text: str) -> dict[str, ast.FunctionDef]:
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(textwrap.dedent(text)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef)}


def names_in(function: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}


def with_their_users(names: list[str], functions: Mapping[str, ast.FunctionDef]) -> list[str]:
    """Then the functions that use them, and so on. Private ones are last."""
    uses, chosen = {name: names_in(node) for name, node in functions.items()}, list(names)
    for name in chosen:  # grows as it goes
        chosen += [user for user in functions if name in uses[user] and user not in chosen]
    return sorted(chosen, key=lambda name: name.startswith("_"))


def call_of(function: ast.FunctionDef) -> str:
    return f"{function.name}({', '.join(_parameters(function))})"


def unfilled(call: str) -> list[str]:
    """The parameters that `call` still leaves at an offer's `...`."""
    try:
        keywords = [node for node in ast.walk(ast.parse(call.strip(), mode="eval")) if isinstance(node, ast.keyword)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return [
        str(keyword.arg)
        for keyword in keywords
        if isinstance(keyword.value, ast.Constant) and keyword.value.value is ...
    ]
