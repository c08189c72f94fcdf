"""The `executes` and `tests` constraints: run the file once as it is, then with each candidate."""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from ....engine import Constraint, Edit, Outcome, Verdict
from ...execution.constraint import (
    STUB_RUN_LIMIT_S,
    UNTIMED_RUN_LIMIT_S,
    ExecutionConstraint,
    Stopped,
    lines_of,
    one_line,
    passed_except,
    time_limit_s,
)
from ...execution.overlay import Overlay
from ...language import Site, TextConstraint
from ..syntax.compiler import parse
from .body import with_results_converted
from .function_under_test import baseline_source, function_at
from .harness.conversions import CONVERSIONS
from .harness.reporter import JobKind, Status
from .indirect import OBJECTION_LOGW
from .order import FailedFirst
from .plan import TestPlan, make_plan
from .runner import HarnessReport, PlannedRun, TestRunner
from .survey import CHOOSE_TESTS
from .warm import WarmRunner


class _PythonExecution(ExecutionConstraint):
    """One set-up serves all candidates, whatever imports come with them."""

    @abstractmethod
    def run_at(self, site: Site, text: str) -> Verdict:
        """Run the text at the constraint's own site, or at one with more imports."""

    def outputs_at(self, site: Site, text: str) -> tuple[str | None, ...]:
        return ()

    def run_with(self, text: str) -> Verdict:
        return self.run_at(self.site, text)

    def outputs(self, text: bytes, /) -> tuple[str | None, ...]:
        return self.outputs_at(self.site, text.decode())

    def after_edits(self, edits: tuple[Edit, ...], /) -> Constraint[Any]:
        return _Edited(self, self.site.edited(edits))


class _Edited(TextConstraint):
    runs_code = True

    def __init__(self, constraint: _PythonExecution, site: Site) -> None:
        self.name, self._constraint, self._site = constraint.name, constraint, site

    def check_finished(self, text: str) -> Verdict:
        run = partial(self._constraint.run_at, self._site, text)
        return self._constraint.run_once((self._site.before, text), run)

    def outputs(self, text: bytes, /) -> tuple[str | None, ...]:
        return self._constraint.outputs_at(self._site, text.decode())

    def repair(self, text: bytes, /) -> bytes | None:
        return self._constraint.repair(text)


class Executes(_PythonExecution):
    """The file can be imported. Code under `if __name__ == "__main__"` does not run."""

    name = "executes"

    def set_up(self) -> None:
        runner = TestRunner(self.site, Overlay(self.site, ".py"))
        self._resources.callback(runner.close)
        source, line = baseline_source(self.site) or "", lines_of(self.site, "").start
        function = function_at(source, line)
        self._plan = PlannedRun("import", UNTIMED_RUN_LIMIT_S, function)
        self._runner = WarmRunner(runner, self.site, source, function.line if function else 0)
        self._resources.callback(self._runner.close)
        if source:
            baseline = runner.baseline(replace(self._plan, limit_s=STUB_RUN_LIMIT_S), source)
            if failures := baseline.load_failures(None if function else line):
                raise baseline.not_ready(failures[0], runner.python.executable)
            limit_s = time_limit_s(self.site, baseline.run)
            self._plan = replace(self._plan, limit_s=limit_s, swapped_limit_s=limit_s)
        self._runner.warm_up(self._plan)

    def run_at(self, site: Site, text: str) -> Verdict:
        report = self._runner.run(self._plan, site, text)
        failure = next((event for event in report.results if event.status != "passed"), None)
        return report.rejection(failure, site, text) if failure else Verdict.passed()


class Tests(_PythonExecution):
    """The function passes its doctest and the tests that reach it, or the tests that were named."""

    name = "tests"
    _plan: TestPlan | Verdict | None = None

    def set_up(self) -> None:
        self._overlay = Overlay(self.site, ".py")
        self._orders: defaultdict[JobKind, FailedFirst] = defaultdict(FailedFirst)
        self._failed_last: JobKind | None = None
        self._conversions: dict[bytes, str] = {}
        if source := baseline_source(self.site):
            self._plan = make_plan(self.site, self._overlay, source, self._resources)

    def checks_behaviour(self) -> bool:
        return isinstance(self._plan, TestPlan)

    def run_at(self, site: Site, text: str) -> Verdict:
        if self._plan is None:  # The file does not parse without a candidate.
            if not parse(source := self.site.before + text + site.after):
                return Verdict.abstained("the file does not parse")
            self._resources.close()  # Those of an earlier candidate, if this raised an error.
            self._plan = make_plan(self.site, self._overlay, source, self._resources)
        if isinstance(plan := self._plan, Verdict):
            return plan
        outcomes: dict[tuple[str, str], tuple[Status, str]] = {}
        objections: list[str] = []
        for report, objected in self._reports(plan, site, text):
            if failure := report.failure:
                self._conversions[text.encode()] = failure.conversion
                doubt = plan.indirect.doubt_about(failure, lines_of(site, text))
                return _with_doubt(report.rejection(failure, site, text), doubt)
            tests = (event for event in report.results if event.test)
            outcomes |= {(it.file, it.test): (it.status, report.describe(it)) for it in tests}
            objections += objected
        return _unrejected([*outcomes.values()], objections, plan.remarks)

    def _reports(
        self, plan: TestPlan, site: Site, text: str
    ) -> Iterator[tuple[HarnessReport, list[str]]]:
        """Each run's report and objections. The runs with the indirect tests come last."""
        run_text = partial(plan.runner.run, site=site, text=text)
        for run in sorted(plan.runs, key=lambda it: it.kind != self._failed_last):
            # A second run for a body pays only where neither imports anything.
            body = plan.runner.body(text) if plan.runner.is_quick(run) else None
            report = self._orders[run.kind].run(run, body, run_text)
            plan.indirect.note_passes(report)
            self._failed_last = run.kind if report.failure else self._failed_last
            yield report, []
        for run in plan.runs:
            if run.skipped:
                yield plan.indirect.run(run, run_text, lines_of(site, text))

    def repair(self, text: bytes, /) -> bytes | None:
        """Convert the results of a body that was right but for their form, as by rounding them."""
        if not self._plan or (conversion := self._conversions.get(text)) not in CONVERSIONS:
            return None
        indent = self.site.before.rpartition("\n")[2]
        return with_results_converted(text.decode(), indent, conversion).encode()

    def outputs_at(self, site: Site, text: str) -> tuple[str | None, ...]:
        """What the body gives for variations of the arguments that the tests call it with."""
        with self._lock, suppress(Stopped):
            # Outside a sandbox, a varied path or address could lead a right body to do harm.
            may_vary = self._is_set_up and site.workspace.sandboxed
            if may_vary and isinstance(plan := self._plan, TestPlan):
                # Whichever test failed last, each body must get the same inputs.
                run = replace(plan.runs[0], wants_outputs=True)
                return plan.runner.run(run, site, text).outputs
        return ()


def _with_doubt(rejection: Verdict, doubt: str) -> Verdict:
    if not doubt:
        return rejection
    remedy = f"If it is out of date, {CHOOSE_TESTS}."
    return replace(rejection, reason=f"{rejection.reason} ({doubt})", remedy=remedy)


def _unrejected(
    outcomes: list[tuple[Status, str]], objections: list[str], remarks: list[str]
) -> Verdict:
    """The verdict on a body that no test rejects. Each outcome comes with its description."""
    counts = Counter(status for status, _ in outcomes)
    undecided = (description for status, description in outcomes if status != "passed")
    note = "; ".join([*objections, *remarks, *undecided])
    if objections:
        reason = f"{counts['passed']} passed, but not {note}" if counts["passed"] else note
        return Verdict(Outcome.ABSTAINED, OBJECTION_LOGW * len(objections), one_line(reason))
    if counts["passed"] and not counts["doubtful"]:
        return passed_except(note)
    return Verdict.abstained(one_line(note) or "no test ran")
