"""The search for a stub's body: it runs until a candidate passes every check."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from heapq import nlargest
from pathlib import Path
from threading import Event

from ...constraints import Site
from ...engine import End, Ending, Model, Node, Outcome, Search, Termination, Tree
from ...engine.models.base import ModelView, Stop
from ...engine.states import edits_of, passed_of, verdicts_of
from ...engine.termination import after_seconds, when_set
from ...engine.tree import by_score
from ..config.settings import DeepSettings
from ..config.sources import Configuration
from ..edits import Patch
from ..prompt.deep import DeepPrompt
from ..prompt.gate import Gate
from ..request import Cursor, NothingToComplete
from ..results import Rejected, Suggestion, caveats, rejections, with_provenance
from .checks import Checks
from .task import DeepTask, find_task

THINKING_SHARE = 0.5
"""The share of the budget that a reasoning model may spend on thinking."""
RUN_SHARE, MIN_RUN_S = 1 / 15, 1
"""The share of the budget that one test run may take, as one that loops forever does."""
MAX_REJECTED = 50

_REPEAT = End(b"", -math.inf, "was tried before")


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
    tree: Tree | None = field(default=None, repr=False, compare=False)
    seconds: float = field(default=0.0, compare=False)
    """How long it took, set-up aside."""


@dataclass(frozen=True)
class SearchOptions:
    """What an experiment may change about a search."""

    count: int = 1
    """How many bodies are sought."""
    budget_s: float | None = None
    """Replaces `deep.budget_ms`, except for how long one test run may take."""
    examples: Sequence[Path] = ()
    """The tests that the model is shown, whether or not they run."""
    rephrase: Callable[[str], str] = str
    """Changes the message that the model is sent."""


def implement(
    model: Model,
    cursor: Cursor,
    configuration: Configuration,
    *,
    tests: Sequence[Path] = (),
    cancel: Event | None = None,
    seed: int | None = None,
    report: Callable[[str], None] = lambda message: None,
    options: SearchOptions = SearchOptions(),
) -> Implementation:
    """Search for the body of the stub at the cursor, until one passes or the budget is spent.

    Raises `NothingToComplete` if there is no stub, and `NotReady` for a broken set-up.
    """
    settings, task = configuration.settings.deep, find_task(cursor, configuration)
    cancelled = must_end = when_set(cancel or Event())
    budget_s = options.budget_s or settings.budget_ms / 1000
    site = body_site(task, settings, tests, lambda: must_end.urgent())
    model = ModelView(model, background=True)
    shown = replace(site, tests=tuple(options.examples or tests))
    gate = Gate(model, task.language, shown, configuration)
    checks = Checks(task.language, site, settings.constraints)
    checks.prepare(report)

    started, must_end = time.monotonic(), cancelled | after_seconds(budget_s)
    report("Reading the file")
    stop_thinking = must_end | after_seconds(THINKING_SHARE * budget_s)
    deep_prompt = DeepPrompt(task, gate, settings.context_tokens, options.rephrase)
    prompt = deep_prompt.encode(model, stop_thinking, seed)
    if len(prompt) >= model.max_tokens:
        raise NothingToComplete(
            f"The prompt has {len(prompt)} tokens, and the model reads {model.max_tokens}. "
            "Shorten it, or raise `cache_mb`."
        )
    attempts = _Attempts(gate.guarded(task.stubs.ending(site)), report)

    judged_in_time: set[Node] = set()

    def passed_all(node: Node) -> bool:
        return all(it.outcome is Outcome.PASSED for it in verdicts_of(node.states or ()).values())

    def winners() -> list[Node]:
        # A check that the stop flag cut short has not vetoed, and that is no pass.
        judged_in_time.update([] if site.stop() else search.tree.complete)
        return [it for it in search.tree.complete if it in judged_in_time or passed_all(it)]

    found = Termination(
        lambda _: len(winners()) >= options.count,
        lambda: len(search.tree.complete) >= options.count,
    )
    spent = Termination(lambda tree: 0 < settings.max_expansions <= tree.expansions)
    search = Search(
        model,
        prompt,
        checks.all,
        ending=attempts,
        until=found | spent | must_end,
        heal=True,
        seed=seed,
        only=settings.build_expansion(model.vocabulary),
    )
    tree = search.run(settings.build_strategy())

    result = Implementation(
        rejected=attempts.failures(tree),
        candidates=len(attempts.tried),
        expansions=tree.expansions,
        tree=tree,
        seconds=time.monotonic() - started,
    )
    if cancelled.urgent():
        return replace(result, message="Cancelled. Nothing was changed.")
    if best := nlargest(options.count, winners(), key=by_score):
        result = _success(result, best, task)
    else:
        result = replace(result, message=_why_nothing(result, budget_s if site.stop() else None))
    return replace(result, message=with_provenance(result.message, task.language, site))


def body_site(task: DeepTask, settings: DeepSettings, tests: Sequence[Path], stop: Stop) -> Site:
    """The site with the stub cut out, where the body is written and checked."""
    run_seconds = max(MIN_RUN_S, RUN_SHARE * settings.budget_ms / 1000)
    site = task.stub.cut_from(task.file)
    return replace(site, tests=tuple(tests), stop=stop, run_seconds=run_seconds)


def _success(result: Implementation, nodes: list[Node], task: DeepTask) -> Implementation:
    suggestions = tuple(
        Suggestion(it.text.decode(), it.logp, passed_of(it.states or ()), edits_of(it.states or ()))
        for it in nodes
    )
    best, verdicts = suggestions[0], verdicts_of(nodes[0].states or ())
    passed = f"Passed {', '.join(best.checks) or 'no check'}."
    message = " ".join([passed, *caveats(verdicts)])
    skipped = {name: it.explanation for name, it in verdicts.items() if name not in best.checks}
    patch = Patch(task.file, task.stubs, task.stub, best.text, best.edits)
    return replace(result, suggestions=suggestions, message=message, unchecked=skipped, patch=patch)


def _why_nothing(result: Implementation, spent_s: float | None) -> str:
    within = f" in {spent_s:g} s" if spent_s else ""
    if not result.candidates and spent_s:
        return f"No candidate was finished{within}. On a slow machine, raise `deep.budget_ms`."
    text = f"Nothing passed the checks ({result.candidates} tried{within}), so nothing was changed."
    if not result.rejected:
        return text
    best = result.rejected[0]
    return f"{text} The best attempt failed {best.constraint}: {best.reason}"


class _Attempts:
    """An ending that counts finished texts and rejects repeats, as many paths spell one body."""

    def __init__(self, ending: Ending, report: Callable[[str], None]) -> None:
        self._ending, self._report = ending, report
        self.tried: set[bytes] = set()

    def __call__(self, written: bytes, /, *, final: bool) -> End | None:
        end = self._ending(written, final=final)
        if end is None or end.logw == -math.inf:
            return end
        if end.text in self.tried:
            return _REPEAT
        self.tried.add(end.text)
        self._report(f"Trying candidate {len(self.tried)}")
        return end

    def failures(self, tree: Tree) -> tuple[Rejected, ...]:
        """The rejected texts: finished ones first, then by checks reached, then by probability."""

        def progress(node: Node) -> tuple[bool, int, float]:
            checks_met = len(node.states or ())
            return bool(checks_met) and node.text in self.tried, checks_met, node.logp

        firsts = (it for it in tree.terminal if it.end is not _REPEAT)
        return rejections(sorted(firsts, key=progress, reverse=True))[:MAX_REJECTED]
