"""What the runs assumed, and how far they got, in words."""

from collections.abc import Iterator, Sequence

from flyviz.analysis.lds.results import Workgroup
from flyviz.findings import counted, lines_in_words, listed
from flyviz.simulation.abi import ShapeSource

_SOURCES: dict[ShapeSource, str] = {
    "given": "as given",
    "metadata": "from its metadata",
    "fitted": "a guess that fits its use of LDS, since its metadata fixes none",
    "guessed": "a guess, since its metadata fixes none",
    "fragment": "with the thread id in v0, since it has no metadata",
}


def _shape(workgroup: Workgroup) -> str:
    sizes = list(workgroup.threads)
    while len(sizes) > 1 and sizes[-1] == 1:
        sizes.pop()
    return f"{'×'.join(map(str, sizes))} threads in {counted(workgroup.waves, 'waves')}"


def _assumed(workgroup: Workgroup) -> str:
    sentences = [f"`{workgroup.kernel[:60]}` was run as {_shape(workgroup)}, {_SOURCES[workgroup.threads_from]}."]
    if workgroup.samples:
        samples = listed(f"{sample:,}" for sample in workgroup.samples)
        runs = "Its run" if len(workgroup.samples) == 1 else "Its runs"
        sentences.append(f"{runs} took the sample {samples} for numeric arguments that were not given.")
    if workgroup.guessed_branches:
        sentences.append(f"The branches on {lines_in_words(workgroup.guessed_branches)} were guessed.")
    sentences.append(
        f"It reached {workgroup.instructions_reached:,} of {counted(workgroup.instructions, 'instructions')} and "
        f"{workgroup.accesses_reached:,} of {workgroup.accesses:,} LDS accesses, "
        f"and judged {workgroup.accesses_judged:,} of those."
    )
    return " ".join(sentences)


def assumed_by(workgroups: Sequence[Workgroup]) -> Iterator[str]:
    if workgroups:
        yield "Races are judged on the paths that sample runs of one workgroup took. Loaded data is unknown."
    yield from map(_assumed, workgroups)
