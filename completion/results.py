"""What a search found and what it threw out, in the words of its user."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..constraints import Insertion
from ..engine import Node, Tree, top_k


@dataclass(frozen=True)
class Suggestion:
    text: str
    logprob: float
    checks: tuple[str, ...]
    """The constraints that it passed."""
    insertions: tuple[Insertion, ...] = ()
    """The imports that must be added with it."""


@dataclass(frozen=True)
class Rejected:
    text: str
    constraint: str
    reason: str


def outages(suggestions: Sequence[Suggestion], tree: Tree | None) -> dict[str, str]:
    """Why each constraint that could not judge the best suggestion did not."""
    shown = [it.text.encode() for it in suggestions[:1]]
    best = (it for it in top_k(tree, len(tree.complete)) if it.text in shown) if tree else ()
    return dict(outage.split(": ", 1) for answer in best for outage in answer.outages)


def rejections(nodes: list[Node]) -> tuple[Rejected, ...]:
    """One for each text, from the first node that spells it."""
    found: dict[str, Rejected] = {}
    for node in nodes:
        if (why := node.rejection) and (text := node.text.decode(errors="replace")):
            found.setdefault(text, Rejected(text, why.constraint, why.verdict.reason))
    return tuple(found.values())
