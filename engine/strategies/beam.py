"""Beam search: the likeliest hypotheses, advanced together."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ..expansion import Greedy
from ..search import Search
from ..tree import Node


@dataclass(frozen=True)
class Beam:
    """Keep the `width` best hypotheses at each step, less those `margin` nats behind the best."""

    width: int
    margin: float = math.inf

    def step(self, search: Search) -> None:
        tree = search.tree
        # Twice the width, so that rejected and finished children leave enough to go on with.
        children = search.expand(tree.active, Greedy(2 * self.width), lazy=True)
        tree.move_to(self._select(search, children))
        # A beam that dies out with nothing to show takes up the best hypotheses that it dropped.
        while not tree.active and not any(node.text for node in tree.complete) and tree.frontier:
            tree.move_to(self._select(search, tree.frontier))

    def _select(self, search: Search, nodes: list[Node]) -> list[Node]:
        beam: list[Node] = []
        floor = -math.inf
        for node in _faultless_first(search, nodes):
            floor = max(floor, node.score - self.margin)
            if node.score < floor:
                break
            if node.is_open:
                beam.append(node)
            if len(beam) == self.width:
                break
        return beam


def _faultless_first(search: Search, nodes: list[Node]) -> Iterator[Node]:
    """A hypothesis that holds the word at which another failed waits, so search resumes there."""
    faults = search.tree.faulty_starts()
    yield from search.best(node for node in nodes if not node.text.startswith(faults))
    yield from search.best(node for node in nodes if node.text.startswith(faults))
