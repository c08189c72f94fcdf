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
    time it fails. After a complete text, or on falling behind one, it takes up the best node that
    was never expanded.
    """

    width: int
    back_to: Literal["line", "fault"] = "fault"
    penalty: float = math.log(2)

    def step(self, search: Search) -> None:
        tree = search.tree
        [node] = tree.active
        onward = self._advance(search, node)
        if onward and (not onward.is_open or onward.score <= tree.best_score):
            onward = next((it for it in search.best(tree.frontier) if it.is_open), None)
        tree.move_to([onward] if onward else [])

    def _advance(self, search: Search, node: Node) -> Node | None:
        if not node.children:
            search.expand([node], Greedy(self.width), lazy=True)
        untried = [c for c in node.children.values() if c.is_open and c.penalty < math.inf]
        child = max(untried, key=lambda c: c.score - c.penalty, default=None)
        if child is None:
            node.penalty = math.inf
            return node.parent
        is_alive = search.check(child)
        if search.steer(child) and is_alive:
            return node
        return child if is_alive else self._back_up(child)

    def _back_up(self, rejected: Node) -> Node:
        fault = rejected.rejection and rejected.rejection.verdict.byte_offset
        if self.back_to == "line" or fault is None:
            fault = rejected.text.rstrip().rfind(b"\n") + 1
        node = rejected
        while node.parent and (node is rejected or len(node.text) > fault):
            node.penalty += self.penalty
            node = node.parent
        return node
