"""`explain`: from a file, a text or a lowering to a report on every wait."""

import os
import re
from pathlib import Path
from typing import Any

from flyviz import tools
from flyviz.files.reading import decoded, named_file, read_bytes
from flyviz.findings import Finding, FlyvizError
from flyviz.isa.statements import code_lines, declared_target
from flyviz.syntax import languages
from flyviz.syntax.text import plain
from flyviz.targets import Target, target
from flyviz.waits import advice, llvm_tools, traces
from flyviz.waits.flow import Flow
from flyviz.waits.graph import Graph
from flyviz.waits.listing import Listing, read_assembly
from flyviz.waits.report import Barrier, Region, Report, Wait

_SP3 = re.compile(r"\n[ \t]*shader \w+\s*\n")
_SUFFIXES = (*languages.SUFFIXES, ".co", ".hsaco", ".o", ".json", ".csv", ".txt")
_BUNDLES = (b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB")


def _chosen(asked: str | Target | None, own: Target | None) -> Target:
    gpu = target(asked) if asked else own
    if gpu is None:
        raise FlyvizError("The input names no target, and the counters depend on it: pass arch, such as 'gfx942'.")
    if own and own.generation is not gpu.generation:
        raise FlyvizError(f"The input says that it is for {own}, not {gpu}. Leave arch out, or change its target.")
    return gpu


def _from_text(text: str, arch: str | Target | None, folder: Path | None) -> Listing:
    text = plain(text)
    if traces.is_trace(text):
        return traces.read_trace(text, _chosen(arch, None))
    if "shader " in text and _SP3.search(f"\n{text}"):
        raise FlyvizError("This is SP3, another assembly language. Assemble it, and explain the code object.")
    listing = Listing(_chosen(arch, declared_target(text)), text)
    read_assembly(
        listing, llvm_tools.with_words_decoded(listing, llvm_tools.expanded(listing, code_lines(text), folder))
    )
    return listing


def _from_bytes(data: bytes, arch: str | Target | None, folder: Path | None) -> Listing:
    if data.startswith(_BUNDLES):
        raise FlyvizError("This is an offload bundle. Take its code object out with clang-offload-bundler --unbundle.")
    if not data.startswith(b"\x7fELF"):
        return _from_text(decoded(data), arch, folder)
    gpu = _chosen(arch, llvm_tools.code_object_target(data))
    try:
        return _from_text(llvm_tools.disassembled(data, gpu), gpu, None)
    except tools.MissingTool as missing:
        listing = Listing(gpu, "")
        listing.cannot_follow(1, str(missing))
        return listing


def _source_file(given: object) -> Path | None:
    """The file that `explain` would read for this source, if it is not the text itself."""
    path = Path(given) if isinstance(given, str) and os.path.exists(given) else named_file(given, _SUFFIXES)
    return traces.trace_in(path) if path and os.path.isdir(path) else path


def _listing(given: Any, arch: str | Target | None) -> Listing:
    if hasattr(given, "panes"):  # a Lowering
        listing = _from_text(given.isa, arch or given.arch, None)
        source = given.source.split("\n")
        origins = enumerate(given.panes["isa"].origins, 1)
        listing.sources.update(
            {line: f"line {at}: {source[at - 1].strip()}" for line, at in origins if at and at <= len(source)}
        )
        listing.origin = given.isa
        return listing
    if path := _source_file(given):
        listing = _from_bytes(read_bytes(path), arch, path.parent)
    elif isinstance(given, bytes):
        listing = _from_bytes(given, arch, None)
    else:
        listing = _from_text(given, arch, None)
    listing.origin = path or given
    return listing


def _waits(flow: Flow, advise: bool) -> list[Wait]:
    facts, listing = flow.facts, flow.graph.listing
    lines = listing.lines
    callee_entries = {n for f in flow.graph.functions if not f.is_kernel for n in range(f.start, f.start + 8)}
    waits = []
    for index, retired in sorted(facts.retires.items()):
        each, line = flow.code[index], lines[index]
        limits = each.limits or {}
        plain_wait = each.value is not None and each.value.fields.keys() >= limits.keys()
        fixed = not (advise and plain_wait) or index in callee_entries or advice.beside_a_fence(flow, index)
        loosest = {
            counter: count
            if fixed or counter == "expcnt" or (index, counter) in facts.guards or (index, counter) in facts.spoiled
            else max(
                count,
                facts.charges.get(
                    (index, counter), 0 if (index, counter) in facts.open_ended else flow.capacities[counter]
                ),
            )
            for counter, count in limits.items()
        }
        timing = listing.timings.get(line)
        waits.append(
            Wait(
                line,
                each.text,
                limits,
                tuple(sorted({lines[op] for op in retired})),
                tuple(sorted({lines[op] for _, op in facts.pending[index]})),
                tuple(sorted({lines[user] for user in facts.needed_by.get(index, ())})),
                loosest,
                facts.depths[index],
                listing.sources.get(line),
                timing and timing.stall,
                timing and timing.hits,
                each.value,
            )
        )
    return waits


def _report(listing: Listing) -> Report:
    code, lines = listing.instructions, listing.lines
    flow = Flow(graph := Graph(listing))
    problems = [(index, each) for index, each in enumerate(code) if each.problem or each.value is not None]
    findings, unchecked = list(advice.hazards(flow)), []
    for index, each in problems:
        if each.problem:
            listing.cannot_follow(lines[index], each.problem)
        elif each.value is not None:
            findings += [
                Finding(f.severity, f.kind, f.message, lines[index])
                for f in each.value.findings
                if f.severity != "note"
            ]
            unchecked += [lines[index]] * (each.limits is None)
    # Advice on loosening is given only where the whole picture is known, and nothing is broken.
    waits = _waits(flow, advise=not listing.problems and not flow.facts.hazards)
    barriers = [
        Barrier(
            lines[index],
            code[index].text,
            tuple(sorted({lines[op] for _, op in pending if code[op].lds or code[op].mnemonic.startswith("flat")})),
        )
        for index, pending in sorted(flow.facts.pending.items())
        if code[index].control == "barrier"
    ]
    accesses = [
        Barrier(lines[i], code[i].text, tuple(sorted({lines[op] for op in ops})))
        for i, ops in sorted(flow.facts.copies.items())
    ]
    findings += [*listing.problems, *advice.uneven_waits(flow), *advice.pending_at(barriers, accesses)]
    if not listing.problems and not flow.facts.hazards:
        findings += [finding for wait in waits for finding in advice.slack(flow, wait)]
    if unchecked:
        message = (
            f"The ALU, event or s_wait_xcnt waits on {advice.lines_in_words(unchecked)} are decoded, and not checked."
        )
        findings.append(Finding("note", "not-checked", message, unchecked[0]))
    kernels = [Region(each.name, lines[each.start], lines[each.stop - 1]) for each in graph.functions]
    labels = {index: name for name, index in listing.labels}
    loops = [
        Region(labels.get(first, f"line {lines[first]}"), lines[first], lines[last]) for first, last in graph.loops
    ]
    findings.sort(key=lambda finding: finding.line or 0)
    return Report(
        listing.gpu.name,
        complete=not listing.problems,
        kernels=tuple(kernels),
        loops=tuple(loops),
        waits=tuple(waits),
        barriers=tuple(barriers),
        lds_accesses=tuple(accesses),
        unchecked=tuple(unchecked),
        findings=tuple(dict.fromkeys(findings)),
        listing=listing,
        flow=flow,
    )


def explain(source: str | bytes | os.PathLike[str] | Any, arch: str | Target | None = None) -> Report:
    """Explains every wait in assembly, a listing, a Lowering, a code object or a rocprofv3 trace.

    A string that names an existing file or folder is that file or folder.
    """
    listing = _listing(source, arch)
    if listing.instructions:
        return _report(listing)
    if not listing.problems:
        raise FlyvizError("The input holds no AMDGPU instructions.")
    return Report(listing.gpu.name, False, (), (), (), (), (), (), tuple(listing.problems), listing, None)
