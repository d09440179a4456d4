"""Files and standard input, within one limit of size."""

import json
import os
import re
import sys
from collections.abc import Collection
from pathlib import Path

from flyviz.files.failures import trying_to
from flyviz.findings import FlyvizError

MAX_BYTES = 128 << 20

_LONGEST_PATH = 4096
# Code can end like a file's name, as `v_mov_b16 v1, v2.h` does. It then has punctuation or starts with a mnemonic.
_CODE = re.compile(r"[\n\0;,=#%\"(){}]|\s//|^\s*//|^\s*[a-z]+[_.][\w.]+\s")


def read_bytes(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> bytes:
    name = os.fspath(path)
    if "\0" in name:
        raise FlyvizError(f"Cannot read {name!r:.200}: a file's name holds no NUL.")
    with trying_to(f"read {name!r:.200}"), open(name, "rb") as file:
        return _within_limit(file.read(limit + 1), name, limit)


def read_text(path: str | os.PathLike[str]) -> str:
    return decoded(read_bytes(path))


def read_standard_input() -> bytes:
    if sys.stdin is None:
        raise FlyvizError("Cannot read standard input: it is closed.")
    with trying_to("read standard input"):
        return _within_limit(sys.stdin.buffer.read(MAX_BYTES + 1), "Standard input", MAX_BYTES)


def _within_limit(data: bytes, name: str, limit: int) -> bytes:
    if len(data) > limit:
        raise FlyvizError(f"{name} is over the limit of {limit >> 20:,} MiB; split it.")
    return data


def decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def named_file(given: object, suffixes: Collection[str]) -> Path | None:
    """The file that `given` stands for, whether it exists or not. None where `given` is itself the text."""
    if isinstance(given, os.PathLike):
        return Path(given)
    if not isinstance(given, str) or len(given) > _LONGEST_PATH or os.path.splitext(given)[1].lower() not in suffixes:
        return None
    return Path(given) if os.path.exists(given) or not _CODE.search(given) else None
