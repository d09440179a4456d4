"""Names a path along which an operation stays in flight."""

from collections import deque
from collections.abc import Iterator

from flyviz.waits.flow import Flow

_MAX_STEPS = 20_000
_BRANCHES_NAMED = 6
Route = tuple[tuple[int, bool], ...]  # each conditional branch on the way, and whether it is taken


def routes(flow: Flow, op: int, counter: str, goal: int, past_waits: bool = True) -> Iterator[tuple[int, Route]]:
    """The ages with which `op` can reach `goal`, each with a shortest route."""
    graph, code = flow.graph, flow.code
    event = code[op].event
    ages = bool(event and event.in_order)
    waiting: deque[tuple[int, int, int, Route]] = deque([(graph.block_of(op), op + 1, 0, ())])
    seen = set()
    for _ in range(_MAX_STEPS):
        if not waiting:
            return
        number, start, age, route = waiting.popleft()
        block = graph.blocks[number]
        for index in range(start, block.stop):
            each = code[index]
            if index == goal:
                yield age, route
                break
            if each.limits and counter in each.limits:
                retired = (age >= each.limits[counter] and ages) or not each.limits[counter]
                if not past_waits or (retired and (index, counter) not in flow.facts.spoiled):
                    break
            age += bool(ages and each.event and each.event.in_order and counter in each.event.counters)
            if age >= flow.capacities[counter] or (index == op and not past_waits):
                break
        else:
            for successor in block.successors:
                if (successor, age) not in seen:
                    seen.add((successor, age))
                    choice = ((block.stop - 1, successor != number + 1),) if len(block.successors) > 1 else ()
                    waiting.append((successor, graph.starts[successor], age, route + choice))


def in_words(route: Route, lines: list[int]) -> str:
    if not route:
        return "on the straight path"
    steps = [f"{'takes' if taken else 'falls through'} the branch on line {lines[index]}" for index, taken in route]
    more = f", then {len(steps) - _BRANCHES_NAMED} more" * (len(steps) > _BRANCHES_NAMED)
    return f"on the path that {', then '.join(steps[:_BRANCHES_NAMED])}{more}"
