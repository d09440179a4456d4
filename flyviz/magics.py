"""`%%lower gfx942 gfx1201`. Importing flyviz in IPython registers it."""

import argparse
import shlex
from typing import Any, NoReturn

import flyviz as fv
from flyviz.findings import FlyvizError, LoweringError
from flyviz.targets import targets


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise FlyvizError(f"%%lower: {message}. It takes targets, --live, --language, --call and --flags.")


def _options(line: str) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("archs", nargs="*")
    parser.add_argument("--live", action="store_true")
    parser.add_argument("--language")
    parser.add_argument("--call")
    parser.add_argument("--flags", action="append", default=[])
    try:
        words = shlex.split(line)
    except ValueError as error:
        parser.error(str(error))
    while "--flags" in words[:-1]:  # argparse would take the -D that follows for an option of its own
        place = words.index("--flags")
        words[place : place + 2] = [f"--flags={words[place + 1]}"]
    return parser.parse_intermixed_args(words)


def lower(line: str, cell: str) -> Any:
    """Lowers the cell for the targets named after %%lower. Add --live for an Explorer that follows your typing.

    --language, --call and --flags are those of `lower`; quote one that holds spaces.
    """
    from flyviz.views.lowerings import error_text

    given = _options(line)
    archs = [gpu.name for gpu in targets(" ".join(given.archs) or "gfx942")]
    options = {"language": given.language, "call": given.call, "flags": " ".join(given.flags)}
    if given.live:
        return fv.Explorer(cell, archs, **options)
    if len(archs) > 1:
        return fv.lower_many(cell, archs, **options)
    try:
        return fv.lower(cell, archs[0], **options)
    except LoweringError as error:
        raise LoweringError(error_text(error), error.line) from None


def register(shell: Any) -> None:
    shell.register_magic_function(lower, "cell")
