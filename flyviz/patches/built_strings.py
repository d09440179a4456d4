"""Inline assembly that Python puts together as it runs, ported from the text that the compiler saw."""

import ast
import json
from collections.abc import Callable, Sequence

from flyviz.findings import listed
from flyviz.patches.compiled import Compiled
from flyviz.patches.constants import ONE_BUILD
from flyviz.patches.hosts.python import PythonHost
from flyviz.patches.results import Site, SourcePort
from flyviz.patches.sites import Spans
from flyviz.patches.unified import Replacement


def _quoted(assembly: str) -> str:
    return "`" + "; ".join(line.strip() for line in assembly.split("\n")) + "`"


def _site(start: int, end: int, ports: Sequence[SourcePort]) -> Site:
    site = Site(start, end, "port", f"The compiler saw {listed(_quoted(port.original.text) for port in ports)}.")
    if reasons := [change.message for port in ports for change in port.left]:
        return site.left(" ".join(dict.fromkeys(reasons)))
    first = ports[0]
    if any(port.text != first.text for port in ports):
        return site.left(f"On {first.to} those are {listed(_quoted(port.text) for port in ports)}, in turn.")
    return site._replace(
        message=f"{site.message} On {first.to} write {_quoted(first.text)}.",
        edits=(Replacement(start, end, json.dumps(first.text)),),
        notes=(*dict.fromkeys(note for change in first.changes for note in change.notes), ONE_BUILD),
    )


def with_built_strings(
    sites: Sequence[Site], host: PythonHost, compiled: Compiled, port_assembly: Callable[[str], SourcePort]
) -> list[Site]:
    """What the compiler saw of a string takes the place of what could not be done with its pieces."""
    pieces = Spans(
        literal[:2] for template in host.templates() if not template.is_whole for literal in template.strings
    )
    unseen = Spans(
        host.tree.function_round(call)
        for call, _ in host.assembly.calls()
        if not compiled.assembly(*host.tree.span(call))
    )
    kept, built = list(sites), []
    for call, argument in host.assembly.calls():
        seen = compiled.assembly(*host.tree.span(call))
        start, end = host.tree.span(argument)
        if isinstance(argument, ast.Constant) or not seen:
            continue
        first, last = host.tree.function_round(call)
        within = [site for site in sites if start <= site.start < end]
        nearby = [site for site in sites if first <= site.start < last and site.start in pieces and first not in unseen]
        if host.assembly.is_written_out(argument) and all(site.edits for site in within):
            continue
        kept = [site for site in kept if site not in within and site not in nearby]
        ports = [port_assembly(text) for text in seen]
        if any(port.changes for port in ports):
            built.append(_site(start, end, ports))
    return kept + built
