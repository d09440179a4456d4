"""Medians of calls that take turns, so that both sides meet the same machine."""

import itertools
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

Row = tuple[str, ...]
Work = Callable[[int], object]
"""Takes a number that no earlier call has had, to put into its input so that no cache can answer."""

FLYVIZ = str(Path(sys.executable).with_name("flyviz"))
fresh = itertools.count(1000)


def seconds(work: Work) -> float:
    number, start = next(fresh), time.perf_counter()
    work(number)
    return time.perf_counter() - start


def medians(*works: Work, repeats: int) -> list[float]:
    rounds = [[seconds(work) for work in works] for _ in range(repeats + 1)]
    return [median(column) for column in zip(*rounds[1:], strict=True)]


def milliseconds(time: float) -> str:
    return f"{time * 1000:,.0f} ms" if time >= 0.1 else f"{time * 1000:.3g} ms"


def compared(label: str, ours: float, peer: str, theirs: float) -> Row:
    return label, milliseconds(ours), f"{peer}: {milliseconds(theirs)}", f"{theirs / ours:.2f}"


def race(label: str, ours: Work, peer: str, theirs: Work, repeats: int = 9) -> Row:
    our_time, their_time = medians(ours, theirs, repeats=repeats)
    return compared(label, our_time, peer, their_time)


def alone(label: str, work: Work, repeats: int = 5) -> Row:
    return label, milliseconds(*medians(work, repeats=repeats))


def run(*command: object, text: str = "", statuses: tuple[int, ...] = (0,), **options: Any) -> str:
    done = subprocess.run([*map(str, command)], input=text, capture_output=True, encoding="utf-8", **options)
    if done.returncode not in statuses:
        raise RuntimeError(f"{command} failed: {done.stderr[-2000:]}")
    return done.stdout
