"""What a search found and what it threw out, in the words of its user."""

from dataclasses import dataclass

from ..constraints import Insertion
from ..engine import Node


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


def rejections(nodes: list[Node]) -> tuple[Rejected, ...]:
    """One for each text, in the order of the nodes."""
    found = {
        text: Rejected(text, node.rejection.constraint, node.rejection.verdict.reason)
        for node in nodes
        if node.rejection and (text := node.text.decode(errors="replace"))
    }
    return tuple(found.values())
