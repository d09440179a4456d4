"""Tells what kind of input it is given, and reads it."""

import contextlib
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from flyviz import tools
from flyviz.files.failures import absolute
from flyviz.files.reading import decoded, named_file, read_bytes
from flyviz.findings import Finding, FlyvizError
from flyviz.isa.listing import Listing, not_followed
from flyviz.isa.metadata import Metadata
from flyviz.isa.readers import assembler, code_objects, traces
from flyviz.isa.readers.descriptors import descriptors_in
from flyviz.isa.readers.functions import likely_functions, without_padding
from flyviz.isa.readers.text import Line, counts_in_bytes, declared_wave_sizes, read_lines, wave_size_of
from flyviz.isa.readers.words import with_masks_of_64_lanes, with_words_decoded
from flyviz.isa.statements import declared_target, without_comments
from flyviz.syntax import languages
from flyviz.syntax.text import plain
from flyviz.targets import Target, target

_SUFFIXES = (*languages.SUFFIXES, ".co", ".hsaco", ".o", ".json", ".csv", ".txt")
_SP3 = re.compile(r"^[ \t]*shader \w+\s*$", re.M)
_SYMBOL_LINE = re.compile(r">:\n.*// [0-9A-F]{12}: ")  # of a function cut out of a disassembly
_BUNDLES = (b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB")
_MIXED_WAVES = "it has kernels for waves of 32 and of 64, and all are read as for 64; explain each kind apart"
Arch = str | Target | None


class TargetNotNamed(FlyvizError):
    """Neither the input nor the caller says which GPU it is for."""


def _chosen(asked: Arch, own: Target | None) -> Target:
    gpu = target(asked) if asked else own
    if gpu is None:
        raise TargetNotNamed("The input names no target, and the counters depend on it: pass arch, such as 'gfx942'.")
    if own and own.generation is not gpu.generation:
        raise FlyvizError(f"The input says that it is for {own}, not {gpu}. Leave arch out, or change its target.")
    return gpu


def _with_problems(listing: Listing, problems: list[Finding]) -> Listing:
    return replace(listing, problems=(*problems, *listing.problems)) if problems else listing


def _from_lines(lines: list[Line], gpu: Target, text: str, wave_size: int) -> Listing:
    problems = []
    if ".long" in text:
        try:
            lines = with_words_decoded(lines, gpu, wave_size)
        except tools.MissingTool as missing:
            problems.append(not_followed(text.count("\n", 0, text.index(".long")) + 1, str(missing)))
    return _with_problems(read_lines(lines, gpu, text, wave_size), problems)


def _numbered(code: str) -> list[Line]:
    return [Line(number, line) for number, line in enumerate(code.split("\n"), 1) if line]


def _from_disassembly(lines: list[Line], gpu: Target, text: str, wave_size: int, declared: frozenset[str]) -> Listing:
    lines = list(code_objects.as_assembly(lines))
    functions = declared or likely_functions(lines, gpu)
    listing = _from_lines(without_padding(lines, functions, gpu), gpu, text, wave_size)
    return replace(listing, functions=listing.functions | functions)


def _as_written(text: str, code: str, gpu: Target, wave_size: int) -> Listing:
    """Of a disassembly only the comments give the addresses and the words, so its lines are taken whole."""
    if "Disassembly of section" not in code and not _SYMBOL_LINE.search(code):
        return _from_lines(_numbered(code), gpu, text, wave_size)
    lines, problems = _numbered(code_objects.without_symbol_table(code, keep_lines=True)), []
    if wave_size != gpu.wave_size:
        try:
            lines = with_masks_of_64_lanes(lines, gpu)
        except tools.MissingTool as missing:
            problems.append(not_followed(1, str(missing)))
    listing = _from_disassembly(lines, gpu, text, wave_size, code_objects.declared_functions(code))
    return _with_problems(listing, problems)


def _if_mixed(wave_sizes: set[int]) -> list[Finding]:
    return [not_followed(1, _MIXED_WAVES)] if len(wave_sizes) > 1 else []


def from_assembly(text: str, arch: Arch, folder: Path | None = None) -> Listing:
    code = without_comments(text)
    if "shader " in code and _SP3.search(code):
        raise FlyvizError("This is SP3, another assembly language. Assemble it, and explain the code object.")
    gpu = _chosen(arch, declared_target(text))
    wave_size = wave_size_of(code, gpu)

    def read(assembled: assembler.Assembled) -> Listing:
        return _with_problems(_from_lines(assembled.lines, gpu, text, wave_size), assembled.problems)

    if directive := assembler.first_preprocessed(code):
        try:
            listing = read(assembler.expand(code, gpu, wave_size, folder))
        except tools.MissingTool as missing:
            problem = not_followed(code.count("\n", 0, directive.start()) + 1, str(missing))
            return _with_problems(_as_written(text, code, gpu, wave_size), [problem])
    else:
        listing = _as_written(text, code, gpu, wave_size)
    if not (listing.has_true_addresses or listing.problems) and counts_in_bytes(listing):
        # Where the assembler cannot give the addresses, the branches that need them are reported as not followed.
        with contextlib.suppress(tools.MissingTool):
            sized = read(assembler.assemble(code, gpu, wave_size, folder, with_sizes=True))
            if sized.has_true_addresses and len(sized.instructions) == len(listing.instructions):
                listing = replace(listing, addresses=sized.addresses, has_true_addresses=True, words={})
    listing = _with_problems(listing, _if_mixed(declared_wave_sizes(code)))
    return replace(listing, metadata=Metadata(lambda: text, lambda: code))


def _from_code_object(data: bytes, arch: Arch) -> Listing:
    gpu = _chosen(arch, code_objects.target_of(data))
    wave_sizes = {descriptor.wave_size for descriptor in descriptors_in(data, gpu).values()}
    wave_size = max({gpu.wave_size, *wave_sizes})
    try:
        printed = code_objects.disassemble(data, gpu, wave_size)
        if not wave_sizes and wave_size_of(printed, gpu) != wave_size:  # with no kernel, only the code can tell
            wave_size = 64
            printed = code_objects.disassemble(data, gpu, wave_size)
    except tools.MissingTool as missing:
        return Listing(gpu, "", gpu.wave_size, problems=[not_followed(1, str(missing))])
    text, functions = code_objects.without_symbol_table(printed), code_objects.declared_functions(printed)
    listing = _from_disassembly(_numbered(without_comments(text)), gpu, text, wave_size, functions)
    metadata = Metadata(partial(code_objects.notes, data), partial(code_objects.kernel_descriptors, data, gpu))
    return replace(_with_problems(listing, _if_mixed(wave_sizes)), metadata=metadata)


def _from_text(text: str, arch: Arch, folder: Path | None) -> Listing:
    if isinstance(text, str) and traces.is_json(text):  # one line, of any length
        return traces.read_json(text, _chosen(arch, None))
    text = plain(text)
    if traces.is_csv(text):
        return traces.read_csv(text, _chosen(arch, None))
    return from_assembly(text, arch, folder)


def _from_bytes(data: bytes, arch: Arch, folder: Path | None) -> Listing:
    if data.startswith(_BUNDLES):
        raise FlyvizError("This is an offload bundle. Take its code object out with clang-offload-bundler --unbundle.")
    return (
        _from_code_object(data, arch)
        if data.startswith(code_objects.MAGIC)
        else _from_text(decoded(data), arch, folder)
    )


def read_listing(source: str | bytes | os.PathLike[str], arch: Arch) -> Listing:
    """A string that names an existing file or folder is that file or folder."""
    path = Path(source) if isinstance(source, str) and os.path.exists(source) else named_file(source, _SUFFIXES)
    if path:
        path = traces.trace_in(path) if os.path.isdir(path) else path
        wave_folder = absolute(path.parent) if path.name == "code.json" else None
        return replace(_from_bytes(read_bytes(path), arch, path.parent), origin=path, wave_folder=wave_folder)
    assert not isinstance(source, os.PathLike)
    listing = _from_bytes(source, arch, None) if isinstance(source, bytes) else _from_text(source, arch, None)
    return replace(listing, origin=source)
