"""Findings as SARIF 2.1.0, which code-scanning services and editors read."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from flyviz import __version__
from flyviz.files.saving import Kind
from flyviz.views.diagnostics import Diagnostic, worst_first

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_TOOL = "flyviz"


def _unless_our_log(old: bytes) -> str:
    try:
        is_ours = json.loads(old)["runs"][0]["tool"]["driver"]["name"] == _TOOL
    except (ValueError, LookupError, TypeError, RecursionError):
        is_ours = False
    return "" if is_ours else "is not a SARIF log that flyviz wrote"


LOG = Kind(".sarif", _unless_our_log)


def _uri(path: str) -> str:
    """Relative to the working folder where it can be, since a service looks for it in the repository."""
    file = Path(os.path.abspath(path))
    if not file.is_relative_to(Path.cwd()):
        return file.as_uri()
    return quote(os.fsencode(file.relative_to(Path.cwd()).as_posix()))


def _result(diagnostic: Diagnostic) -> dict[str, Any]:
    finding = diagnostic.finding
    region: dict[str, Any] = {"startLine": finding.line or 1}
    if finding.column:
        region["startColumn"] = finding.column
    if diagnostic.code:
        region["snippet"] = {"text": diagnostic.code}
    result = {
        "ruleId": finding.kind,
        "level": finding.severity,
        "message": {"text": finding.message.replace("[", r"\[").replace("]", r"\]")},  # brackets would start a link
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": _uri(diagnostic.path)}, "region": region}}],
        "properties": {"certain": finding.certain},
    }
    if diagnostic.is_accepted:
        result["suppressions"] = [{"kind": "inSource"}]
    return result


def log(diagnostics: Sequence[Diagnostic]) -> str:
    kinds = sorted({diagnostic.finding.kind for diagnostic in diagnostics})
    run = {
        "tool": {"driver": {"name": _TOOL, "version": __version__, "rules": [{"id": kind} for kind in kinds]}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(diagnostic) for diagnostic in worst_first(diagnostics)],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"
