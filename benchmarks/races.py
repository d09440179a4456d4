"""How well `explain` finds LDS races in a folder of assembly files, against the judge of hostile orders.

Each file is explained as it is, and then with each barrier deleted and each wait loosened in turn. A threads.json in
the folder may give the workgroup's true shape, by file name.
"""

import argparse
import json
import random
import sys
from collections import Counter, defaultdict
from pathlib import Path

import flyviz as fv

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from simulation.hostile_orders import Step, meaning
from simulation.race_judge import Judge
from simulation.race_mutants import KINDS, Mutant, mutants

CAUGHT, WARNED, MISSED = "races: caught", "races: only a warning", "races: missed"
HARMLESS, DISPUTED = "harmless", "harmless, but an error"
UNREACHED, UNJUDGED = "never reached", "beside unknown addresses"
OUTCOMES = (CAUGHT, WARNED, MISSED, HARMLESS, DISPUTED, UNREACHED, UNJUDGED)


def _race_severities(report: fv.Report) -> set[str]:
    return {finding.severity for finding in report.findings if finding.kind == "lds-race"}


def _stretches(path: list[Step], lines: list[str]) -> list[list[Step]]:
    """The path, cut after each barrier's signal."""
    stretches: list[list[Step]] = [[]]
    for step in path:
        stretches[-1].append(step)
        if meaning(lines[step.line - 1]).signals:
            stretches.append([])
    return stretches


def _reached_and_unjudged(judge: Judge, lines: list[str]) -> tuple[set[int], set[int]]:
    """A line is unjudged if an access with unknown addresses is in its stretch, or the one before or after."""
    reached, unjudged = set(), set()
    for path in (path for paths in judge.runs for path in paths):
        reached.update(step.line for step in path)
        stretches = _stretches(path, lines)
        for index, stretch in enumerate(stretches):
            if any(step.is_unknown for step in stretch):
                unjudged.update(step.line for near in stretches[max(index - 1, 0) : index + 2] for step in near)
    return reached, unjudged


class Tally:
    def __init__(self, most_mutants: int | None) -> None:
        self.most_mutants = most_mutants
        self.totals: Counter[str] = Counter()
        self.outcomes: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, path: Path, threads: list[int] | None) -> None:
        text = path.read_text()
        lines = text.split("\n")
        report = fv.explain(text, threads=threads)
        judge = Judge(report, lines)
        self.totals["files"] += 1
        self._add_errors(path, report, "true")
        self._add_errors(path, fv.explain(text), "default")
        self._add_coverage(path, judge, lines)
        if race := judge.race_in(lines):
            self.totals["files in which the judge finds a race; their mutants are left out"] += 1
            print(f"{path.name}: unchanged, but {race}")
        elif "error" not in _race_severities(report):
            self._add_mutants(path, judge, lines, threads)

    def _add_errors(self, path: Path, report: fv.Report, launch: str) -> None:
        errors = [finding for finding in report.findings if finding.severity == "error"]
        self.totals[f"files with an error, at the {launch} launch"] += bool(errors)
        for error in errors[:3]:
            print(f"{path.name}:{error.line}: unchanged, {launch} launch: {error.kind}: {error.message}")

    def _add_coverage(self, path: Path, judge: Judge, lines: list[str]) -> None:
        accesses = {number for number, line in enumerate(lines, 1) if meaning(line).effect}
        steps = [step for paths in judge.runs for path in paths for step in path if step.line in accesses]
        known = {step.line for step in steps if step.addresses is not None}
        known -= {step.line for step in steps if step.is_unknown}
        self.totals["LDS accesses"] += len(accesses)
        self.totals["LDS accesses reached with known addresses"] += len(known)
        if others := sorted(accesses - known):
            print(f"{path.name}:{others[0]}: {len(others)} of {len(accesses)} accesses are unreached or unknown")

    def _chosen(self, path: Path, lines: list[str]) -> list[Mutant]:
        chosen = []
        every = mutants(lines)
        for kind in KINDS:
            of_kind = [mutant for mutant in every if mutant.kind == kind]
            random.Random(path.name).shuffle(of_kind)
            chosen += of_kind[: self.most_mutants]
        return chosen

    def _add_mutants(self, path: Path, judge: Judge, lines: list[str], threads: list[int] | None) -> None:
        reached, unjudged = _reached_and_unjudged(judge, lines)
        for mutant in self._chosen(path, lines):
            changed = mutant.applied_to(lines)
            severities = _race_severities(fv.explain("\n".join(changed), threads=threads, checks="lds"))
            race = judge.race_in(changed)
            if race and "error" in severities:
                outcome = CAUGHT
            elif race:
                outcome = WARNED if severities else MISSED
            elif mutant.line not in reached:
                outcome = UNREACHED
            elif mutant.line in unjudged:
                outcome = UNJUDGED
            else:
                outcome = DISPUTED if "error" in severities else HARMLESS
            self.outcomes[mutant.kind][outcome] += 1
            if outcome not in (CAUGHT, HARMLESS):
                print(f"{path.name}:{mutant.line}: {mutant}: {outcome}. {race or ''}", flush=True)

    def show(self) -> None:
        print("\n| Unchanged files | |\n|---|---|")
        for name, count in self.totals.items():
            print(f"| {name} | {count:,} |")
        share = self.totals["LDS accesses reached with known addresses"] / max(self.totals["LDS accesses"], 1)
        print(f"| share of LDS accesses reached with known addresses | {share:.1%} |")

        overall = sum(self.outcomes.values(), Counter())
        print(f"\n| Mutants | all | {' | '.join(OUTCOMES)} |\n|{'---|' * (len(OUTCOMES) + 2)}")
        for kind, counts in [*((kind, self.outcomes[kind]) for kind in KINDS), ("all", overall)]:
            print(f"| {kind} | {counts.total():,} | {' | '.join(f'{counts[outcome]:,}' for outcome in OUTCOMES)} |")
        races = overall[CAUGHT] + overall[WARNED] + overall[MISSED]
        possible_races = races + overall[UNREACHED] + overall[UNJUDGED]
        if races:
            print(f"\nCaught {overall[CAUGHT]:,} of {races:,} races: {overall[CAUGHT] / races:.1%}.")
            print(f"If every unreached or unjudged mutant is a race too: {overall[CAUGHT] / possible_races:.1%}.")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.races", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", default="*.s", metavar="PATTERN", help="which files, as a glob")
    parser.add_argument("--most", type=int, metavar="N", help="a seeded sample of N mutants of each kind in each file")
    options = parser.parse_args()
    paths = sorted(options.folder.glob(options.files))
    if not paths:
        parser.error(f"{options.folder} has no file like {options.files}")
    shapes_file = options.folder / "threads.json"
    shapes = json.loads(shapes_file.read_text()) if shapes_file.exists() else {}
    tally = Tally(options.most)
    for path in paths:
        tally.add(path, shapes.get(path.name))
    tally.show()


if __name__ == "__main__":
    main()
