"""`flyviz encode`."""

from argparse import Namespace

import flyviz as fv
from flyviz.cli.common import has_error, pairs, show
from flyviz.cli.decode import show_value
from flyviz.cli.tdm import descriptor_from
from flyviz.findings import FlyvizError
from flyviz.syntax.values import field_value


def _encode_tdm(given: dict[str, str], options: Namespace) -> bool:
    if options.to or options.mode:
        raise FlyvizError("A whole TDM descriptor takes no --to or --mode; its keywords choose the mode.")
    copy = descriptor_from(given, options.arch)
    if options.svg:
        print(copy.svg())
    elif options.markdown:
        print("\n".join(group.markdown() for group in copy.groups))
    else:
        show({"groups": copy.groups, "findings": copy.findings} if options.json else copy, options)
    return has_error(copy.findings)


def run(options: Namespace) -> bool:
    words = [*options.words, *options.rest]
    name = options.encoding or (words.pop(0) if words else "")
    given = pairs(words)
    if name == "tdm":
        return _encode_tdm(given, options)
    mode = given.pop("mode", None)
    fields = {key: field_value(text) for key, text in given.items()}
    return show_value(fv.encode(name, options.arch, mode=options.mode or mode, **fields), options)
