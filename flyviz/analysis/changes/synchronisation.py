"""How two sides differ in their waits, barriers, dependency waits and nops."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from flyviz.analysis.changes.pairing import in_any_order, in_order
from flyviz.analysis.changes.results import Difference, Guard, Operations, Padding, Rendezvous
from flyviz.findings import counted, listed

_SPELLINGS_NAMED = 3
_NOT_SPELLED = ("s_delay_alu", "v_nop")  # a hint that is long to read, and one with no operand
_LEAST_STALL_NAMED = 32  # cycles gained or lost; less than this at one wait is left to its region's cost


def _in_words(operations: Operations) -> str:
    return listed(counted(count, kind) for kind, count in operations) or "nothing"


def _lines_of(*items: Guard | Rendezvous | Padding | None) -> tuple[int, ...]:
    return tuple(item.line for item in items if item)


def _grouped(differences: Iterator[Difference]) -> list[Difference]:
    """Those that read the same become one, with all their lines."""
    groups: dict[Difference, list[Difference]] = {}
    for difference in differences:
        groups.setdefault(replace(difference, lines_before=(), lines_after=()), []).append(difference)
    return [
        replace(
            words,
            lines_before=tuple(line for member in members for line in member.lines_before),
            lines_after=tuple(line for member in members for line in member.lines_after),
        )
        for words, members in groups.items()
    ]


def _on_any_path(guard: Guard) -> str:
    left = f", and leave {_in_words(guard.leaves)}" if guard.leaves else ""
    return f"May retire {_in_words(guard.retires)}{left}."


def _users(guard: Guard) -> str:
    return f"Needed by {listed(guard.users)}." if guard.users else "No register needs it."


def _stall(*guards: Guard) -> str:
    stalls = [f"{guard.stall:,}" for guard in guards if guard.stall is not None]
    if len(stalls) < len(guards) or not any(guard.stall for guard in guards):
        return ""
    return f" Stall: {' → '.join(dict.fromkeys(stalls))} cycles, modelled."


def _stall_moved(pair: tuple[Guard | None, Guard | None]) -> int:
    before, after = ((guard.stall or 0) if guard else 0 for guard in pair)
    return abs(after - before)


def _what_it_guards(guard: Guard) -> tuple[object, ...]:
    return guard.limits, guard.retires, guard.leaves, guard.users


def _wait_difference(old: Guard | None, new: Guard | None) -> Difference | None:
    def difference(message: str, was: str = "", now: str = "") -> Difference:
        return Difference("wait", "changed", message, _lines_of(old), _lines_of(new), was, now)

    if new is None:
        assert old
        return difference(f"The wait for `{old.limits}` is gone.{_stall(old)}", was=old.story or _on_any_path(old))
    if old is None:
        return difference(f"A new wait for `{new.limits}`.{_stall(new)}", now=new.story or _on_any_path(new))
    accounts = [(_on_any_path(old), _on_any_path(new)), (_users(old), _users(new))]
    if old.story and new.story:
        accounts.insert(0, (old.story, new.story))
    was, now = next(((was, now) for was, now in accounts if was != now), ("", ""))
    if old.limits != new.limits:
        return difference(f"`{old.limits}` → `{new.limits}`.{_stall(old, new)}", was, now)
    if was:
        return difference(f"`{new.limits}` guards other work.{_stall(old, new)}", was, now)
    if _stall(old, new) and _stall_moved((old, new)) >= _LEAST_STALL_NAMED:
        return difference(f"`{new.limits}` guards the same work.{_stall(old, new)}")
    return None


def waits(old: Sequence[Guard], new: Sequence[Guard]) -> list[Difference]:
    """Those whose modelled stall moves most come first."""

    def kinds_retired(guard: Guard) -> frozenset[str]:
        return frozenset(kind for kind, _ in guard.retires)

    pairs = in_order(old, new, _what_it_guards, kinds_retired, lambda guard: guard.counters)
    differences = (_wait_difference(*pair) for pair in sorted(pairs, key=_stall_moved, reverse=True))
    return _grouped(filter(None, differences))


def _surroundings(barrier: Rendezvous) -> str:
    follows = _in_words(barrier.follows) if barrier.follows else "no LDS access"
    return f"Follows {follows}, with {_in_words(barrier.pending)} in flight."


def _barrier_differences(old: Sequence[Rendezvous], new: Sequence[Rendezvous]) -> Iterator[Difference]:
    keys = (
        lambda barrier: (barrier.mnemonic, barrier.pending, barrier.follows),
        lambda barrier: (barrier.mnemonic, barrier.follows),
        lambda barrier: (barrier.mnemonic, barrier.precedes),
        lambda barrier: barrier.mnemonic,
    )
    for before, after in in_order(old, new, *keys):
        was, now = (_surroundings(barrier) if barrier else "" for barrier in (before, after))
        if was == now:
            continue
        if before and after:
            message = f"`{after.mnemonic}` orders other work."
        elif before:
            message = f"An `{before.mnemonic}` is gone."
        else:
            assert after
            message = f"A new `{after.mnemonic}`."
        yield Difference("barrier", "changed", message, _lines_of(before), _lines_of(after), was, now)


def barriers(old: Sequence[Rendezvous], new: Sequence[Rendezvous]) -> list[Difference]:
    """Those that are new or gone come first."""
    return sorted(_grouped(_barrier_differences(old, new)), key=lambda change: bool(change.was and change.now))


def _spellings(padding: Sequence[Padding]) -> str:
    counts = Counter(item.text for item in padding)
    named = [f"`{text}`" if count == 1 else f"{count} of `{text}`" for text, count in counts.most_common()]
    if len(named) > _SPELLINGS_NAMED:
        named[_SPELLINGS_NAMED - 1 :] = [counted(len(named) - _SPELLINGS_NAMED + 1, "other forms")]
    return listed(named)


def _unpaired(old: Sequence[Padding], new: Sequence[Padding]) -> tuple[list[Padding], list[Padding]]:
    """Those that are gone, and those that are new. One that has only moved is neither."""
    for pair_up in (in_order, in_any_order):
        pairs = list(pair_up(old, new, lambda item: item.operand))
        old = [before for before, after in pairs if before and not after]
        new = [after for before, after in pairs if after and not before]
    return list(old), list(new)


def padding(old: Sequence[Padding], new: Sequence[Padding]) -> Iterator[Difference]:
    """One for each mnemonic. Whether what is left is enough is for the findings to say."""
    for mnemonic in sorted({item.mnemonic for item in (*old, *new)}, reverse=True):
        before, after = ([item for item in side if item.mnemonic == mnemonic] for side in (old, new))
        gone, added = _unpaired(before, after)
        if not (gone or added):
            continue
        count = f"{len(before):,} → {len(after):,}" if len(before) != len(after) else "as many, with other operands"
        sentences = [f"`{mnemonic}`: {count}."]
        if mnemonic not in _NOT_SPELLED:
            sentences += (f"{name}: {_spellings(items)}." for name, items in (("Gone", gone), ("New", added)) if items)
        yield Difference("padding", "changed", " ".join(sentences), _lines_of(*gone), _lines_of(*added))
