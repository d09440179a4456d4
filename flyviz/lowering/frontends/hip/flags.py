"""The flags that may go to clang.

The Explorer compiles HIP unasked, and a notebook from anyone can hold flags. So only those are taken that are known
to change the code and nothing else: clang has many that write files, load plugins or run programs.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from flyviz.findings import LoweringError

_WITH_VALUE = ("-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-mllvm")
_FEATURES = (
    "fast-math|finite-math-only|unsafe-math-optimizations|associative-math|reciprocal-math|approx-func|signed-zeros"
    "|honor-nans|honor-infinities|math-errno|trapping-math|gpu-flush-denormals-to-zero|gpu-approx-transcendentals"
    "|hip-fp32-correctly-rounded-divide-sqrt|unroll-loops|vectorize|slp-vectorize|inline|inline-functions|builtin"
    "|strict-aliasing|wrapv|exceptions|rtti|signed-char|unsigned-char|offload-uniform-block|gpu-defer-diag|PIC|pic"
    "|atomic-fine-grained-memory|atomic-remote-memory|atomic-ignore-denormal-mode"
)
_PLAIN = re.compile(
    rf"-f(?:no-)?(?:{_FEATURES})"
    r"|-f(?:fp-contract|fp-model|denormal-fp-math|template-depth|constexpr-depth|constexpr-steps|bracket-depth)=[\w,-]+"
    r"|-m(?:no-)?(?:cumode|tgsplit|unsafe-fp-atomics|amdgpu-ieee|amdgpu-precise-memory-op)"
    r"|-mcode-object-version=[56]|--gpu-max-threads-per-block=\d+|-std=[\w+]+|-w|-W[\w+=-]+"
)
_FOR_LLVM = re.compile(
    r"--?(?!.*(?:print|dump|view|file|graph|debug))"
    r"(?:(?:amdgpu|unroll|pragma-unroll|inline|misched|enable-misched|enable-post-misched|greedy|lsr|slp)[\w-]*"
    r"(?:=(?:-?\d+|true|false))?|amdgpu-(?:sched|atomic-optimizer)-strategy=[\w-]+)"
)
_NO_EFFECT = ("-c", "-S", "-g", "-xhip", "--cuda-device-only", "--offload-device-only")


class Flags(NamedTuple):
    options: tuple[str, ...]  # for clang, as they are
    includes: tuple[str, ...]  # the files of `-include`
    opt_level: str | None
    wave_size: int | None
    wants_headers: bool
    wants_libraries: bool

    @property
    def folders(self) -> list[str]:
        """Those that are searched for includes."""
        matches = (re.match("-(?:I|isystem|iquote|idirafter)(.+)", option) for option in self.options)
        return [match[1] for match in matches if match]


def _refused(flag: str) -> LoweringError:
    if flag.startswith(("--offload-arch", "--amdgpu-target", "-mcpu")):
        return LoweringError(f"Leave {flag!r} out of flags: the GPU is the one that you lower for.")
    return LoweringError(
        f"flyviz does not pass {flag!r} to clang. It takes defines, include folders, -std, -O, warnings, and options "
        "that only change the code. For any other, run clang yourself and explain its assembly."
    )


def _with_value(name: str, value: str) -> list[str]:
    if not value:
        raise LoweringError(f"The flag {name} needs a value.")
    if name == "-mllvm":
        if not _FOR_LLVM.fullmatch(value):
            raise _refused(f"{name} {value}")
        return [name, value]
    # After `@` clang reads more flags from a file, and after `-` the joined word could be another flag.
    if value[0] in "@-" or not value.isprintable() or (name == "-include" and '"' in value):
        raise _refused(f"{name} {value}")
    return [name + value]


def checked(flags: Iterable[str]) -> Flags:
    taken = Flags((), (), None, None, wants_headers=True, wants_libraries=True)
    options: list[str] = []
    words = iter(flags)
    for flag in words:
        if name := next((name for name in _WITH_VALUE if flag.startswith(name)), None):
            value = next(words, "") if flag == name else flag.removeprefix(name).removeprefix("=")
            spelled = _with_value(name, value)
            if name == "-include":
                taken = taken._replace(includes=(*taken.includes, value))
            else:
                options += spelled
        elif re.fullmatch("-O[0-3sz]", flag):
            taken = taken._replace(opt_level=flag[2])
        elif flag in ("-mwavefrontsize64", "-mno-wavefrontsize64"):
            taken = taken._replace(wave_size=32 if "no-" in flag else 64)
        elif flag == "-nogpuinc":
            taken = taken._replace(wants_headers=False)
        elif flag == "-nogpulib":
            taken = taken._replace(wants_libraries=False)
        elif _PLAIN.fullmatch(flag):
            options.append(flag)
        elif flag not in _NO_EFFECT:
            raise _refused(flag)
    return taken._replace(options=tuple(options))
