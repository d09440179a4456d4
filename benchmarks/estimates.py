"""How well the timing model finds the costliest waits of real rocprofv3 traces, with their timings hidden from it.

The score is the measured stall of the five waits that it ranks first, as a share of that of the true top five.
"""

import argparse
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import flyviz as fv
from flyviz.analysis.waits import Wait
from flyviz.isa.listing import Listing, Timing
from flyviz.isa.readers.source import read_listing

TOP = 5
GOAL = 0.8
_PRODUCTS = {
    "mi2": "gfx90a",
    "mi30": "gfx942",
    "mi35": "gfx950",
    "navi2": "gfx1030",
    "navi3": "gfx1100",
    "navi4": "gfx1201",
    "strix": "gfx1151",
}


class Score(NamedTuple):
    modelled: float
    by_hits: float
    stalling: int  # waits; with no more than TOP of them, there is little to get wrong
    misses: list[str]


def arch_of(folder: Path) -> str | None:
    if named := re.search(r"gfx[0-9a-f]+", folder.name):
        return named[0]
    return next((arch for product, arch in _PRODUCTS.items() if folder.name.lower().startswith(product)), None)


def _with_hits_alone(listing: Listing) -> Listing:
    return replace(listing, timings={line: Timing(timing.hits, 0, 0) for line, timing in listing.timings.items()})


def score(folder: Path, arch: str | None) -> Score:
    listing = read_listing(folder, arch)
    blind = fv.explain(_with_hits_alone(listing), checks="timing")

    def stall(wait: Wait) -> int:
        return listing.stall_at(wait.place) or 0

    def in_words(verdict: str, waits: Iterable[Wait]) -> Iterator[str]:
        for wait in waits:
            measured = stall(wait) / (wait.hits or 1)
            yield (
                f"{verdict} line {wait.line}, {wait.text}: {stall(wait) / most:.0%}; {wait.hits} hits of "
                f"{measured:.0f} cycles, modelled {wait.estimate}. {wait.story}"
            )

    stalling = sorted(filter(stall, blind.waits), key=stall, reverse=True)
    if not stalling:
        raise fv.FlyvizError("No wait stalled.")
    true, chosen = stalling[:TOP], blind.costliest(TOP)
    most = sum(map(stall, true))
    most_hit = sorted(blind.waits, key=lambda wait: wait.hits or 0, reverse=True)[:TOP]
    misses = [
        *in_words("missed", (wait for wait in true if wait not in chosen)),
        *in_words("chose ", (wait for wait in chosen if wait not in true)),
    ]
    return Score(sum(map(stall, chosen)) / most, sum(map(stall, most_hit)) / most, len(stalling), misses)


def _summary(name: str, shares: list[float]) -> str:
    reaching = sum(share >= GOAL for share in shares)
    return (
        f"{name}: mean {fmean(shares):.0%}, median {median(shares):.0%}, least {min(shares):.0%}; "
        f"{reaching} of {len(shares)} reach {GOAL:.0%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--arch", help="by default from each folder's name, such as gfx942_gemm or mi300_gemm")
    options = parser.parse_args()
    scores = []
    for folder in options.folders:
        try:
            result = score(folder, options.arch or arch_of(folder))
        except fv.FlyvizError as error:
            print(f"{folder.name}: not scored. {error}")
            continue
        shares = f"model {result.modelled:.0%}, hits alone {result.by_hits:.0%}"
        print(f"{folder.name}: {shares}; {result.stalling} waits stalled", *result.misses, sep="\n    ")
        if result.stalling > TOP:
            scores.append(result)
    if scores:
        print(f"\nOf the traces in which more than {TOP} waits stalled:")
        print(_summary("model", [result.modelled for result in scores]))
        print(_summary("hits alone", [result.by_hits for result in scores]))


if __name__ == "__main__":
    main()
