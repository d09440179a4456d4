"""What the commands read and print alike."""

import json
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from flyviz.files.reading import decoded, read_standard_input
from flyviz.findings import Finding, FlyvizError
from flyviz.shown import as_data
from flyviz.syntax.values import field_value


def show(result: Any, options: Namespace) -> None:
    print(json.dumps(as_data(result), indent=2) if options.json else result)


def has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def source_of(path: str) -> str | Path:
    return decoded(read_standard_input()) if path == "-" else Path(path)


def pairs(words: list[str]) -> dict[str, str]:
    if bad := [word for word in words if "=" not in word]:
        raise FlyvizError(f"Write NAME=VALUE, not {bad[0]!r}.")
    pairs = dict(word.split("=", 1) for word in words)
    if len(pairs) < len(words):
        raise FlyvizError("Give each name once.")
    return pairs


def launch_arguments(options: Namespace) -> dict[str, Any]:
    return {name: field_value(text) for name, text in pairs(options.arg).items()}
