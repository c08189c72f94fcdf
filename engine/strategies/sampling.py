"""Masked sampling: each token is drawn from those that the constraints allow.

This renormalises at every step, so it favours texts whose prefixes had few valid rivals. It is
the baseline that the exact samplers are measured against.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..model import Row
from ..search import Search
from ..tree import Node


@dataclass(frozen=True)
class Sampling:
    """Draw `width` independent samples. One is dropped when `max_draws` tokens in a row fail."""

    width: int
    max_draws: int = 64
    temperature: float = 1.0

    def step(self, search: Search) -> None:
        tree = search.tree
        samples = tree.active * self.width if tree.active == [tree.root] else tree.active
        rows = search.logprobs(samples)
        drawn = (self._draw(search, *pair) for pair in zip(samples, rows, strict=True))
        children = [child for child in drawn if child]
        for child in children:
            child.visits += 1
        tree.move_to(children)

    def _draw(self, search: Search, node: Node, row: Row) -> Node | None:
        """One child in proportion to p·Φ, by rejection sampling that learns each Φ it meets."""
        mass = np.exp((row.astype(np.float64) - row.max(initial=-1e30)) / self.temperature)
        weighed: set[int] = set()
        while len(weighed) < self.max_draws and (total := mass.sum()) > 0:
            token = int(search.rng.choice(len(mass), p=mass / total))
            child = search.child(node, token, row)
            weight = math.exp(child.logw - node.logw) if search.check(child) else 0.0
            if token in weighed or search.rng.random() < weight:
                return child
            weighed.add(token)
            mass[token] *= weight
        return None
