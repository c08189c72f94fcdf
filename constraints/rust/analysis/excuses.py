"""Recognise errors that come from what the checkers cannot see, not from the code."""

import re

from ...checkers import Error, Kind
from ...types import Trial
from .lone import LoneFiles
from .projects import Project

_OWN_ROOTS = ("std", "core", "self")


def why_unsure(error: Error, trial: Trial, project: Project) -> str | None:
    marked, following = trial.source[error.start : error.end], trial.source[error.end :][:2]
    is_variable = bool(re.fullmatch(r"[a-z_]\w*", marked)) and not re.match(r"[(!]|::", following)
    is_item = error.kind is Kind.NAME and not is_variable
    is_method = error.rule == "E0599"
    if is_item and trial.trials.site.stub and trial.resumes > trial.end:
        return "the body may define or import it further down"
    if not (is_item or is_method):
        return None
    if unresolved := _unresolved_imports(trial):
        # A trait gives methods to any type, and a glob any name.
        if any(re.search(r"[A-Z*]" if is_method else r"\*", it) for it in unresolved):
            return "it may come from an import that cannot be found"
        if _first_name(error, trial) in re.findall(r"\w+", " ".join(unresolved)):
            return "its import cannot be found"
    is_path = is_item and ("::" in marked or following == "::")
    if isinstance(project, LoneFiles) and is_path and _is_module(_first_name(error, trial), trial):
        return "the file is in no crate, so other modules are unknown"
    if project.has_generated_code and not _is_standard(error, trial, project):
        return "a macro or a build script that was not run may define it"
    return None


def _unresolved_imports(trial: Trial) -> list[str]:
    baseline = trial.trials.baseline
    errors = (it for it in baseline.errors() if it.kind is Kind.IMPORT)
    return [baseline.source[it.start : it.end] for it in errors]


def _first_name(error: Error, trial: Trial) -> str:
    """Of the path that the error lies in."""
    head = re.search(r"(?:\w+::)*$", trial.source[max(0, error.start - 200) : error.start])
    return re.split(r"\W", (head[0] if head else "") + trial.source[error.start : error.end])[0]


def _is_module(name: str, trial: Trial) -> bool:
    """A file on its way into a crate names its siblings. Any other can name only crates."""
    return name in ("crate", "super")


def _is_standard(error: Error, trial: Trial, project: Project) -> bool:
    """Is the error about a type or module of the standard library, which no macro adds to?"""
    if error.kind is Kind.NAME:
        return _first_name(error, trial) in ("std", "Vec", "String", "Option", "Box")
    return bool(
        re.search(
            r"on type `(?:&|mut )*(?:Vec<|String|str|Option<|\[|[iuf]\d+|usize)", error.message
        )
    )
