"""The vote among the bodies that passed: those that give the same outputs are probably right."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from ...engine import Node, Outcome
from ...engine.tree import by_score

SURE_COUNT, SURE_LEAD = 3, 2
"""A group wins early once it has so many bodies, and so many more than any other."""

Outputs = tuple[Hashable | None, ...]


@dataclass(frozen=True)
class Agreement:
    """The bodies that give the same outputs, the best first."""

    outputs: Outputs
    nodes: list[Node]


class Vote:
    """A body's weight is the exponential of its score, raised to `power`."""

    def __init__(self, power: float) -> None:
        self._power = power
        self._groups: dict[Hashable, Agreement] = {}
        self.voters: dict[Node, Agreement] = {}

    def add(self, node: Node, outputs: Outputs) -> None:
        """Count a body. One that has no output to show agrees with no other."""
        key = outputs if any(it is not None for it in outputs) else node
        group = self.voters[node] = self._groups.setdefault(key, Agreement(outputs, []))
        group.nodes.append(node)
        group.nodes.sort(key=by_score, reverse=True)

    @property
    def is_decided(self) -> bool:
        """Whether no check objects to the best body, and its group is far ahead.

        Bodies that have no outputs cannot be compared, so any of them is ahead.
        """
        first, *others = self._best_first()
        lead = len(first) - max(map(len, others), default=0)
        is_ahead = len(first) >= SURE_COUNT and lead >= SURE_LEAD
        has_outputs = any(it.outputs for it in self._groups.values())
        return first[0].logw == 0 and (is_ahead or not has_outputs)

    def ranking(self) -> list[Node]:
        """The best body of each group and then the rest, so that the next one behaves otherwise."""
        return [node for places in zip_longest(*self._best_first()) for node in places if node]

    def report_on(self, node: Node) -> str:
        """A sentence on how many bodies agree with this one, if they can be compared."""
        group, passed = self.voters[node], len(self.voters)
        if not group.outputs:
            return ""
        if passed == 1:
            return "Nothing else passed, so none confirms it on further inputs."
        agree = f"{len(group.nodes)} give" if group.nodes[1:] else "no other gives"
        return f"Of {passed} that passed, {agree} the same results on further inputs."

    def _best_first(self) -> list[list[Node]]:
        def log_weight(nodes: list[Node]) -> float:
            return float(np.logaddexp.reduce([self._power * it.score for it in nodes]))

        return sorted((it.nodes for it in self._groups.values()), key=log_weight, reverse=True)


def outputs_of(node: Node) -> Outputs:
    """Run the body of a complete node on the further inputs of each check that could run."""
    states = node.states or ()
    ran = (it for it in states if it.verdict and it.verdict.outcome is not Outcome.UNAVAILABLE)
    return tuple(output for it in ran for output in it.constraint.outputs(node.text))
