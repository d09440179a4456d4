"""The `flyviz` command. It exits with 1 for an error finding or an incomplete or displaced result, 2 for a refusal."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from typing import Any

import flyviz
from flyviz.cli import commands
from flyviz.files.failures import trying_to
from flyviz.findings import FlyvizError

_ARCH: dict[str, Any] = {"help": "a GPU, such as gfx942 or MI300X"}
_TO: dict[str, Any] = {"metavar": "ARCH", "help": "also give the code that means the same on this GPU"}
_MODE: dict[str, Any] = {"help": "for layouts that depend on one: load, store, atomic, iterate, gather16, ..."}
_LANGUAGE: dict[str, Any] = {"help": "asm, hip, flydsl, mlir or llvm, in place of recognising it"}
_FLAG: dict[str, Any] = {"action": "store_true"}
_JSON: dict[str, dict[str, Any]] = {"--json": {**_FLAG, "help": "print JSON"}}
_FORCE: dict[str, dict[str, Any]] = {"--force": {**_FLAG, "help": "replace any file that is in the way"}}
_FOR_CI: dict[str, dict[str, Any]] = {
    "--quiet": {**_FLAG, "help": "leave out all but errors and warnings"},
    "--sarif": {"nargs": "?", "const": "-", "metavar": "FILE", "help": "write the findings as SARIF, or print them so"},
    **_FORCE,
}
_FOR_A_BUILD: dict[str, dict[str, Any]] = {
    "--call": {"metavar": "EXPRESSION", "help": "gives or launches the launcher, such as 'build_gemm(K=4096)'"},
    "--flags": {"default": "", "help": "for HIP's compiler, such as --flags='-DTILE=64 -Iinclude'"},
    "--arg": {"action": "append", "default": [], "metavar": "NAME=VALUE", "help": "a launcher's, such as A=64x64xf16"},
}
_FOR_A_RUN: dict[str, dict[str, Any]] = {
    "--name": {"dest": "run_name", "metavar": "NAME", "default": "", "help": "the run's name in legends and tables"},
    "--seed": {"type": int, "default": 0, "help": "of the pointer chase and the order of the points"},
}
_ARGUMENTS: dict[str, dict[str, dict[str, Any]]] = {
    "decode": {
        "value": {"nargs": "+", "help": "a number, 32-bit words, a line of code, or - for standard input"},
        "--as": {"dest": "encoding", "help": "the encoding of a bare number; see `flyviz list`"},
        **{"--arch": _ARCH, "--mode": _MODE, "--to": _TO, "--markdown": _FLAG, "--svg": _FLAG, **_JSON},
    },
    "encode": {
        "words": {"nargs": "*", "metavar": "ENCODING FIELD=VALUE"},
        "--as": {"dest": "encoding", "help": "the encoding, where it is not the first word"},
        **{
            "--arch": {**_ARCH, "required": True},
            "--mode": _MODE,
            "--to": _TO,
            "--markdown": _FLAG,
            "--svg": _FLAG,
            **_JSON,
        },
    },
    "list": {"words": {"nargs": "*", "help": "search for these"}, "--markdown": {**_FLAG, "help": "every field"}},
    "scan": {
        "paths": {"nargs": "+", "metavar": "PATH", "help": "files, folders, or - for standard input"},
        "--all": {**_FLAG, "help": "print every constant with its meaning"},
        "--to": {"metavar": "ARCH", "help": "warn of what must change on this GPU"},
        "--diff": {**_FLAG, "help": "with --to: print only a patch, and exit with 1 if it leaves anything to do"},
        "--compile": {**_FLAG, "help": "with --to: build the file (Python is run) for its computed constants"},
        **{"--arch": _ARCH, **_FOR_A_BUILD, "--language": _LANGUAGE, **_FOR_CI, **_JSON},
    },
    "lower": {
        "path": {
            "metavar": "FILE",
            "help": "MLIR, LLVM IR, HIP, FlyDSL or Triton (both are run), or - for standard input",
        },
        "--arch": {"action": "extend", "nargs": "+", "help": "one GPU or several (default gfx942)"},
        "--stage": {
            "help": "print this stage whole, and nothing else: ttir, ttgir, rocdl, llvm, optimized or isa",
        },
        **_FOR_A_BUILD,
        "--wave-size": {"type": int, "choices": (32, 64), "help": "on RDNA (default 32)"},
        **{"--timeout": {"type": float, "default": 20, "help": "seconds"}, **_JSON},
        "--language": {"help": "mlir, llvm, hip, flydsl or triton, in place of recognising it"},
    },
    "explain": {
        "paths": {
            "nargs": "+",
            "metavar": "PATH",
            "help": "assembly, code objects, rocprofv3 traces, folders, or - for standard input",
        },
        "--checks": {"metavar": "A,B", "help": "of registers, hazards, lds and timing (default: all)"},
        "--threads": {
            "metavar": "N",
            "help": "the workgroup's size, such as 256 or 16x16 (default: from the metadata)",
        },
        "--argument": {
            "action": "append",
            "default": [],
            "metavar": "KEY=N",
            "help": "a kernel argument, by name or byte offset (default: samples)",
        },
        "--study": {
            "action": "append",
            "default": [],
            "metavar": "FILE",
            "help": "calibrate the costs with a study that you measured",
        },
        "--top": {"type": int, "metavar": "N", "help": "print only the findings and the N costliest waits"},
        "--loop": {"nargs": "?", "const": "", "metavar": "LABEL|LINE", "help": "print one loop (default: the hot one)"},
        "--listing": {"action": "store_true", "help": "print the code, annotated"},
        "--against": {"metavar": "OLD", "help": "say what changed since this earlier build"},
        "--html": {"metavar": "PAGE", "help": "write one self-contained page"},
        **{"--arch": _ARCH, **_FOR_CI, **_JSON},
    },
    "measure": {
        "name": {"help": "working_set, wait_depth, hiding, counters, lds_conflicts, cache_policy or custom"},
        "--device": {"help": "hip:N, or model:MI300X (default: the first GPU)"},
        "--set": {"action": "append", "default": [], "metavar": "NAME=A,B,C", "help": "replace a sweep"},
        "-o": {"dest": "output", "metavar": "FILE", "help": "save the study as .json, or its rows as .csv"},
        "--plot": {"metavar": "FILE", "help": "save the plot as .pdf, .svg or .png"},
        **{**_FOR_A_RUN, **_FORCE, **_JSON},
    },
    "survey": {
        "folder": {"help": "for the study files; what is there already is kept"},
        "--device": {"action": "append", "help": "hip:N, or model:MI300X; may be repeated (default: the first GPU)"},
        **_FOR_A_RUN,
    },
    "compare": {
        "first": {"help": "a study file"},
        "second": {"help": "another run of that study; differences are this less the first"},
        **_JSON,
    },
    "report": {
        "paths": {"nargs": "+", "metavar": "PATH", "help": "folders or study files; the first is the reference"},
        "-o": {"dest": "output", "metavar": "PAGE", "default": "flyviz-report.html", "help": "default: %(default)s"},
        **_FORCE,
    },
    "doctor": {
        "-o": {"dest": "output", "metavar": "FILE", "help": "for a bug report (with a GPU: flyviz-doctor.json)"},
        **{**_FORCE, **_JSON},
    },
    "lab": {"--folder": {"default": "flyviz-notebooks", "help": "for your copy; other options go to JupyterLab"}},
    "export": {"folder": {"nargs": "?", "default": "flyviz-site"}, **_FORCE},
}


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("flyviz", description=flyviz.__doc__, epilog=__doc__)
    parser.add_argument("--version", action="version", version=flyviz.__version__)
    choices = parser.add_subparsers(dest="command", required=True)
    for name in [chosen] if chosen in _ARGUMENTS else _ARGUMENTS:
        run = getattr(commands, f"{name}_command")
        command = choices.add_parser(name, help=run.__doc__, description=run.__doc__, allow_abbrev=False)
        command.set_defaults(run=run)
        for argument, details in _ARGUMENTS[name].items():
            command.add_argument(argument, **details)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(50_000)  # a command makes little garbage, and looking for it is an eighth of a cold start
    atexit.register(gc.freeze)
    words = list(sys.argv[1:] if argv is None else argv)
    parser = _parser(words[0] if words else "")
    options, rest = parser.parse_known_args(words)
    if rest and options.command not in ("lab", "encode"):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if getattr(options, "sarif", None) == "-" and options.json:
        parser.error("--json and --sarif cannot both print: give --sarif a file")
    options.rest = rest
    if sys.stdout is None:  # it was closed, and a command may still have a file to save
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with trying_to(f"finish `flyviz {options.command}`"):
            failed = options.run(options)
            sys.stdout.flush()
        return int(failed)
    except FlyvizError as error:
        _drop_unwritable_output()
        print(f"flyviz: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `flyviz ... | head`
        _drop_unwritable_output()
        return 141


def _drop_unwritable_output() -> None:
    """Python would try it again as it exits, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
