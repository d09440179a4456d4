"""A forward dataflow solver, which knows nothing of what it solves."""

import heapq
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

Node = TypeVar("Node", bound=Hashable)
State = TypeVar("State")


class Analysis(Protocol[Node, State]):
    """States are never changed, and can only grow a finite number of times."""

    def transfer(self, node: Node, state: State) -> State:
        """Through a node."""

    def edges(self, node: Node, state: State) -> Iterable[tuple[Node, State]]:
        """The successors that this state can reach, each with the state along its edge."""

    def join(self, held: State, arriving: State) -> State:
        """Returns `held` itself where nothing is new."""


def solve(
    analysis: Analysis[Node, State], entries: Mapping[Node, State], rank: Callable[[Node], Any]
) -> dict[Node, State]:
    """The state on entry to each node that is reached. Changed nodes are taken lowest rank first."""
    states = dict(entries)
    worklist = sorted((rank(node), node) for node in entries)
    queued = set(entries)
    while worklist:
        _, node = heapq.heappop(worklist)
        queued.remove(node)
        for successor, arriving in analysis.edges(node, analysis.transfer(node, states[node])):
            held = states.get(successor)
            joined = arriving if held is None else analysis.join(held, arriving)
            if joined is not held:
                states[successor] = joined
                if successor not in queued:
                    queued.add(successor)
                    heapq.heappush(worklist, (rank(successor), successor))
    return states


def predecessors_in(successors: Mapping[Node, Sequence[Node]]) -> dict[Node, list[Node]]:
    predecessors: dict[Node, list[Node]] = {node: [] for node in successors}
    for node, following in successors.items():
        for successor in following:
            predecessors[successor].append(node)
    return predecessors


def _reverse_postorder(entries: Iterable[Node], successors: Mapping[Node, Sequence[Node]]) -> list[Node]:
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(entry, False) for entry in entries]
    while stack:
        node, is_finished = stack.pop()
        if is_finished:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack += ((successor, False) for successor in successors[node] if successor not in seen)
    return order[::-1]


def ranks(entries: Iterable[Node], successors: Mapping[Node, Sequence[Node]]) -> dict[Node, tuple[int, int]]:
    """An order in which each loop settles before the code after it is walked.

    The loops are Kosaraju's strongly connected components, and within one the order is reverse postorder.
    """
    order, predecessors = _reverse_postorder(entries, successors), predecessors_in(successors)
    component: dict[Node, int] = {}
    for number, root in enumerate(order):
        worklist = [root]
        while worklist:
            if (node := worklist.pop()) not in component:
                component[node] = number
                worklist += predecessors[node]
    return {node: (component[node], number) for number, node in enumerate(order)}
