"""From a tree's complete nodes to answers. Token paths that spell one text count as one."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from .constraint import Outcome
from .tree import Node, Tree, by_score


@dataclass(frozen=True)
class Answer:
    text: bytes
    logp: float
    """The model's log-probability, summed over the paths that were found."""
    score: float
    """The same, with each path weighted by the constraints."""
    count: int
    """How many samples gave this text. Zero under a strategy that does not sample."""
    passed: tuple[str, ...]
    """The constraints that passed it, as opposed to those that abstained or could not run."""
    outages: tuple[str, ...] = ()
    """Why each constraint that could not run did not."""
    remarks: tuple[str, ...] = field(default=(), kw_only=True)
    """What the others have to add: why one abstained, or which part of its check it left out."""


def top_k(tree: Tree, k: int) -> list[Answer]:
    """The `k` best texts by score, best first."""
    return sorted(_answers(tree), key=lambda answer: -answer.score)[:k]


def by_count(tree: Tree) -> list[Answer]:
    """All texts, the most often sampled first."""
    return sorted(_answers(tree), key=lambda answer: (-answer.count, -answer.score))


def _answers(tree: Tree) -> list[Answer]:
    paths: defaultdict[bytes, list[Node]] = defaultdict(list)
    for node in tree.complete:
        paths[node.text].append(node)
    counts = Counter(node.text for node in tree.samples)
    return [_merge(nodes, counts[text]) for text, nodes in paths.items()]


def _merge(nodes: list[Node], count: int) -> Answer:
    best = max(nodes, key=by_score)
    verdicts = [(it.constraint.name, it.verdict) for it in best.experts or () if it.verdict]
    return Answer(
        text=best.text,
        logp=float(np.logaddexp.reduce([node.logp for node in nodes])),
        score=float(np.logaddexp.reduce([node.score for node in nodes])),
        count=count,
        passed=tuple(name for name, it in verdicts if it.outcome is Outcome.PASSED),
        outages=tuple(
            f"{name}: {it.reason}" for name, it in verdicts if it.outcome is Outcome.UNAVAILABLE
        ),
        remarks=tuple(
            f"{name}: {it.reason}"
            for name, it in verdicts
            if it.reason and it.outcome is not Outcome.UNAVAILABLE
        ),
    )
