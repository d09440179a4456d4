"""Pairs the things of one build with those of another. Keys come from the strictest to the loosest."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar

_Item = TypeVar("_Item")
_Keys = tuple[Hashable, ...]
_WINDOW = 64  # alignment is quadratic, so it sees only this many items at a time
_STRICTER = 3  # a pair is worth so many pairs by the next key


def anything(item: object) -> None:
    """The key by which whatever is left pairs up in order."""


def _likeness(old: _Keys, new: _Keys) -> int:
    for rank, (before, after) in enumerate(zip(old, new, strict=True)):
        if before == after:
            return int(_STRICTER ** (len(old) - rank))
    return 0


class _Step(NamedTuple):
    """How many items it takes from each build."""

    old: int
    new: int


_PAIR, _ONLY_OLD, _ONLY_NEW = _Step(1, 1), _Step(1, 0), _Step(0, 1)


def _aligned(old: Sequence[_Keys], new: Sequence[_Keys]) -> Iterator[_Step]:
    """Needleman and Wunsch's alignment."""
    best = [[0] * (len(new) + 1) for _ in range(len(old) + 1)]  # the score of what is left from each pair of indices
    for i in reversed(range(len(old))):
        for j in reversed(range(len(new))):
            best[i][j] = max(best[i + 1][j + 1] + _likeness(old[i], new[j]), best[i + 1][j], best[i][j + 1])
    i = j = 0
    while i < len(old) and j < len(new):
        likeness = _likeness(old[i], new[j])
        if likeness and best[i][j] == best[i + 1][j + 1] + likeness:
            step = _PAIR
        else:
            step = _ONLY_OLD if best[i][j] == best[i + 1][j] else _ONLY_NEW
        yield step
        i, j = i + step.old, j + step.new


def _steps(old: Sequence[_Keys], new: Sequence[_Keys]) -> Iterator[_Step]:
    """Only the first half of a window's steps are taken, since the later ones did not see what follows."""
    i = j = 0
    while i < len(old) and j < len(new):
        steps = [_PAIR] if old[i] == new[j] else list(_aligned(old[i : i + _WINDOW], new[j : j + _WINDOW]))
        for step in steps[: _WINDOW // 2]:
            yield step
            i, j = i + step.old, j + step.new
    yield from [_ONLY_OLD] * (len(old) - i) + [_ONLY_NEW] * (len(new) - j)


def _common_start(old: Sequence[_Keys], new: Sequence[_Keys]) -> int:
    shorter = min(len(old), len(new))
    return next((index for index in range(shorter) if old[index] != new[index]), shorter)


def in_order(
    old: Sequence[_Item], new: Sequence[_Item], *keys: Callable[[_Item], Hashable]
) -> Iterator[tuple[_Item | None, _Item | None]]:
    """As a text diff does, so that one more item does not shift the rest."""
    old_keys, new_keys = ([tuple(key(item) for key in keys) for item in items] for items in (old, new))
    # The common end is set aside, so that one insertion of any length is found.
    start = _common_start(old_keys, new_keys)
    common = _common_start(old_keys[start:][::-1], new_keys[start:][::-1])
    old_items, new_items = iter(old), iter(new)
    for takes_old, takes_new in _steps(old_keys[: len(old) - common], new_keys[: len(new) - common]):
        yield next(old_items) if takes_old else None, next(new_items) if takes_new else None
    yield from zip(old_items, new_items, strict=True)


def in_any_order(
    old: Sequence[_Item], new: Sequence[_Item], *keys: Callable[[_Item], Hashable]
) -> Iterator[tuple[_Item | None, _Item | None]]:
    for key in keys:
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for index, item in enumerate(new):
            waiting[key(item)].append(index)
        unpaired, taken = [], set()
        for item in old:
            if indices := waiting[key(item)]:
                taken.add(index := indices.popleft())
                yield item, new[index]
            else:
                unpaired.append(item)
        old, new = unpaired, [item for index, item in enumerate(new) if index not in taken]
    yield from ((item, None) for item in old)
    yield from ((None, item) for item in new)
