"""`flyviz lab` and `flyviz export`."""

from argparse import Namespace
from pathlib import Path

from flyviz.cli.outputs import tell
from flyviz.course.lab import start


def lab(options: Namespace) -> bool:
    start(Path(options.folder), options.rest)


def export_book(options: Namespace) -> bool:
    from flyviz.course.export import export  # nbconvert is slow to load

    places = export(Path(options.folder), options.force)
    displaced = tell(places)
    print(places[0].path)
    return displaced
