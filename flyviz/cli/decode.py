"""`flyviz decode`."""

from argparse import Namespace
from typing import Any

import flyviz as fv
from flyviz.cli.common import has_error, show, source_of
from flyviz.findings import FlyvizError
from flyviz.shown import as_data
from flyviz.syntax.dumps import number_in
from flyviz.syntax.text import plain
from flyviz.syntax.values import decode
from flyviz.views import value_text  # noqa: F401  (it registers the views)


def _say_reading(reading: str, options: Namespace) -> None:
    if reading and not (options.json or options.svg or options.markdown):
        print(f"The input was read as {reading}.")


def show_value(value: Any, options: Namespace, reading: str = "") -> bool:
    if options.svg and options.to:
        raise FlyvizError("A diagram has no room for --to; use one or the other.")
    if options.svg or options.markdown:
        print(value.svg() if options.svg else value.markdown())
        if options.to:
            print(f"\n```\n{fv.port(value, options.to)}\n```")
    elif not options.to:
        show(value, options)
    else:
        ported = fv.port(value, options.to)
        show({**as_data(value), "port": ported} if options.json else f"{value}\n{ported}", options)
    _say_reading(reading, options)
    return has_error(value.findings)


def run(options: Namespace) -> bool:
    if options.svg:
        import flyviz.views.values  # noqa: F401  (it registers the drawings, which plain text has no need to load)
    text = str(source_of("-")) if options.value == ["-"] else " ".join(options.value)
    if not options.encoding:
        if not (options.arch and (uses := fv.scan(text, options.arch))):
            raise FlyvizError("Name the encoding with --as (see `flyviz list`), or give a line of code and --arch.")
        if len(uses) == 1 and uses[0].value is not None and uses[0].findings == uses[0].value.findings:
            return show_value(uses[0].value, options, uses[0].reading)
        if options.svg or options.markdown or (options.json and options.to):
            raise FlyvizError(f"That output takes one plain value, which this is not:\n{uses}")
        show(uses, options)
        for use in uses if options.to else ():
            if use.value is not None:
                print(fv.port(use, options.to))
        return has_error(uses.findings)
    if options.arch:
        return show_value(
            decode(options.encoding, text, options.arch, options.mode), options, number_in(plain(text))[1]
        )
    if options.to:
        raise FlyvizError("--to needs --arch, the GPU that the value was written for.")
    comparison = decode(options.encoding, text, None, options.mode)
    if options.svg or options.markdown:
        show(comparison.svg() if options.svg else comparison.markdown(), options)
    else:
        show(comparison, options)
    _say_reading(number_in(plain(text))[1], options)
    return False
