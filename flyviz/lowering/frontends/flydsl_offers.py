"""Finds a FlyDSL file's builders and launchers by reading it. Nothing is run."""

import ast
import textwrap
import warnings
from collections.abc import Iterator


def _last_name(node: ast.AST) -> str:
    """`jit` for `jit`, `flyc.jit` and `flyc.jit()`."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _is_jit(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and "jit" in map(_last_name, node.decorator_list)


def _launches(function: ast.AST) -> bool:
    called = (node.func for node in ast.walk(function) if isinstance(node, ast.Call))
    return any(isinstance(each, ast.Attribute) and each.attr == "launch" for each in called)


def _parameters(function: ast.FunctionDef) -> Iterator[str]:
    """Each with its default, or else `...`. Of a launcher's, only those that are fixed as it compiles."""
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + [*arguments.defaults, *arguments.kw_defaults]
    for parameter, default in zip([*positional, *arguments.kwonlyargs], defaults, strict=True):
        annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
        if not _is_jit(function) or "Constexpr" in annotation or "type[" in annotation.lower():
            value = ast.unparse(default) if default else "..."
            yield value if parameter in arguments.posonlyargs else f"{parameter.arg}={value}"


def _functions(text: str) -> dict[str, ast.FunctionDef]:
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(textwrap.dedent(text)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef)}


def offers(text: str) -> tuple[str, ...]:
    """Expressions for `call`: builders and launchers first, then the functions that use them. Private ones are last."""
    functions = _functions(text)
    uses = {
        name: {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} for name, node in functions.items()
    }
    found = [name for name, node in functions.items() if _launches(node)]
    for name in found:  # grows as it goes
        found += [user for user in functions if name in uses[user] and user not in found]
    # A plain function that launches is a launcher's helper, unless it also makes that launcher.
    helpers = {
        name for name in found if _launches(functions[name]) and not any(map(_is_jit, ast.walk(functions[name])))
    }
    names = sorted((name for name in found if name not in helpers), key=lambda name: name.startswith("_"))
    return tuple(f"{name}({', '.join(_parameters(functions[name]))})" for name in names)


def unfilled(call: str) -> list[str]:
    """The parameters that `call` still leaves at an offer's `...`."""
    try:
        keywords = [node for node in ast.walk(ast.parse(call.strip(), mode="eval")) if isinstance(node, ast.keyword)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return [str(each.arg) for each in keywords if isinstance(each.value, ast.Constant) and each.value.value is ...]
