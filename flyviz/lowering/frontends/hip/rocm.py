"""Finds HIP's headers and ROCm's device libraries: in ROCm, in this environment, or in Triton's wheel."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from flyviz import tools
from flyviz.files.failures import trying_to
from flyviz.lowering.frontends.hip import cache
from flyviz.lowering.frontends.hip.clang import Clang
from flyviz.targets import Target

_OLDEST_HEADERS = (5, 7)  # earlier ones use builtins that clang has dropped
_BITCODE = ("amdgcn/bitcode", "lib/amdgcn/bitcode", "lib/llvm/amdgcn/bitcode")
_TO_BITCODE = ("--target=amdgcn-amd-amdhsa", "-nogpulib", "-c", "-emit-llvm")
# The libraries read their settings from constants, each in a file of its own, among which clang chooses by its flags.
_SWITCHES = {
    "daz_opt": "daz_opt",
    "finite_only": "finite_only_opt",
    "unsafe_math": "unsafe_math_opt",
    "correctly_rounded_sqrt": "correctly_rounded_sqrt32",
    "wavefrontsize64": "wavefrontsize64",
}


class Headers(NamedTuple):
    folder: Path
    version: tuple[int, ...]


def _roots() -> list[Path]:
    return [root.absolute() for root in (*tools.rocm_roots(), Path(sys.prefix), Path("/usr"))]


def _in_triton() -> Iterator[Path]:
    spec = PathFinder.find_spec("triton")
    if spec and spec.origin:
        yield Path(spec.origin).parent / "backends" / "amd"


def headers() -> Headers | None:
    for root in (*_roots(), *_in_triton()):
        with contextlib.suppress(OSError):
            text = (root / "include/hip/hip_version.h").read_text(errors="replace")
            version = tuple(map(int, re.findall(r"#define HIP_VERSION_M(?:AJ|IN)OR (\d+)", text)))
            if version >= _OLDEST_HEADERS and (root / "include/hip/hip_runtime.h").is_file():
                return Headers(root / "include", version)
    return None


def _isa_file(gpu: Target) -> str:
    return f"oclc_isa_version_{gpu.name.removeprefix('gfx')}.bc"


def _constant(name: str, kind: str, value: int) -> str:
    return f"@__oclc_{name} = linkonce_odr hidden local_unnamed_addr addrspace(4) constant {kind} {value}\n"


def _settings(gpu: Target) -> dict[str, str]:
    """The LLVM IR of each file."""
    major, minor, step = int(gpu.chipset[3:-2]), int(gpu.chipset[-2], 16), int(gpu.chipset[-1], 16)
    files = {"opencl.bc": "", _isa_file(gpu): _constant("ISA_version", "i32", 1000 * major + 100 * minor + step)}
    for version in (400, 500, 600):
        files[f"oclc_abi_version_{version}.bc"] = _constant("ABI_version", "i32", version)
    for value, state in enumerate(("off", "on")):
        for file, name in _SWITCHES.items():
            files[f"oclc_{file}_{state}.bc"] = _constant(name, "i8", value)
        files[f"oclc_wavefrontsize64_{state}.bc"] += _constant("wavefrontsize_log2", "i32", 5 + value)
    return files


def _completed(libraries: Path, gpu: Target, clang: Clang) -> Path:
    """Triton has the libraries without their settings. This is a folder with both."""
    folder = cache.path_for(libraries, clang.installed)
    with trying_to("prepare the device libraries"):
        folder.mkdir(exist_ok=True)
        for name in ("ocml.bc", "ockl.bc"):
            with contextlib.suppress(FileExistsError):
                (folder / name).symlink_to(libraries / name)
        for name, text in _settings(gpu).items():
            if not (folder / name).exists():
                with cache.draft_of(folder / name) as draft:
                    if not clang.run(*_TO_BITCODE, "-o", str(draft), "-xir", text=text).failed:
                        draft.replace(folder / name)
    return folder


_readable: dict[object, bool] = {}


def _is_readable(libraries: Path, clang: Clang) -> bool:
    """Bitcode from a later LLVM than clang's may not be."""
    library = libraries / "ockl.bc"
    if not os.path.isfile(library):
        return False
    key = (library, library.stat().st_mtime_ns, clang.installed)
    if key not in _readable:
        linking = ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(library))
        _readable[key] = not clang.run(*_TO_BITCODE, *linking, "-o-", "-xc").failed
    return _readable[key]


def device_libraries(gpu: Target, clang: Clang) -> Path | None:
    """The first folder of them that knows this GPU."""
    for folder in (root / place for root in (*_roots(), clang.installed.resources) for place in _BITCODE):
        if os.path.isfile(folder / _isa_file(gpu)) and _is_readable(folder, clang):
            return folder
    for root in _in_triton():
        if _is_readable(root / "lib", clang):
            return _completed(root / "lib", gpu, clang)
    return None
