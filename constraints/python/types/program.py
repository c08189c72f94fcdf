"""Make a half-written Python file fit for a type checker, and say what it may be asked."""

import builtins
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial

from ....engine import Edit, Outcome, Verdict
from ...language import Site
from ...lexical.brackets import closing, outermost, unpaired
from ...lexical.cursor_context import cursor_context, with_typed
from ...tools.checkers import Diagnostic, DiagnosticKind, virtual_path
from ...types import (
    DOUBT_LOGW,
    UNLIKELY_LOGW,
    DeclaredMembers,
    Program,
    TrialFile,
    TrialFiles,
    TypedStatement,
)
from ...types.attribution import ErrorAttribution
from ..environment import find_environment
from ..syntax.continuation import continuation
from ..syntax.layout import HEADER, LEXICON, logical_lines
from ..syntax.window import PythonWindow
from .calls import Calls
from .checkers import SUFFIXES, confirming_checker, is_guess, python_profile
from .false_positives import scope_at, why_false_positive
from .imports import import_edits
from .orm import ModelCheck

_UNTYPED_VALUE = ' eval("")'
_HEADER = re.compile(r"\s*(?:@|(?:async|def|class|if|elif|else|for|while|with|try|except|case)\b)")
_BINDS_LATE = re.compile(r"\b(?:def|lambda|class|global|nonlocal)\b")
_IGNORE_COMMENT = re.compile(r"#\s*(?:type|ty|pyright|pyrefly)\s*:\s*ignore")
_PLATFORM_TEST = re.compile(r"\b(?:sys\.platform|os\.name)\b")
_RELATIVE_IMPORT = re.compile(r"\bfrom\b([\s\\.]*)")
_IMPORT = re.compile(r"\s*(?:import|from)\b")
_MAY_BE_TARGET = re.compile(r"(?:^|[;:]|\b(?:for|as|del)\b)[\s(\[*]*(?:[^=]*,[\s(\[*]*)?$")
_MEMBERS = re.compile(r"(?:\.\w+)+")
_TARGETS = re.compile(r"\s*(?:[\w.]+\s*=\s*)+")
_MAY_OPEN_COMPREHENSION = re.compile(
    r"(?<![\w)\]])[(\[{]"
    r"|\b(?:sum|any|all|min|max|sorted|list|set|tuple|dict|next|join|extend|update|Counter)\("
)


class PythonProgram(Program):
    def __init__(self, site: Site) -> None:
        self._site = site
        self._environment = find_environment(site)
        self.context = cursor_context(LEXICON, site)
        self.profile = python_profile(site, self._environment)
        is_module = site.path and site.path.suffix in SUFFIXES
        self.path = site.path if site.path and is_module else virtual_path(site.path, ".py")
        self._calls: Calls | None = None
        self._models = ModelCheck(site, self._environment, self.path, lambda: self.statement)
        self._import_edits = cache(partial(import_edits, site=site, environment=self._environment))

    @cached_property
    def statement(self) -> TypedStatement:  # pyright: ignore[reportIncompatibleMethodOverride]
        near = self.context
        code = logical_lines(near.code)[-1].code
        closers = near.closers[: len(near.openers) - len(near.unclosed)]
        last = closers[-1].offset if closers else 0
        rest = (near.after + "\n").index("\n", last)
        if _HEADER.match(code) or (near.masked.literal and not code.split('"')[0].strip()):
            return TypedStatement(len(code), 0, rest, None)
        signs = (at for at in outermost(code, "=", 0, len(code)) if _is_assignment(code, at))
        if bindings := max(signs, default=-1) + 1:
            return TypedStatement(len(code), bindings, rest, _UNTYPED_VALUE)
        indent = len(code) - len(code.lstrip())
        neutral = "raise NotImplementedError" if self._site.stub else "pass"
        return TypedStatement(len(code), indent, rest, neutral)

    def repair(self, text: str) -> str | None:
        here = with_typed(self.context, text)
        last = logical_lines(here.code)[-1]
        is_open = here.openers or here.masked.literal or last.code.endswith("\\")
        # A nested function may use a name that the lines to come will bind.
        if is_open or not last.code.strip() or _BINDS_LATE.search(here.code[here.line_start :]):
            return None
        return self.closing(text) or f"\n{last.indent}raise NotImplementedError"

    def closing(self, text: str) -> str:
        found = continuation(self._window, text)
        return closing(with_typed(self.context, text).unclosed) if found is None else found

    @cached_property
    def _window(self) -> PythonWindow:
        return PythonWindow(self._site)

    def leaves_workspace(self, text: str, closing: str) -> bool:
        """Whether a relative import climbs out. Any other is looked for on the search path."""
        near, folder = self.context, self.path.parent
        typed = logical_lines(near.code)[-1].code
        code = with_typed(near, text).code[len(near.code) - len(typed) :]
        roots = [it for it in (self._site.workspace.root, self._environment.project) if it]
        depths = (len(folder.relative_to(it).parts) for it in roots if folder.is_relative_to(it))
        max_dots = 1 + max(depths, default=0)
        return any(dots.count(".") > max_dots for dots in _RELATIVE_IMPORT.findall(code))

    def reads_member(self, text: str) -> bool:
        return _reads_member(with_typed(self.context, text).code)

    def warm_up(self, trials: TrialFiles) -> None:
        super().warm_up(trials)
        self._models.begin()

    def prepare(self) -> None:
        self._models.load()

    def declared_members(self, text: str) -> DeclaredMembers | None:
        return self._models.members_after(text, self.closing)

    def unseen_fault(self, trial: TrialFile, end: int, *, is_growing: bool) -> Verdict | None:
        code = with_typed(self.context, trial.source[trial.start : trial.end]).code
        statement = logical_lines(code)[-1].code
        owners = re.findall(r"(?<![\w.])(\w+)\.", statement)
        is_open = _may_be_in_comprehension(statement)
        unsettled = [it for it in owners if is_open and _may_be_rebound(it, code)]
        return self._models.fault(trial, end, unsettled, is_growing=is_growing)

    def false_positive_reason(self, error: Diagnostic, trial: TrialFile) -> str | None:
        is_maybe_unbound = error.rule == "possibly-unresolved-reference"
        if is_maybe_unbound and _PLATFORM_TEST.search(self.context.code):  # ty checks for them all.
            return "the name may be defined on the platform that this code is for"
        if _IGNORE_COMMENT.search(trial.source[error.start : trial.end].partition("\n")[0]):
            return "a comment tells checkers to ignore the line"
        return why_false_positive(error, trial, self._site, self._environment, self._models)

    def may_bind_later(self, trial: TrialFile, *, is_item_whole: bool) -> bool:
        """Whether the text ends in a bracket that a comprehension's `for` may yet follow."""
        code = with_typed(self.context, trial.source[trial.start : trial.end]).code
        statement = logical_lines(code)[-1].code
        starts = [it.offset + 1 for it in unpaired(statement)[1]]
        if is_item_whole:
            is_last = not re.search(
                r"\w", trial.source[trial.end : trial.resumes + self.statement.rest]
            )
            return bool(starts and is_last) and _may_be_in_comprehension(
                statement[: starts[-1] - 1]
            )
        return any(not any(outermost(statement, ",", at, len(statement))) for at in starts)

    def is_on_last_expression(self, error: Diagnostic, trial: TrialFile) -> bool:
        """An open signature counts as one: what it must fit is reported on the function's name."""
        here = with_typed(self.context, trial.source[trial.start : trial.end])
        is_signature = re.match(rf"\s*{HEADER}", logical_lines(here.code)[-1].code)
        return error.end >= trial.end or bool(is_signature and here.openers)

    def penalty(self, error: Diagnostic) -> float:
        return UNLIKELY_LOGW if is_guess(error.message) else DOUBT_LOGW

    def imports(self, name: str, following: str, *, standard_only: bool = False) -> Sequence[Edit]:
        members = _MEMBERS.match(following)
        use = members[0] if members else following[:1]
        return self._import_edits(name, use, standard_only=standard_only)

    def answers_for(self, error: Diagnostic, trial: TrialFile) -> bool:
        """A text answers only for its own scope, and an import or a block not even for that.

        The errors that an import reveals were there before, and a block is yet to be written out.
        """
        code = with_typed(self.context, trial.source[trial.start : trial.end]).code
        own = code[len(self.context.code) - self.statement.typed :].split("\n")
        if any(_HEADER.match(it) or _IMPORT.match(it) for it in own):
            return False
        return scope_at(trial.source, error.start) == scope_at(trial.source, trial.start)

    def confirming_site(self) -> Site | None:
        name = confirming_checker(self._site, self._environment)
        return _with_checker(self._site, name) if name else None

    def review(self, trial: TrialFile, verdict: Verdict) -> Verdict:
        """Rank a suggestion lower if it silences an error, as with `type: ignore`."""
        text = trial.source[trial.start : trial.end]
        if (plain := _IGNORE_COMMENT.sub("#", text)) != text:
            unsilenced = trial.trials.of(plain, self.closing(plain))
            if ErrorAttribution(unsilenced, is_final=True).verdict().logw < 0:
                return Verdict(Outcome.ABSTAINED, UNLIKELY_LOGW, "it silences an error")
        return self.review_start(trial, verdict, trial.end - trial.start)

    def review_start(self, trial: TrialFile, verdict: Verdict, start_chars: int) -> Verdict:
        """Abstain if the checker passed over some of the text, as code that cannot run."""
        skipped = (it for it in trial.errors() if it.kind is DiagnosticKind.SKIPPED)
        is_skipped = any(
            trial.start < it.end and it.start < trial.start + start_chars for it in skipped
        )
        if is_skipped and verdict.outcome is Outcome.PASSED:
            return Verdict.abstained(f"{self.profile.name} skips this code as unreachable")
        return verdict

    def check_calls(
        self, trials: TrialFiles, text: str, seen: int, *, final: bool
    ) -> Verdict | None:
        return self._calls_of(trials).check(text, seen, final=final)

    def proposals(self, trials: TrialFiles, text: str) -> Collection[str]:
        return self._calls_of(trials).proposals(text)

    def _calls_of(self, trials: TrialFiles) -> Calls:
        """The calls. ty stands in for Pyright, which may take 20 s for the signature of `max`."""
        if self._calls is None:
            if self.profile.name == "pyright":
                site = _with_checker(self._site, "ty")
                trials = TrialFiles(site, PythonProgram(site))
            self._calls = Calls(trials, _is_callee_known)
        return self._calls


def _with_checker(site: Site, name: str) -> Site:
    return replace(site, options={**site.options, "checker": name})


def _is_callee_known(code: str) -> bool:
    """Does the callee that masked `code` ends in keep its meaning, whatever follows?"""
    statement = logical_lines(code)[-1].code
    lead = re.sub(r"[\w.]*$", "", statement)
    name, dot, _ = statement[len(lead) :].partition(".")
    if re.search(r"\bsuper\([^()]*\)$", lead):  # A subclass may put another class next in line.
        return False
    may_be_variable = _may_be_rebound(name, code) or (not dot and name.islower())
    return not (may_be_variable and _may_be_in_comprehension(lead))


def _is_assignment(code: str, at: int) -> bool:
    is_comparison = re.search(r"(?:[=!:]|(?<![<>])[<>])$", code[max(0, at - 2) : at])
    return not is_comparison and code[at + 1 : at + 2] != "=" and "lambda" not in code[:at]


@lru_cache(maxsize=64)
def _reads_member(code: str) -> bool:
    """Must the member that masked `code` ends in exist, whatever follows in the statement?"""
    statement = logical_lines(code)[-1].code
    # An import names no member, and `super()` has more than is listed.
    if _IMPORT.match(statement) or re.search(r"\bsuper\([^()]*\)\.\w*$", statement):
        return False
    lead = re.sub(r"[\w.]*$", "", statement)
    access = statement[len(lead) :]
    if _MAY_BE_TARGET.search(lead) and not _is_argument(statement):
        return False
    if _may_be_chained(code, lead, access):
        return False
    return not (_may_be_in_comprehension(lead) and _may_be_rebound(access.partition(".")[0], code))


def _is_argument(statement: str) -> bool:
    """Is its end within a call, or past a keyword that no target can follow?"""
    if re.search(r"\b(?:for|as)\b(?!.*\bin\b)|[;:]", statement):
        return False
    is_in_call = re.search(r"[\w)\]]\([^)]*$", statement)
    keyword = re.match(r"\s*(?:return|yield|raise|assert|await|if|elif)\b", statement)
    return bool(is_in_call or keyword)


def _may_be_chained(code: str, lead: str, access: str) -> bool:
    """Could it be a later target, as in `self.head = self.tail = None`, which creates `tail`?"""
    if not (_TARGETS.fullmatch(lead) and re.fullmatch(r"(?:self|cls)\.\w*", access)):
        return False
    is_in_init = re.findall(r"\bdef +(\w+)", code)[-1:] == ["__init__"]
    return is_in_init or lead.lstrip().startswith(("self.", "cls."))


def _may_be_in_comprehension(lead: str) -> bool:
    """Could a comprehension's `for` still follow, in one of the open brackets?"""
    starts = {it.end() for it in _MAY_OPEN_COMPREHENSION.finditer(lead)}
    return any(
        not any(outermost(lead, ",", start, len(lead))) and not re.search(r"\bfor\b", lead[start:])
        for start in starts & {opener.offset + 1 for opener in unpaired(lead)[1]}
    )


def _may_be_rebound(name: str, code: str) -> bool:
    """Might a comprehension give the name another type, as in `[f.size for f in files]`?"""
    if not name.isidentifier():
        return False
    binding = rf"\b(?:as|for\b(?:(?!\bin\b)[\w, (])*) *\b{name}\b"
    return hasattr(builtins, name) or bool(re.search(binding, code))
