"""Files and pastes as people really have them, made plain without moving any line."""

import json
import os
import re
import sys
from pathlib import Path

from flyviz.findings import FlyvizError

MAX_BYTES = 128 << 20
MAX_LINE = 1 << 20

_COLOUR = re.compile(r"\x1b(?:\[[0-9;]*[A-Za-z]|\(B)")
_MARGIN = re.compile(r"^(?:>(?: |$)| *\d+\t)", re.M)  # of a quotation, or of `cat -n`
_WRAPPING = re.compile(r"\n[ \t]*(?:```|~~~|(?:\([\w.-]+\) )?(?:[\w.-]+@[\w.-]+[^\s$#]*[$#]|\$|\(gdb\)) )[^\n]*")


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise FlyvizError(f"Cannot read {os.fspath(path)!r:.200}: {getattr(error, 'strerror', error)}.") from None
    return _within_limit(data, os.fspath(path))


def _within_limit(data: bytes, name: str) -> bytes:
    if len(data) > MAX_BYTES:
        raise FlyvizError(f"{name} is over the limit of {MAX_BYTES >> 20} MiB; split it.")
    return data


def read_standard_input() -> bytes:
    return _within_limit(sys.stdin.buffer.read(MAX_BYTES + 1), "Standard input")


def write_atomically(path: Path, text: str) -> None:
    """The old file stays whole until the new one is."""
    import tempfile  # slow to load, and most commands write nothing

    path = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".flyviz-") as folder:
            with open(new := Path(folder, "new"), "w", encoding="utf-8", newline="") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            new.replace(path)
    except OSError as error:
        raise FlyvizError(f"Cannot write {path}: {error.strerror}.") from None


def decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def existing_path(given: object) -> Path | None:
    """The file or folder that `given` names, where it is a path or a string that names one."""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and len(given) < 4096 and os.path.exists(given)):
        return Path(given)
    return None


def plain(text: str) -> str:
    """`text` without its BOM, CRs, terminal colours, Markdown fences, shell prompts and a margin on every line."""
    if not isinstance(text, str):
        raise FlyvizError(f"Expected text, not {type(text).__name__}.")
    if len(text) > MAX_BYTES:
        raise FlyvizError(f"The text is over the limit of {MAX_BYTES >> 20} MiB; split it.")
    if "\0" in text:
        raise FlyvizError("This is binary data, not text: it holds NUL bytes.")
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    start = 0
    while start + MAX_LINE < len(text):
        if (end := text.rfind("\n", start, start + MAX_LINE)) < 0:
            line = text.count("\n", 0, start) + 1
            raise FlyvizError(f"Line {line} is over the limit of {MAX_LINE:,} characters.")
        start = end + 1
    text = _WRAPPING.sub("\n", "\n" + _COLOUR.sub("", text))[1:]
    if _MARGIN.match(text.lstrip("\n")) and all(_MARGIN.match(line) for line in text.split("\n") if line):
        return _MARGIN.sub(blank, text)
    return text


def blank(match: re.Match[str]) -> str:
    """Spaces in place of a match, so that everything after it keeps its line and column."""
    text = match[0]
    return "\n".join(" " * len(line) for line in text.split("\n")) if "\n" in text else " " * len(text)
