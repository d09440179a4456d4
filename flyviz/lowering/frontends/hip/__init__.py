"""HIP C++, compiled by clang as hipcc would have it."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from flyviz.findings import Finding, listed
from flyviz.lowering.frontends.base import ISA, LLVM, OPTIMIZED, FrontEnd, Order
from flyviz.lowering.frontends.hip import inline_assembly
from flyviz.lowering.frontends.hip.build import PRELUDE, Build, Builder
from flyviz.lowering.frontends.hip.diagnostics import errors_in, refusal, warnings_in
from flyviz.lowering.frontends.hip.omissions import missing_functions, missing_kernels
from flyviz.lowering.jobs import Output
from flyviz.lowering.origins import Origin, origin_of
from flyviz.lowering.panes import Pane, isa_pane, llvm_pane

_STAGES = (LLVM, OPTIMIZED, ISA)
_MAX_HEADER = 1 << 20


def _built(builder: Builder, source: str) -> Build:
    """A snippet may leave HIP's header out, or have definitions of its own that clash with it. Both ways are tried."""
    has_includes = bool(re.search(r"^\s*#\s*include", source, re.M))
    first = builder.build(adds_runtime=not has_includes)
    names_runtime = has_includes and any(file.endswith("/hip/hip_runtime.h") for file in first.files)
    is_about_names = re.search("error: .*(?:undeclared|unknown type|redefinition|ambiguous|expected)", first.messages)
    if first.stages or names_runtime or not is_about_names:
        return first
    second = builder.build(adds_runtime=has_includes)
    return min(first, second, key=lambda build: len(errors_in(build.messages)))


def _with_full_paths(pane: Pane, folder: Path) -> Pane:
    full = {
        origin: Origin(origin.line, os.path.normpath(folder / origin.file))
        for origin in set(pane.origins)
        if origin and origin.file
    }
    return pane._replace(origins=tuple(origin and full.get(origin, origin) for origin in pane.origins))


def _own_headers(build: Build, builder: Builder) -> dict[str, str]:
    texts = {}
    hip = (f"{builder.headers.folder}/",) if builder.headers else ()
    for path in map(os.path.normpath, build.files):
        if origin_of([(path, 1)]) and not path.startswith(hip):
            with contextlib.suppress(OSError):
                if os.path.isfile(path) and os.path.getsize(path) <= _MAX_HEADER:
                    texts[path] = Path(path).read_text(encoding="utf-8", errors="replace")
    return texts


def _stand_ins(build: Build) -> list[str]:
    return sorted({os.path.basename(file) for file in build.files if file.startswith(f"{PRELUDE}/hip/")})


def _notes(build: Build, builder: Builder) -> Iterator[Finding]:
    if names := _stand_ins(build):
        message = f"flyviz's own small prelude stood in for ROCm's {listed(names)}; a ROCm build may differ."
        yield Finding("note", "no-hip-headers", message)
    if not builder.libraries and "__ockl_get_" in build.stages.get("llvm", ""):
        message = "Without ROCm's device library, threadIdx and its like came from builtins; a ROCm build may differ."
        yield Finding("note", "no-device-library", message)


def _compile(order: Order) -> Output:
    builder = Builder(order)
    build = _built(builder, order.source)
    version = builder.clang.installed.version
    if not build.stages:
        raise refusal(build.messages, order, version, has_prelude=bool(_stand_ins(build)))
    findings = [*_notes(build, builder), *missing_kernels(order.source, build.stages["llvm"])]
    panes = {
        stage: _with_full_paths(isa_pane(text) if stage == "isa" else llvm_pane(text), order.folder)
        for stage, text in build.stages.items()
    }
    inline_assembly.check(panes["isa"], builder.clang, order.gpu, builder.wave_size)
    findings += missing_functions(panes["optimized"], order.gpu, has_libraries=bool(builder.libraries))
    findings += warnings_in(build.messages)
    if builder.headers:
        version += f", with HIP {'.'.join(map(str, builder.headers.version))}"
    return Output(panes, {}, findings, version, _own_headers(build, builder))


# Waits are asked for in the optimised IR: there a header's or a template's wait has its count, and its caller's line.
HIP = FrontEnd(
    "hip", "HIP", "hip", _STAGES, _compile, opens_on=OPTIMIZED, asked_in=OPTIMIZED, takes=("flags", "wave_size")
)
