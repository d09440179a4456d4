"""The table of commands. Each one's module is loaded only when it runs, to start fast."""

from typing import Any, NamedTuple


class Command(NamedTuple):
    function: str  # module:name, in this folder. It takes the options, and returns whether it failed
    help: str


COMMANDS = {
    "decode": Command("decode:run", "Say what a number means: on one GPU, or with no --arch on every generation."),
    "encode": Command("encode:run", "Build a value from its fields."),
    "list": Command("listing:run", "List the encodings by generation, or search their names and fields."),
    "scan": Command("scan:run", "Check the magic numbers in files or trees, or port them to another GPU."),
    "lower": Command("lower:run", "Compile a kernel, and show each stage down to the ISA."),
    "explain": Command("explain:run", "Say what each wait in a kernel waits for, or check many kernels."),
    "measure": Command("studies:measure", "Run a latency study on a GPU or on the model."),
    "survey": Command("studies:survey", "Run every latency study, and save them in a folder."),
    "compare": Command(
        "studies:compare", "Give the difference between two saved runs, and say where it is within the noise."
    ),
    "report": Command("studies:report", "Turn folders of studies into one HTML page."),
    "doctor": Command("doctor:run", "Try each job on this machine, and say how to get or mend what does not work."),
    "lab": Command("course:lab", "Start JupyterLab on your own copy of the notebooks."),
    "export": Command("course:export_book", "Write the course and an atlas of every layout as static HTML."),
}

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
ARGUMENTS: dict[str, dict[str, dict[str, Any]]] = {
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
