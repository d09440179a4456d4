"""Inline assembly that Python puts together as it runs, ported from the text that the compiler saw."""

import ast
import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from flyviz.findings import listed
from flyviz.patches.compiled import Compiled
from flyviz.patches.constants import ONE_BUILD
from flyviz.patches.hosts.python import PythonHost
from flyviz.patches.results import Site, SourcePort
from flyviz.patches.unified import Replacement


class Built(NamedTuple):
    function: tuple[int, int]  # where its pieces are taken to be
    site: Site | None


def _quoted(assembly: str) -> str:
    return "`" + "; ".join(assembly.split("\n")) + "`"


def built_strings(host: PythonHost, compiled: Compiled, port_assembly: Callable[[str], SourcePort]) -> Iterator[Built]:
    for call, argument in host.assembly_calls():
        if isinstance(argument, ast.Constant | ast.JoinedStr) or not (seen := compiled.assembly(*host.span(call))):
            continue
        ports = [port_assembly(text) for text in seen]
        changes = [change for port in ports for change in port.changes]
        site = Site(*host.span(argument), "port", f"The compiler saw {listed(map(_quoted, seen))}.")
        if left := [change.message for change in changes if change.new is None]:
            site = site.left(" ".join(dict.fromkeys(left)))
        elif len({port.text for port in ports}) > 1:
            site = site.left(f"On {host.there} those are {listed(_quoted(port.text) for port in ports)}, in turn.")
        else:
            site = site._replace(
                message=f"{site.message} On {host.there} write {_quoted(ports[0].text)}.",
                edits=(Replacement(site.start, site.end, json.dumps(ports[0].text)),),
                notes=(*dict.fromkeys(note for change in ports[0].changes for note in change.notes), ONE_BUILD),
            )
        yield Built(host.function_round(call), site if changes else None)
