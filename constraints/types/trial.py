"""A trial file is the user's file with a candidate text in place, ready for the type checker."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from ...engine import Edit, Verdict
from ..language import Site
from ..lexical.cursor_context import CursorContext
from ..tools.checkers import (
    CheckerClient,
    CheckerProfile,
    CheckerUnavailable,
    Diagnostic,
    FileVersion,
    checker_for,
)

MAX_MEMBERS = 1000
"""Checkers cut their lists off here."""
STEERING_SECONDS = 0.3
"""How long to wait for a list of members. It only guides the search, which can do without."""
DOUBT_LOGW = -7.0
"""The penalty, in nats, for an error that correct code has too often for a veto.

It divides the text's weight by about 1,100, so that such a text is offered only as a last resort.
"""

UNLIKELY_LOGW = -3.0
"""The penalty for a text that is seldom right, but is shown if the model is all but sure of it."""

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class TypedStatement:
    """The user's own part of the statement at the cursor, in characters on either side."""

    typed: int
    bindings: int
    """How much of the typed part names what the statement binds, such as `x = `."""
    rest: int
    neutral: str | None
    """An errorless text for all that follows the bindings. None if the file's shape needs more."""


@dataclass(frozen=True)
class DeclaredMembers:
    """The members of a class that the language knows better than its checker, as an ORM model."""

    names: Collection[str]
    admits: Callable[[str, bool], bool]
    """Whether a name may be a member, or with True the start of one. It may be none of `names`."""
    reason: Callable[[str], str]
    """Why a name is rejected."""


class Program(ABC):
    """A language's side of `types`. Making one raises `CheckerUnavailable` if it has no checker."""

    context: CursorContext
    profile: CheckerProfile
    path: Path
    """The file's own, or a stand-in for a buffer that has none."""

    @property
    @abstractmethod
    def statement(self) -> TypedStatement: ...

    @abstractmethod
    def repair(self, text: str) -> str | None:
        """What to append to a growing text that ends with a whole statement, else None."""

    @abstractmethod
    def closing(self, text: str) -> str:
        """What the user has yet to type after `text` for its statement to parse."""

    @abstractmethod
    def leaves_workspace(self, text: str, closing: str) -> bool:
        """May `text` have a checker read a file outside the workspace and its dependencies?"""

    @abstractmethod
    def reads_member(self, text: str) -> bool:
        """`text` ends with a dot. Must the name after it exist already?"""

    @abstractmethod
    def false_positive_reason(self, error: Diagnostic, trial: "TrialFile") -> str | None:
        """Why the error may be a false positive, if it may."""

    @abstractmethod
    def imports(self, name: str, following: str, *, standard_only: bool = False) -> Sequence[Edit]:
        """The ways to import an undefined name, given the text that follows it.

        With `standard_only`, only those from the language's standard library.
        """

    def abridged(self, site: Site) -> Site:
        """The site without the code that the checker need not read, at the same offsets."""
        return site

    def warm_up(self, trials: "TrialFiles") -> None:
        """Give the checker something to do while the model reads the prompt."""
        trials.baseline.begin()

    def prepare(self) -> None:
        """Wait for what is being read in the background, apart from the checker's own work."""
        return

    def declared_members(self, text: str) -> DeclaredMembers | None:
        """The members after the dot that `text` ends in, where the checker's list would not do."""
        return None

    def unseen_fault(self, trial: "TrialFile", end: int, *, is_growing: bool) -> Verdict | None:
        """Judge a fault before `end` that the checker cannot see. The last name may be growing."""
        return None

    def may_bind_later(self, trial: "TrialFile", *, is_item_whole: bool) -> bool:
        """May the rest of the statement, on further lines, bind a name that the text reads?

        With `is_item_whole`, nothing more is written inside the innermost bracket.
        """
        return False

    def penalty(self, error: Diagnostic) -> float:
        """The log-weight of an error that is not certain enough for a veto."""
        return DOUBT_LOGW

    def answers_for(self, error: Diagnostic, trial: "TrialFile") -> bool:
        """Is a new error in another statement the text's fault?"""
        return True

    def confirming_site(self) -> Site | None:
        """The site with the options of a slower checker that finds more, if there is one."""
        return None

    def is_on_last_expression(self, error: Diagnostic, trial: "TrialFile") -> bool:
        """Is the error about an expression that reaches the end of the text?"""
        return error.end >= trial.end

    def is_familiar(self, member: str) -> bool:
        """Is a name that starts so too likely right to be worth a list of members?"""
        return False

    def unimported(self, trial: "TrialFile") -> Iterable[Diagnostic]:
        """The names that lack an import, though the checker does not say so."""
        return ()

    def review(self, trial: "TrialFile", verdict: Verdict) -> Verdict:
        """Adjust the verdict on a finished text that the checker has not rejected."""
        return verdict

    def review_start(self, trial: "TrialFile", verdict: Verdict, start_chars: int) -> Verdict:
        """As `review`, for the start of a text that is shown by itself."""
        return verdict

    def objection(self, trials: "TrialFiles", text: str) -> str | None:
        """Why a growing text will not define what the lines below need, if that shows early."""
        return None

    def check_calls(
        self, trials: "TrialFiles", text: str, seen: int, *, final: bool
    ) -> Verdict | None:
        """Reject an argument or a closing bracket in `text[seen:]` that its callee rules out."""
        return None

    def proposals(self, trials: "TrialFiles", text: str) -> Collection[str]:
        """What could follow `text` without an objection. It may be a `CompleteList`."""
        return ()


class UnsafeToCheck(CheckerUnavailable):
    """The text could make a checker read a file outside the workspace, so none is shown it."""


class TrialFiles:
    """Builds the trial files of one site."""

    def __init__(self, site: Site, program: Program) -> None:
        self.site, self.program, self._shown = site, program, program.abridged(site)
        self.checker = checker_for(profile := program.profile)
        self._buffers = {
            alias: text
            for path, text in site.workspace.buffers.items()
            if path.suffix in profile.suffixes
            and (alias := profile.alias(path) if profile.alias else path)
            and alias != program.path
        }

    def of(self, text: str, closing: str = "") -> "TrialFile":
        """The file with `text` and then `closing` at the cursor. Raises `UnsafeToCheck`."""
        if text and self.program.leaves_workspace(text, closing):
            raise UnsafeToCheck("it may name a file outside the workspace, so it was not checked")
        before, after = self._shown.before, self._shown.after
        return self.whole(before + text + closing + after, len(text), len(closing))

    def whole(self, source: str, written: int = 0, closing: int = 0) -> "TrialFile":
        start = len(self.site.before)
        file = FileVersion(self.program.path, source, self._buffers)
        return TrialFile(self, file, start, start + written, start + written + closing)

    @cached_property
    def baseline(self) -> "TrialFile":
        """The file with a neutral statement at the cursor. Its errors are not the text's fault.

        The half-typed file would not do: an open `print(` hides the errors below it.
        """
        site, statement = self._shown, self.program.statement
        if statement.neutral is None:
            return self.whole(site.before + site.stub + site.after, len(site.stub))
        kept = site.before[: len(site.before) - statement.typed + statement.bindings]
        return self.whole(kept + statement.neutral + site.after[statement.rest :])


@dataclass(frozen=True)
class TrialFile:
    """The file with one text in place. Asking about it may raise `CheckerUnavailable`."""

    trials: TrialFiles
    file: FileVersion
    start: int
    end: int
    """`start` to `end` is the span of the written text."""
    resumes: int
    """Where the user's text goes on, after any repair."""
    patience_seconds: float = 0

    @property
    def source(self) -> str:
        return self.file.text

    @property
    def is_open(self) -> bool:
        """Has the user more to add to the bracket in which the text ends?"""
        return self.end != self.resumes or self.source[self.start : self.end].endswith(",")

    def impatient(self) -> Self:
        return replace(self, patience_seconds=STEERING_SECONDS)

    def begin(self) -> None:
        """Start the check in the background."""
        self.trials.checker.ask(CheckerClient.errors, self.file)

    def errors(self) -> list[Diagnostic]:
        return self._ask(CheckerClient.errors)

    def members(self, start: int, end: int) -> frozenset[str]:
        """The names that could replace the one in this span. Empty if they are not all known."""
        file = replace(self.file, text=self.source[:start] + self.source[end:])
        names = replace(self, file=file)._ask(CheckerClient.completions, start)
        return names if len(names) < MAX_MEMBERS else frozenset()

    def signatures(self, offset: int) -> list[str]:
        return self._ask(CheckerClient.signatures, offset)

    def fixes(self, offset: int) -> list[str]:
        return self._ask(CheckerClient.fixes, offset)

    def unresolved_names(self, start: int, end: int) -> list[tuple[int, int]]:
        return self._ask(CheckerClient.unresolved_names, start, end)

    def type_definitions(self, offset: int) -> list[tuple[Path, int]]:
        return self._ask(CheckerClient.type_definitions, offset)

    def _ask(self, question: Callable[..., Answer], *more: int) -> Answer:
        checker, stop = self.trials.checker, self.trials.site.stop
        return checker.wait(checker.ask(question, self.file, *more), stop, self.patience_seconds)
