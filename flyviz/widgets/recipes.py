"""Writes the Python that makes a widget again."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_LINE_LENGTH = 100


class Code(NamedTuple):
    """An expression that is already Python. Its lines may be indented; the line breaks inside a string may not."""

    lines: Sequence[str]

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def cell(expression: Code) -> str:
    return f"import flyviz as fv\n\n{expression.text}\n"


def _text(text: str) -> str:
    """Several lines stay several lines, so that a snippet can be read and edited in its cell."""
    lines = text.split("\n")
    if len(lines) == 1 or not all(line.replace("\t", "").isprintable() for line in lines):
        return repr(text)
    body = text.replace("\\", "\\\\").replace('"""', r"\"\"\"")
    if text.endswith('"') and not body.endswith(r"\"\"\""):
        body = f'{body[:-1]}\\"'
    return f'"""\\\n{body}"""'


def literal(value: object) -> str:
    if isinstance(value, Code):
        return value.text
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    return repr(value)


def call(function: str, *arguments: object, **keywords: object) -> Code:
    """Keywords that are None are left out."""
    named = [("", value) for value in arguments]
    named += ((f"{name}=", value) for name, value in keywords.items() if value is not None)
    line = f"fv.{function}({', '.join(name + literal(value) for name, value in named)})"
    if len(line) <= _LINE_LENGTH and "\n" not in line:
        return Code([line])
    lines: list[str] = []
    for name, value in named:
        first, *rest = value.lines if isinstance(value, Code) else [literal(value)]
        lines += name + first, *rest
        lines[-1] += ","
    return Code([f"fv.{function}(", *(f"    {line}" for line in lines), ")"])
