"""A half-written Python file, made fit for a type checker."""

import re
from collections.abc import Sequence

from ...engine import Outcome, Verdict
from ..brackets import closing, outermost, unpaired
from ..checkers import Error, Kind, stand_in
from ..language import Insertion, Site
from ..types import DOUBT_LOGW, Statement, Trial
from ..vicinity import advance, vicinity
from .cells import is_predefined
from .checkers import SUFFIXES, may_be_overloaded, python_profile
from .dynamic import why_dynamic
from .environment import find_environment
from .imports import ways_to_import
from .layout import LEXICON, logical_lines

_ANYTHING = ' eval("")'
_HEADER = re.compile(r"\s*(?:@|(?:async|def|class|if|elif|else|for|while|with|try|except|case)\b)")
_BINDS_LATE = re.compile(r"\b(?:def|lambda|class|global|nonlocal)\b")
_DOTTED_NAME = re.compile(r"\s*(?:import|from)\b")
_SILENCER = re.compile(r"#\s*(?:type|ty|pyright|pyrefly)\s*:\s*ignore")
_MAY_BE_TARGET = re.compile(r"(?:^|[;:]|\b(?:for|as|del)\b)[\s(\[*]*(?:[^=]*,[\s(\[*]*)?$")


class PythonProgram:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._environment = find_environment(site)
        self.near = vicinity(LEXICON, site)
        self.profile = python_profile(site, self._environment)
        is_module = site.path and site.path.suffix in SUFFIXES
        self.path = site.path if site.path and is_module else stand_in(site.path, ".py")
        self.statement = self._statement()

    def _statement(self) -> Statement:
        near = self.near
        code = logical_lines(near.code)[-1].code
        closers = near.closers[: len(near.openers) - len(near.unclosed)]
        last = closers[-1].offset if closers else 0
        rest = (near.after + "\n").index("\n", last)
        if _HEADER.match(code) or (near.masked.literal and not code.split('"')[0].strip()):
            return Statement(len(code), 0, rest, None)
        signs = (at for at in outermost(code, "=", 0, len(code)) if _is_assignment(code, at))
        if bindings := max(signs, default=-1) + 1:
            return Statement(len(code), bindings, rest, _ANYTHING)
        indent = len(code) - len(code.lstrip())
        neutral = "raise NotImplementedError" if self._site.stub else "pass"
        return Statement(len(code), indent, rest, neutral)

    def repair(self, text: str) -> str | None:
        here = advance(self.near, text)
        last = logical_lines(here.code)[-1]
        is_open = here.openers or here.masked.literal or last.code.endswith("\\")
        # A nested function may use a name that the lines to come will bind.
        if is_open or not last.code.strip() or _BINDS_LATE.search(here.code[here.line_start :]):
            return None
        if last.code.rstrip().endswith(":"):
            return None if last.code.split()[0] == "match" else " raise NotImplementedError"
        return f"\n{last.indent}raise NotImplementedError"

    def closing(self, text: str) -> str:
        return closing(advance(self.near, text).unclosed)

    def reads_member(self, text: str) -> bool:
        """An assignment may bring a member into being, an import names none, and `super()` has more
        than is listed."""
        code = logical_lines(advance(self.near, text).code)[-1].code
        if _DOTTED_NAME.match(code) or re.search(r"\bsuper\([^()]*\)\.\w*$", code):
            return False
        return not _MAY_BE_TARGET.search(re.sub(r"[\w.]*$", "", code)) or _is_argument(code)

    def excuse(self, error: Error, trial: Trial) -> str | None:
        marked = trial.source[error.start : error.end]
        if error.kind is Kind.NAME and is_predefined(marked, self._site):
            return f"a notebook has {marked} without an import"
        is_nested = unpaired(LEXICON.mask(trial.source[trial.start : error.start]).code)[1]
        if trial.is_open and not is_nested and may_be_overloaded(error):
            return "more arguments may select another overload"
        return why_dynamic(error, trial)

    def imports(self, name: str, following: str) -> Sequence[Insertion]:
        return ways_to_import(name, following, self._site, self._environment)

    def unimported(self, trial: Trial) -> Sequence[Error]:
        return ()

    def review(self, trial: Trial, verdict: Verdict) -> Verdict:
        """Else a search whose other texts fail would find that a comment makes any of them pass."""
        if _SILENCER.search(trial.source[trial.start : trial.end]):
            return Verdict(Outcome.ABSTAINED, DOUBT_LOGW, "it tells the checker to ignore the line")
        return verdict


def _is_assignment(code: str, at: int) -> bool:
    is_comparison = re.search(r"(?:[=!:]|(?<![<>])[<>])$", code[max(0, at - 2) : at])
    return not is_comparison and code[at + 1 : at + 2] != "=" and "lambda" not in code[:at]


def _is_argument(code: str) -> bool:
    """Is the end of the code within a call, or past a keyword that no target can follow?"""
    if re.search(r"\b(?:for|as)\b(?!.*\bin\b)|[;:]", code):
        return False
    is_in_call = re.search(r"[\w)\]]\([^)]*$", code)
    return bool(is_in_call or re.match(r"\s*(?:return|yield|raise|assert|await|if|elif)\b", code))
