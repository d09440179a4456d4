"""One source through clang, with the text of each stage."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from flyviz.files.failures import scratch_folder
from flyviz.findings import LoweringError
from flyviz.generations import RDNA
from flyviz.lowering.frontends.base import Order
from flyviz.lowering.frontends.hip import preamble, rocm
from flyviz.lowering.frontends.hip.clang import Clang
from flyviz.lowering.frontends.hip.flags import checked
from flyviz.lowering.origins import SNIPPET

PRELUDE = Path(__file__).with_name("include")
_ALWAYS = (
    *("-xhip", "--cuda-device-only", "-S", "-nogpuinc", "-fuse-cuid=none", "-iquote.", "-gline-tables-only"),
    *("-fdebug-compilation-dir=.", "-fno-caret-diagnostics", "-fno-color-diagnostics"),
    *("-Wno-pragma-once-outside-header", "-Wno-unused-command-line-argument"),
)
# The optimiser's first and last passes over the module, which print it on the way to the ISA.
_DUMPS = ("-mllvm", "-print-before=annotation2metadata", "-mllvm", "-print-after=rel-lookup-table-converter")
_DUMPS_SINCE = 19
_DUMP_NAMES = {"llvm": "*-before.ll", "optimized": "*-after.ll"}
_STOPPING_AT = {"llvm": ("-emit-llvm", "-Xclang", "-disable-llvm-passes"), "optimized": ("-emit-llvm",)}
_BAD_HEADER = re.compile(r"error: .*(?:precompiled (?:header|file)|PCH file|AST file)|\APLEASE submit a bug")
_MAX_STAGE = 64 << 20


class Build(NamedTuple):
    stages: dict[str, str]  # empty if it failed
    messages: str
    files: list[str]  # every header that was read


def _text_of(path: Path) -> str:
    if path.stat().st_size > _MAX_STAGE:
        raise LoweringError(f"clang made over {_MAX_STAGE >> 20} MiB of code. Instantiate fewer kernels.")
    return path.read_text(encoding="utf-8", errors="replace")


class Builder:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._flags = checked(order.flags)
        self._level = str(order.opt_level) if order.opt_level is not None else (self._flags.opt_level or "3")
        self.wave_size = order.wave_size or self._flags.wave_size or order.gpu.wave_size
        self.clang = Clang(order)
        self.headers = rocm.headers() if self._flags.wants_headers else None
        self.libraries = rocm.device_libraries(order.gpu, self.clang) if self._flags.wants_libraries else None
        self._options = [*_ALWAYS, *self._code_options(), *self._flags.options, *self._search_options()]

    def _code_options(self) -> list[str]:
        gpu, wave_size = self._order.gpu, self.wave_size
        options = [f"--offload-arch={gpu}", f"-O{self._level}"]
        options.append(f"--rocm-device-lib-path={self.libraries}" if self.libraries else "-nogpulib")
        if wave_size != gpu.wave_size:
            if gpu.generation not in RDNA:
                raise LoweringError(f"{gpu} has no waves of {wave_size}: only RDNA chooses 32 or 64.")
            options.append("-mwavefrontsize64")
        if self.headers and self.headers.version < (7,) and self.clang.installed.major >= 22:
            options.append(f"-D__AMDGCN_WAVEFRONT_SIZE={wave_size}")  # which they use, and clang no longer defines
        return options

    def _search_options(self) -> list[str]:
        """As clang's own for a ROCm installation, with the prelude last."""
        options = [f"-isystem{self.clang.installed.resources}/include/cuda_wrappers", "-D__HIP_PLATFORM_AMD__=1"]
        if self.headers:  # under ROCm's usual name, source lines pass through them wherever they are
            options += [f"-idirafter{self.headers.folder}", f"-fdebug-prefix-map={self.headers.folder}/=/opt/rocm/"]
        elif os.path.isdir("/usr/include/hip"):  # too old, or not wanted, but clang searches there
            options.append(f"-isystem{PRELUDE}")
        return [*options, f"-idirafter{PRELUDE}"]

    def _head(self, adds_runtime: bool) -> str:
        """What comes before the user's first line."""
        names = ["<__clang_hip_runtime_wrapper.h>"]
        if not self.libraries:
            names.append("<flyviz/work_items.h>")
        if adds_runtime:
            names.append("<hip/hip_runtime.h>")
        names += [f'"{name}"' for name in self._flags.includes]
        return "".join(f"#include {name}\n" for name in names)

    def build(self, adds_runtime: bool) -> Build:
        head, first_line = self._head(adds_runtime), f'#line 1 "{SNIPPET}"\n'
        includes, rest = preamble.split(self._order.source)
        text = f"{head}{first_line}{includes}\n"
        if header := preamble.precompiled(self.clang, self._options, text, self._flags.folders):
            build = self._compiled(first_line + rest, "-Xclang", "-include-pch", "-Xclang", header.path)
            if build.stages or not _BAD_HEADER.search(build.messages):
                return Build(build.stages, header.messages + build.messages, header.files + build.files)
            preamble.discard(header)
        return self._compiled(head + first_line + self._order.source)

    def _compiled(self, text: str, *more: str) -> Build:
        """The ISA is always made from the source in one go: IR that is read back can compile differently."""
        options = [*self._options, *more]
        with scratch_folder() as scratch:
            output, listing = scratch / "output", scratch / "includes"
            listing.touch()
            extras = preamble.listing_includes(listing)
            if self.clang.installed.major >= _DUMPS_SINCE:
                extras += [*_DUMPS, "-mllvm", f"-ir-dump-directory={scratch}"]
            done = self.clang.run(*options, *extras, "-o", str(output), text=text)
            files = preamble.includes_in(listing, self.clang.folder)
            if done.failed:
                return Build({}, done.messages, files)
            stages = {"isa": _text_of(output)}
            for stage, pattern in _DUMP_NAMES.items():
                if dump := next(scratch.glob(pattern), None):
                    stages[stage] = _text_of(dump).partition("\n")[2]  # the first line names the pass
                    continue
                again = self.clang.run(*options, *_STOPPING_AT[stage], "-o", str(output), text=text)
                if again.failed:
                    return Build({}, again.messages, files)
                stages[stage] = _text_of(output)
            return Build(stages, done.messages, files)
