"""`flyviz list`."""

from argparse import Namespace

from flyviz.views import catalogue


def run(options: Namespace) -> bool:
    if options.words:
        print(catalogue.matches_text(" ".join(options.words)))
    else:
        print(catalogue.markdown() if options.markdown else catalogue.availability_text())
    return False
