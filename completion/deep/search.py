"""The search for a function's body or a query: it goes on until the vote on those that pass."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from ...constraints import NotReady, Site
from ...engine import Model, Node, Search, Termination, Tree
from ...engine.models.base import ModelView, Stop
from ...engine.termination import after_seconds, as_soon_as
from ..config.settings import DeepSettings
from ..config.sources import Configuration
from ..prompt.deep import DeepPrompt
from ..prompt.gate import Gate
from ..request import Cursor, NothingToComplete
from ..results import with_provenance
from .attempts import Attempts, failures
from .checks import Checks
from .implementation import Implementation, searched, with_bodies, with_nothing
from .task import DeepTask, find_task
from .vote import Vote, outputs_of

THINKING_SHARE = 0.5
"""The share of the budget that a reasoning model may spend on thinking."""
RUN_SHARE, MIN_RUN_S = 1 / 15, 1
"""The share of the budget that one test run may take, as one that loops forever does."""
LEAD_TOKENS = 96
"""If no check can tell right from valid, the greedy body is written alone for so many tokens."""

Report = Callable[[str], None]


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
    background: bool = True
    """Run tests while the model writes. The draws then depend on timing as well as the seed."""


def implement(
    model: Model,
    cursor: Cursor,
    configuration: Configuration,
    *,
    tests: Sequence[Path] = (),
    hint: str = "",
    rewrite: bool = False,
    cancel: Event | None = None,
    seed: int | None = None,
    report: Report = lambda message: None,
    options: SearchOptions = SearchOptions(),
) -> Implementation:
    """Search for the body of the stub at the cursor or, with `rewrite`, for another body.

    Raises `NothingToComplete` if there is no stub, and `NotReady` for a broken set-up.
    """
    search = DeepSearch(
        model,
        cursor,
        configuration,
        tests=tests,
        hint=hint,
        rewrite=rewrite,
        seed=seed,
        options=options,
    )
    with closing(search):
        return search.run(cancel=cancel, report=report)


class DeepSearch:
    """One search, which can be asked again: for another body, or to go on for longer."""

    def __init__(
        self,
        model: Model,
        cursor: Cursor,
        configuration: Configuration,
        *,
        tests: Sequence[Path] = (),
        hint: str = "",
        rewrite: bool = False,
        seed: int | None = None,
        options: SearchOptions = SearchOptions(),
    ) -> None:
        """Raises `NothingToComplete` if there is nothing to write at the cursor."""
        self._task = task = find_task(cursor, configuration, rewrite)
        self._settings = configuration.settings.deep.for_language(task.language.name)
        self._model = ModelView(model, background=True)
        self._hint, self._seed, self._options = hint, seed, options
        self._budget_s = options.budget_s or self._settings.budget_ms / 1000
        self._clock = clock = _Clock()
        self._site = body_site(task, self._settings, tests, clock.must_end)
        shown = replace(self._site, tests=tuple(options.examples or tests))
        self._gate = Gate(self._model, task.language, shown, configuration, task.existing)
        self._search: Search | None = None
        self._closers = ExitStack()
        self._lead_tokens = 0
        self._vote = Vote(task.stubs.vote_power)
        self._counted = 0
        """How many of the tree's complete nodes the vote has seen."""
        self._offered: set[Node] = set()

    def run(
        self, *, cancel: Event | None = None, report: Report = lambda message: None
    ) -> Implementation:
        """Give a body that was not given before, searching for one budget if need be.

        Raises `NotReady` for a broken set-up.
        """
        clock = self._clock
        clock.cancel, clock.report, clock.deadline = cancel or Event(), report, math.inf
        if search := self._search:
            clock.start(self._budget_s, search.tree)
        else:
            search = self._set_up()
        try:
            if len(self._unoffered()) < self._options.count:
                search.run(self._settings.build_strategy(lead=self._lead_tokens))
            return self._result(search.tree)
        finally:
            clock.deadline = 0  # Ends the check that may be running.

    def close(self) -> None:
        """Release the tree, and the processes that its checks keep warm."""
        self._clock.deadline = 0
        self._closers.close()
        self._search, self._counted, self._offered = None, 0, set()
        self._vote = Vote(self._task.stubs.vote_power)

    def _set_up(self) -> Search:
        task, settings, model, clock = self._task, self._settings, self._model, self._clock
        checks = Checks(task.language, self._site, settings.constraints)
        self._closers.callback(checks.close)
        checks.prepare(clock.report)
        if not any(it.checks_behaviour() for it in checks.all):
            self._lead_tokens = LEAD_TOKENS
        failure, rephrase = checks.failure_of(task.existing), self._options.rephrase
        deep_prompt = DeepPrompt(
            task, self._gate, settings.context_tokens, rephrase, self._hint, failure
        )
        deep_prompt.wait_for_index()

        clock.start(self._budget_s)
        clock.report("Reading the file")
        must_end = as_soon_as(clock.must_end)
        stop_thinking = must_end | after_seconds(THINKING_SHARE * self._budget_s)
        prompt = deep_prompt.encode(model, stop_thinking, self._seed)
        if len(prompt) >= model.max_tokens:
            raise NothingToComplete(
                f"The prompt has {len(prompt)} tokens, and the model reads {model.max_tokens}. "
                "Shorten it, or raise `cache_mb`."
            )
        ending = self._gate.guarded(task.stubs.ending(self._site))
        spent = Termination(lambda tree: 0 < settings.max_expansions <= clock.expansions(tree))
        # A search that no clock ends must repeat exactly, and judge all that it has written.
        is_timed = self._budget_s < math.inf and not settings.max_expansions
        search = Search(
            model,
            prompt,
            checks.all,
            ending=Attempts(ending, lambda message: clock.report(message), task.existing),
            until=Termination(self._has_answer) | spent | must_end,
            heal=True,
            seed=self._seed,
            only=settings.build_expansion(model.vocabulary),
            max_repairs=settings.repairs,
            background=is_timed and self._options.background,
            thorough=True,
        )
        if not clock.cancel.is_set():  # Else the set-up may be half done.
            self._search = search
        return search

    def _has_answer(self, tree: Tree) -> bool:
        """Whether enough bodies have passed and, if more could change it, their vote is over."""
        self._count_votes(tree)
        if len(self._unoffered()) < self._options.count:
            return False
        if self._offered or not self._settings.vote_ms:
            return True
        if self._budget_s < math.inf:
            self._clock.shorten(self._settings.vote_ms / 1000)
        return self._vote.is_decided

    def _count_votes(self, tree: Tree) -> None:
        for node in tree.complete[self._counted :]:
            self._vote.add(node, outputs_of(node) if self._settings.vote_ms else ())
        self._counted = len(tree.complete)

    def _unoffered(self) -> list[Node]:
        return [it for it in self._vote.ranking() if it not in self._offered]

    def _result(self, tree: Tree) -> Implementation:
        task, clock, failed = self._task, self._clock, failures(tree)
        result = searched(tree, failed, time.monotonic() - clock.started)
        if clock.cancel.is_set():
            return replace(result, message="Cancelled. Nothing was changed.")
        self._count_votes(tree)
        if best := self._unoffered()[: self._options.count]:
            self._offered.update(best)
            result = with_bodies(result, task, best, self._vote.report_on(best[0]))
        else:
            spent_s = self._budget_s if clock.must_end() else None
            result = with_nothing(result, task, failed, spent_s, is_first=not self._offered)
        return replace(result, message=with_provenance(result.message, task.language, self._site))


class _Clock:
    """The limits of the current run, and where it reports. The checks outlive it, and ask here."""

    def __init__(self) -> None:
        self.cancel, self.started, self.deadline = Event(), 0.0, math.inf
        self.report: Report = lambda message: None
        self._earlier_expansions = 0

    def start(self, budget_s: float, tree: Tree | None = None) -> None:
        self.started = time.monotonic()
        self.deadline = self.started + budget_s
        self._earlier_expansions = tree.expansions if tree else 0

    def shorten(self, most_s: float) -> None:
        self.deadline = min(self.deadline, time.monotonic() + most_s)

    def must_end(self) -> bool:
        return self.cancel.is_set() or time.monotonic() >= self.deadline

    def expansions(self, tree: Tree) -> int:
        return tree.expansions - self._earlier_expansions


def failure_of(task: DeepTask, configuration: Configuration, stop: Stop) -> str:
    """Why a function's present body fails its tests. Empty if it does not, or they cannot run."""
    settings = configuration.settings.deep
    names = [it for it in settings.constraints if it == "tests"]
    checks = Checks(task.language, body_site(task, settings, (), stop), names)
    with closing(checks), suppress(NotReady):
        checks.prepare(lambda message: None)
        if (failure := checks.failure_of(task.existing)) and not stop():
            return failure.reason
    return ""


def body_site(task: DeepTask, settings: DeepSettings, tests: Sequence[Path], stop: Stop) -> Site:
    """The site with the stub cut out, where the body is written and checked."""
    run_seconds = max(MIN_RUN_S, RUN_SHARE * settings.budget_ms / 1000)
    site = task.stub.cut_from(task.file)
    return replace(site, tests=tuple(tests), stop=stop, run_seconds=run_seconds)
