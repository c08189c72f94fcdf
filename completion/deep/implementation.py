"""What a deep search found, and the message that tells the user."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...engine import Node, Tree
from ...engine.states import edits_of, passed_of, verdicts_of
from ..edits import Patch
from ..results import Rejected, Suggestion, caveats, rejections
from .attempts import is_finished
from .task import DeepTask

MAX_REJECTED = 50


@dataclass(frozen=True)
class Implementation:
    """What a deep search found. `tree` is the search itself."""

    suggestions: tuple[Suggestion, ...] = ()
    """The body that passed, if one did."""
    rejected: tuple[Rejected, ...] = ()
    """The best attempt first."""
    message: str = ""
    """Which checks the body passed and which did not run, or how the best attempt failed."""
    unchecked: Mapping[str, str] = field(default_factory=dict)
    """The constraints that did not judge the body, each with its reason."""
    candidates: int = 0
    """How many different finished texts were tried."""
    expansions: int = 0
    patch: Patch | None = None
    attempt: Patch | None = None
    """If nothing passed, the best finished body. Its failure is the first of `rejected`."""
    tree: Tree | None = field(default=None, repr=False, compare=False)
    seconds: float = field(default=0.0, compare=False)
    """How long it took, set-up aside."""


def searched(tree: Tree, failed: list[Node], seconds: float) -> Implementation:
    """The part of a result that does not depend on whether a body passed."""
    return Implementation(
        rejected=rejections(failed)[:MAX_REJECTED],
        candidates=sum(map(is_finished, [*tree.complete, *tree.terminal])),
        expansions=tree.expansions,
        tree=tree,
        seconds=seconds,
    )


def with_bodies(
    result: Implementation, task: DeepTask, nodes: list[Node], agreement: str
) -> Implementation:
    suggestions = tuple(
        Suggestion(it.text.decode(), it.logp, passed_of(it.states or ()), edits_of(it.states or ()))
        for it in nodes
    )
    best, verdicts = suggestions[0], verdicts_of(nodes[0].states or ())
    passed = f"Passed {', '.join(best.checks) or 'no check'}."
    message = " ".join(filter(None, [passed, agreement, *caveats(verdicts)]))
    skipped = {name: it.explanation for name, it in verdicts.items() if name not in best.checks}
    patch = _patch(task, nodes[0])
    return replace(result, suggestions=suggestions, message=message, unchecked=skipped, patch=patch)


def with_nothing(
    result: Implementation,
    task: DeepTask,
    failed: list[Node],
    spent_s: float | None,
    *,
    is_first: bool,
) -> Implementation:
    """Say why nothing passed, and add the best attempt. `spent_s` is a budget that ran out."""
    within = f" in {spent_s:g} s" if spent_s else ""
    if not result.candidates and spent_s:
        remedy = "On a slow machine, raise `deep.budget_ms`."
        return replace(result, message=f"No candidate was finished{within}. {remedy}")
    tried = f"{result.candidates} tried{within}"
    if not is_first:
        return replace(result, message=f"Nothing else passed the checks ({tried}).")
    message = f"Nothing passed the checks ({tried}), so nothing was changed."
    for best in result.rejected[:1]:
        message += f" The best attempt failed {best.constraint}: {best.reason}"
    attempt = next((_patch(task, it) for it in failed if is_finished(it)), None)
    return replace(result, message=message, attempt=attempt)


def _patch(task: DeepTask, node: Node) -> Patch:
    body = node.text.decode()
    return Patch(task.file, task.stubs, task.stub, body, edits_of(node.states or ()))
