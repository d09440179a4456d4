"""The `flyviz` command. It exits with 1 for an error finding or an incomplete or displaced result, 2 for a refusal."""

import argparse
import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence

import flyviz
from flyviz.cli.commands import ARGUMENTS, COMMANDS
from flyviz.files.failures import trying_to
from flyviz.findings import FlyvizError


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("flyviz", description=flyviz.__doc__, epilog=__doc__)
    parser.add_argument("--version", action="version", version=flyviz.__version__)
    choices = parser.add_subparsers(dest="command", required=True)
    for name in [chosen] if chosen in ARGUMENTS else ARGUMENTS:
        words = COMMANDS[name].help
        command = choices.add_parser(name, help=words, description=words, allow_abbrev=False)
        for argument, details in ARGUMENTS[name].items():
            command.add_argument(argument, **details)
    return parser


def _run(options: argparse.Namespace) -> bool:
    module, _, name = COMMANDS[options.command].function.partition(":")
    return bool(getattr(importlib.import_module(f"{__name__}.{module}"), name)(options))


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
            failed = _run(options)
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
