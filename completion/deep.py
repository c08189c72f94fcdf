"""The deep mode: from a stub to a whole body or query that passes the checks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event

from ..engine import Model, Node, Outcome, Search, Termination, Tree, after_seconds, when_set
from ..engine.model import View
from .attempts import Attempts
from .checks import Checks
from .document import Cursor
from .patch import Patch
from .question import Question
from .results import Rejected, Suggestion
from .sources import Configuration
from .task import Task, find_task

THINKING_SHARE = 0.5
"""Of the budget, for a model that thinks before it answers."""
RUN_SHARE, MIN_RUN_S = 1 / 15, 1
"""Of the budget, for one run of the tests. A candidate that loops costs that much."""


@dataclass(frozen=True)
class Implementation:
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
    tree: Tree | None = field(default=None, repr=False, compare=False)
    """The search itself."""


def implement(
    model: Model,
    cursor: Cursor,
    configuration: Configuration,
    *,
    tests: Sequence[Path] = (),
    cancel: Event | None = None,
    seed: int | None = None,
    report: Callable[[str], None] = lambda message: None,
) -> Implementation:
    """Search for the body of the stub at the cursor, until one passes or the budget is spent.

    Raises `NothingToComplete` if there is no stub, and `NotReady` for a broken set-up.
    """
    settings, task = configuration.settings.deep, find_task(cursor, configuration)
    cancelled = must_end = when_set(cancel or Event())
    budget_s = settings.budget_ms / 1000
    site = replace(
        task.stub.cut_from(task.file),
        tests=tuple(tests),
        stop=lambda: must_end.urgent(),
        run_seconds=max(MIN_RUN_S, RUN_SHARE * budget_s),
    )
    checks = Checks(task.language, site, settings.constraints)
    checks.prepare(report)

    must_end = cancelled | after_seconds(budget_s)
    model = View(model, background=True)
    report("Reading the file")
    enough_thought = must_end | after_seconds(THINKING_SHARE * budget_s)
    question = Question(task, site, settings.context_tokens)
    prompt = question.prompt(model, enough_thought, seed)
    attempts = Attempts(task.stubs.ending(site), report)

    def winners() -> list[Node]:
        # A check that the stop flag cut short has not vetoed, and that is no pass.
        return [it for it in search.tree.complete if not site.stop() or _is_fully_judged(it)]

    found = Termination(lambda _: bool(winners()), lambda: bool(search.tree.complete))
    search = Search(
        model, prompt, checks.all, ending=attempts, until=found | must_end, heal=True, seed=seed
    )
    tree = search.run(settings.build_strategy())

    rejected = attempts.failures(tree)
    result = Implementation((), rejected, "", {}, attempts.count, tree.expansions, tree=tree)
    if cancelled.urgent():
        return replace(result, message="Cancelled. Nothing was changed.")
    if best := max(winners(), key=lambda node: node.score, default=None):
        return _success(result, best, task, checks)
    return replace(result, message=_why_nothing(result, budget_s if site.stop() else None))


def _is_fully_judged(node: Node) -> bool:
    return all(it.verdict and it.verdict.outcome is Outcome.PASSED for it in node.experts or ())


def _success(result: Implementation, node: Node, task: Task, checks: Checks) -> Implementation:
    body = node.text.decode()
    verdicts = {it.constraint.name: it.verdict for it in node.experts or () if it.verdict}
    passed = tuple(name for name, it in verdicts.items() if it.outcome is Outcome.PASSED)
    unchecked = {name: it.reason for name, it in verdicts.items() if name not in passed}
    sentences = [f"Passed {', '.join(passed) or 'no check'}."]
    sentences += [_sentence(f"Of {it}", why) for it in passed if (why := verdicts[it].reason)]
    for why in dict.fromkeys(unchecked.values()):
        names = ", ".join(name for name in unchecked if unchecked[name] == why)
        sentences.append(_sentence(f"Not checked by {names}", why))
    return replace(
        result,
        suggestions=(Suggestion(body, node.logp, passed),),
        message=" ".join(sentences),
        unchecked=unchecked,
        patch=Patch(task.file, task.stubs, task.stub, body, checks.insertions(body)),
    )


def _sentence(subject: str, reason: str) -> str:
    """A command gets no full stop, which would be copied with it."""
    return f"{subject}: {reason}" if "Run: " in reason else f"{subject}: {reason.rstrip('.')}."


def _why_nothing(result: Implementation, spent_s: float | None) -> str:
    within = f" in {spent_s:g} s" if spent_s else ""
    if not result.candidates and spent_s:
        return f"No candidate was finished{within}. On a slow machine, raise `deep.budget_ms`."
    tried = (
        f"Nothing passed the checks ({result.candidates} tried{within}), so nothing was changed."
    )
    if not result.rejected:
        return tried
    best = result.rejected[0]
    return f"{tried} The best attempt failed {best.constraint}: {best.reason}"
