"""Views of the changes between two builds."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from typing import Any, NamedTuple

from flyviz.analysis.changes.results import Changes, Difference, KernelChange, LoopChange, Topic
from flyviz.findings import counted, lines_in_words, listed
from flyviz.shown import as_data, as_html, as_text
from flyviz.views import look

_BUILDS = {"before": "old", "after": "new"}
_MOST_SHOWN: dict[Topic, int] = {"error": 20, "warning": 10, "note": 2}  # of a region
_MOST_OF_OTHERS = 4
_CAUSES_SHOWN = 3
_LINES_NAMED = 3
_SIGNS = {"worse": "✖", "changed": "●", "better": "✓"}
_COLOURS = {"worse": look.RED, "changed": look.GREY, "better": look.GREEN}


class _Group(NamedTuple):
    """One topic of one region."""

    shown: Sequence[Difference]
    rest: Sequence[Difference]

    @property
    def more(self) -> str:
        return f"and {counted(len(self.rest), f'more {self.rest[0].topic} changes')}"


def verdict(changes: Changes) -> str:
    loops = changes.loops
    count = sum(loop.changed for loop in loops)
    if count or not changes.changed:
        sentence = f"{count or 'None'} of {counted(len(loops), 'regions')} changed"
    else:
        sentence = f"{counted(sum(kernel.changed for kernel in changes.kernels), 'kernels')} changed as a whole"
    errors = {"new errors": changes.new_errors, "errors mended": changes.mended_errors}
    if tally := listed(counted(len(findings), name) for name, findings in errors.items() if findings):
        sentence += f": {tally}"
    if changes.complete:
        return f"{sentence}."
    builds = (
        "both builds" if len(changes.not_followed) > 1 else f"the {_BUILDS[next(iter(changes.not_followed))]} build"
    )
    return f"{sentence}. INCOMPLETE: parts of {builds} could not be followed, so changes may be missed."


def _cautions(changes: Changes) -> Iterator[str]:
    for side, causes in changes.not_followed.items():
        for cause in causes[:_CAUSES_SHOWN]:
            where = f", line {cause.line}" if cause.line else ""
            yield f"The {_BUILDS[side]} build{where}: {cause.message}"
        if len(causes) > _CAUSES_SHOWN:
            yield f"The {_BUILDS[side]} build has {len(causes) - _CAUSES_SHOWN:,} more such places."
    yield from changes.caveats


def _urgency(region: KernelChange | LoopChange) -> tuple[int, int]:
    """New errors, then new warnings, then the most modelled cycles gained or lost."""
    worst = region.differences[0]
    faults = {("error", "worse"): 0, ("warning", "worse"): 1}
    costs = (side.cost if side else None for side in (region.before, region.after))
    before, after = (cost.cycles * cost.trips if cost else 0 for cost in costs)
    return faults.get((worst.topic, worst.trend), len(faults)), -abs(after - before)


def _regions(changes: Changes) -> list[KernelChange | LoopChange]:
    """The worst first. A kernel's regions stay together, after what is said of it as a whole unless they are faulty."""
    by_kernel = []
    for kernel in changes.kernels:
        regions: list[KernelChange | LoopChange] = sorted((loop for loop in kernel.loops if loop.changed), key=_urgency)
        if kernel.differences:
            regions.insert(sum(not region.differences[0].rank[0] for region in regions), kernel)
        if regions:
            by_kernel.append(regions)
    return [region for regions in sorted(by_kernel, key=lambda regions: _urgency(regions[0])) for region in regions]


def _where(before: Sequence[int], after: Sequence[int]) -> str:
    """Lines are the new build's, unless they are called old."""
    old, new = (lines_in_words(sorted(lines), _LINES_NAMED) for lines in (before, after))
    if not after:
        return f"old {old}" if before else ""
    return f"{new}, old {old.partition(' ')[2]}" if before and old != new else new


def _heading(region: KernelChange | LoopChange) -> str:
    if isinstance(region, KernelChange):
        return f"{region.name}, as a whole"
    before, after = ([side.line] if side else [] for side in (region.before, region.after))
    return f"{region.name} ({_where(before, after)})"


def _groups(region: KernelChange | LoopChange) -> Iterator[_Group]:
    for topic, members in groupby(region.differences, key=lambda difference: difference.topic):
        differences, most = list(members), _MOST_SHOWN.get(topic, _MOST_OF_OTHERS)
        if len(differences) == most + 1:
            most += 1
        yield _Group(differences[:most], differences[most:])


def _states(difference: Difference) -> list[tuple[str, str]]:
    return [(name, words) for name, words in (("was", difference.was), ("now", difference.now)) if words]


def _text_lines(changes: Changes) -> Iterator[str]:
    for region in _regions(changes):
        yield _heading(region)
        for group in _groups(region):
            for difference in group.shown:
                where = _where(difference.lines_before, difference.lines_after)
                yield f"  {difference.trend:<9}{where}{': ' if where else ''}{difference.message}"
                yield from (f"{'':13}{name}: {words}" for name, words in _states(difference))
            if group.rest:
                yield f"{'':11}{group.more}"
        yield ""
    yield from _cautions(changes)
    yield verdict(changes)


@as_text.register
def _(changes: Changes) -> str:
    return "\n".join(_text_lines(changes))


def _card(difference: Difference) -> str:
    where, trend = _where(difference.lines_before, difference.lines_after), difference.trend
    place = f'<span class="fv-dim">{where.capitalize()}:</span> ' if where else ""
    states = "".join(
        f'<br><span class="fv-dim">{name}:</span> {look.prose(words)}' for name, words in _states(difference)
    )
    return (
        f'<div class="fv-finding" style="--c:{_COLOURS[trend]}"><b style="width:7em">{_SIGNS[trend]} {trend}</b> '
        f"<span>{place}{look.prose(difference.message)}{states}</span></div>"
    )


def body(changes: Changes) -> str:
    parts = [f'<p class="fv-sentence">{escape(verdict(changes))}</p>']
    parts += (look.message("warning", look.prose(caution)) for caution in _cautions(changes))
    for region in _regions(changes):
        parts.append(f"<h4>{escape(_heading(region))}</h4>")
        for group in _groups(region):
            parts += map(_card, group.shown)
            if group.rest:
                parts.append(look.folded(group.more, "".join(map(_card, group.rest))))
    return "".join(parts)


@as_html.register
def _(changes: Changes) -> str:
    return look.standalone(body(changes))


def _region_data(region: KernelChange | LoopChange) -> dict[str, Any]:
    return {**as_data(region), "changed": region.changed}


@as_data.register
def _(changes: Changes) -> dict[str, Any]:
    return {
        "changed": changes.changed,
        "complete": changes.complete,
        "not_followed": as_data(changes.not_followed),
        "caveats": list(changes.caveats),
        "new_errors": as_data(changes.new_errors),
        "kernels": [_region_data(kernel) for kernel in changes.kernels],
        "loops": [_region_data(loop) for loop in changes.loops],
    }
