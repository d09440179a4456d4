"""`call`, `arguments` and `flags`, between Python's values and the text in their boxes."""

import ast
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from flyviz.findings import FlyvizError

_VALUE = r"""(?:'[^']*'|"[^"]*"|\([^)]*\)|\[[^\]]*\]|[^\s,='"(\[])+"""
_PAIR = re.compile(rf"[\s,]*(\w+)\s*=\s*({_VALUE})(?:[\s,]+|$)")


def call_text(given: object) -> str:
    if not isinstance(given, str | None):
        raise FlyvizError("call is a Python expression as a string, such as 'build_gemm(K=4096)'.")
    return given or ""


def flags_text(given: str | Iterable[str] | None) -> str:
    try:
        return given if isinstance(given, str) else shlex.join(map(os.fspath, given or ()))
    except TypeError:
        raise FlyvizError("flags is a list such as ['-DTILE=64', '-Iinclude'].") from None


def arguments_given(given: object) -> str | Mapping[str, Any]:
    if isinstance(given, str | None):
        return given or ""
    if not isinstance(given, Mapping):
        raise FlyvizError("arguments is a dict of the launcher's arguments by name.")
    return dict(given) or ""


def _value(text: str) -> Any:
    """What is no Python literal is a tensor's type, such as 128x64xf16."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def arguments_in(given: str | Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(given, str):
        return dict(given)
    arguments, rest = {}, given.strip()
    while rest:
        pair = _PAIR.match(rest)
        if pair is None:
            raise FlyvizError(f"Arguments are names with values, such as n=512, a=128x64xf16; not {rest!r:.40}.")
        arguments[pair[1]], rest = _value(pair[2]), rest[pair.end() :]
    return arguments


def _spelled(value: object) -> str:
    is_a_type = isinstance(value, str) and value.isalnum() and _value(value) == value
    return str(value) if is_a_type else repr(value)


def arguments_text(given: str | Mapping[str, Any]) -> str:
    if isinstance(given, str):
        return given
    return ", ".join(f"{name}={_spelled(value)}" for name, value in given.items())
