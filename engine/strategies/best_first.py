"""Best-first search: follow the likeliest token, check it only then, and back up on a veto."""

import math
from dataclasses import dataclass
from typing import Literal

from ..expansion import Greedy
from ..search import Search
from ..tree import Node


@dataclass(frozen=True)
class BestFirst:
    """One hypothesis at a time, choosing among the `width` likeliest tokens.

    After a rejection it goes back to the start of the line, as the paper does, or only to the
    offset at fault. Each token on the way back loses `penalty` nats, so its rivals gain each
    time it fails. After a complete text it takes up the best node that was never expanded.
    """

    width: int
    back_to: Literal["line", "fault"] = "fault"
    penalty: float = math.log(2)

    def step(self, search: Search) -> None:
        tree = search.tree
        [node] = tree.active
        if not node.children:
            search.expand([node], Greedy(self.width), lazy=True)
        untried = [c for c in node.children.values() if c.is_open and c.penalty < math.inf]
        child = max(untried, key=lambda c: c.score - c.penalty, default=None)

        if child is None:
            node.penalty = math.inf
            tree.move_to([node.parent] if node.parent else [])
        elif not search.check(child):
            search.steer(child)
            tree.move_to([self._back_up(child)])
        elif child.is_open:
            tree.move_to([child])
        else:
            resume = next((n for n in search.best(tree.frontier) if n.is_open), None)
            tree.move_to([resume] if resume else [])

    def _back_up(self, rejected: Node) -> Node:
        fault = rejected.rejection and rejected.rejection.verdict.byte_offset
        if self.back_to == "line" or fault is None:
            fault = rejected.text.rstrip().rfind(b"\n") + 1
        node = rejected
        while node.parent and (node is rejected or len(node.text) > fault):
            node.penalty += self.penalty
            node = node.parent
        return node
