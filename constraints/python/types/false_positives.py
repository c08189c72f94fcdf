"""Recognise the errors that a type checker also reports for correct Python."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from ...language import Site
from ...lexical.brackets import unpaired
from ...lexical.headers import enclosing_headers
from ...lexical.indentation import indent_at
from ...tools.checkers import Diagnostic, DiagnosticKind
from ...types import TrialFile
from ..environment import Environment, read_text
from ..syntax.layout import HEADER, LEXICON
from .imports import files_defining
from .orm import ModelCheck

_ORM_MEMBERS = frozenset(
    ("_meta", "refresh_from_db", "contribute_to_class", "__tablename__", "__table__", "__mapper__")
)
"""Members that mark a model or field of Django, SQLAlchemy or their like."""
_DESCRIPTOR_TYPES = re.compile(
    r"\b(?:\w+Field|ForeignKey|\w*(?<!Context)Manager|Column(?:Element)?|Relationship\w*|cached_property)\b"
    r"(?!\.(?!__))"
)
"""Descriptors that a checker takes at face value, where an instance holds a plain value.

The owner of a method that was called by name is no such case."""
_GETTER = re.compile(r"\bdef (?:__get__|contribute_to_class)\b")
_MAKES_MEMBERS = re.compile(
    r"\bsetattr\(\s*(?:self|cls)\b|\b(?:self|cls)\.__dict__\s*(?:\.update|\[|=|\|=)"
    r"|\bvars\(self\)\s*(?:\.update|\[)|\bmetaclass\s*=\s*(?!(?:abc\.)?ABCMeta)|def __setattr__"
)
_RESTORING_METHOD = re.compile(
    r"(?m)^( *)def __(?:setstate|copy|deepcopy)__\(.*\n(?:\1\s.*\n?| *\n)*"
)
"""Methods that only put back the members that an instance had."""
_MIXIN = re.compile(r"\s*class +\w*mixin", re.IGNORECASE)
_BASE = re.compile(r"([\w.]+)(?:\[[^\]]*\]|\s*=[^,]*)?")
_EMPTY_RETURN = re.compile(r"(?:return(?: +None)?|(?<=return )None) *(?:[#\n]|\Z)")
_STAR_IMPORT = re.compile(r"(?:from +)?[\w.]+ +import *\*")
_MODULE = re.compile(r"^Module\b|\bof module\b|\bin module\b")
_CELL_MARK = re.compile(r"(?m)^# ?%%")
_IPYTHON_NAME = re.compile(r"display|get_ipython|In|Out|_{1,3}|_i{1,3}|_i?\d+|_[iod]h")
_DYNAMIC_CLASS = "its class makes members while the program runs"


def why_false_positive(
    error: Diagnostic, trial: TrialFile, site: Site, environment: Environment, models: ModelCheck
) -> str | None:
    """Why correct code could have this error, or None if it could not."""
    if error.kind is DiagnosticKind.NAME:
        return _why_defined(trial.source[error.start : error.end], trial, site)
    if error.kind is DiagnosticKind.IMPORT and _is_guarded(trial.source, error.start):
        return "an import under `try` or `if` may be optional"
    is_whole_body = site.stub and not trial.is_open
    if error.kind is DiagnosticKind.TYPE and not is_whole_body and _may_end_generator(error, trial):
        return "a `yield` further down would make the function a generator"
    is_nested = unpaired(LEXICON.mask(trial.source[trial.start : error.start]).code)[1]
    if trial.is_open and not is_nested and _may_be_overloaded(error):
        return "more arguments may select another overload"
    if error.kind is DiagnosticKind.MEMBER:
        return _why_member_exists(error, trial, models)
    return _DYNAMIC_CLASS if _names_descriptor(error.message, trial, environment) else None


def _why_defined(name: str, trial: TrialFile, site: Site) -> str | None:
    # A notebook that was never saved has no path.
    is_notebook = site.path is None or site.path.suffix.lower() == ".ipynb"
    if _IPYTHON_NAME.fullmatch(name) and (is_notebook or _CELL_MARK.search(site.before)):
        return f"a notebook has {name} without an import"
    baseline = trial.trials.baseline
    unresolved = (it for it in baseline.errors() if it.kind is DiagnosticKind.IMPORT)
    if _is_run_time_global(name, trial):
        return f"the file uses {name} elsewhere too, so it may be made while the program runs"
    if any(_STAR_IMPORT.match(baseline.source, it.start) for it in unresolved):
        return "`import *` from a module that cannot be found may define it"
    return None


def _is_run_time_global(name: str, trial: TrialFile) -> bool:
    """Whether the file's other code reads this undefined name too.

    The lines below in the same scope do not count: they may be waiting for this one to define it.
    """
    baseline = trial.trials.baseline
    statement_start = trial.start - trial.trials.program.statement.typed
    undefined = [it for it in baseline.errors() if it.kind is DiagnosticKind.NAME]
    places = [it.start for it in undefined if baseline.source[it.start : it.end] == name]
    own_scope = scope_at(trial.source, trial.start)
    return any(it < statement_start or scope_at(baseline.source, it) != own_scope for it in places)


def _is_guarded(source: str, offset: int) -> bool:
    before = source[: source.rfind("\n", 0, offset) + 1] + indent_at(source, offset)
    return bool(enclosing_headers(LEXICON, r"(?:try|except|if|elif|else)\b", Site(before)))


def scope_at(source: str, offset: int) -> list[int]:
    """The lines of the classes and functions around an offset, outermost first."""
    line_start = source.rfind("\n", 0, offset) + 1
    before = source[: line_start + len(indent_at(source, offset))]
    return enclosing_headers(LEXICON, HEADER, Site(before))


def _may_end_generator(error: Diagnostic, trial: TrialFile) -> bool:
    """Is it an empty `return`, in a function that is annotated to give an iterator?"""
    if not _EMPTY_RETURN.match(trial.source, error.start):
        return False
    results = re.findall(r"\) *->(.*):", trial.source[: error.start])
    return bool(results and re.search(r"(?:Iterator|Iterable|Generator)\b", results[-1]))


def _may_be_overloaded(error: Diagnostic) -> bool:
    """Is it an argument's type, in a call that may have other signatures? Only ty says so."""
    if error.rule == "invalid-argument-type":
        return "overload" in error.message
    return error.rule in ("reportArgumentType", "bad-argument-type")


def _why_member_exists(error: Diagnostic, trial: TrialFile, models: ModelCheck) -> str | None:
    name = re.search(r"(?<=\.)\w+$", trial.source[max(0, error.start - 1) : error.end])
    if name is None:
        return None
    start = error.end - len(name[0])
    own = _self_class_line(trial.source[:start])
    if own is not None and _MIXIN.match(trial.source.split("\n")[own]):
        return "a mixin has members from classes that it does not know"
    if _has_unseen_members(error, trial):
        return "the file uses other members of it that the checker cannot see"
    if not _ORM_MEMBERS.isdisjoint(trial.members(start, error.end)):
        text = trial.source[trial.start : trial.end]
        return None if models.lacks(error.message, name[0], text) else _DYNAMIC_CLASS
    # For `self`, ty names no definition and Pyright names the parameter.
    classes = trial.type_definitions(start - 2) if own is None else [(trial.file.path, own)]
    bodies = (_RESTORING_METHOD.sub("", it) for it in _class_bodies(trial, classes))
    return _DYNAMIC_CLASS if any(map(_MAKES_MEMBERS.search, bodies)) else None


def _has_unseen_members(error: Diagnostic, trial: TrialFile) -> bool:
    """Whether the file's other code uses this unknown member, or others of the same owner.

    One other is enough for a module, and for `self`, as in a mixin. Elsewhere it may be a typo.
    """
    baseline, (owner, name) = trial.trials.baseline, _access(trial.source, error.end)
    unknown = (it for it in baseline.errors() if it.kind is DiagnosticKind.MEMBER)
    others = (it for it in unknown if it.end != trial.start)  # Not the name that is being typed.
    accesses = (_access(baseline.source, it.end) for it in others)
    names = {member for other, member in accesses if owner and other == owner}
    is_open = isinstance(owner, int) or _MODULE.search(error.message)
    return name in names or len(names) >= (1 if is_open else 2)


def _access(source: str, end: int) -> tuple[object, str]:
    """The owner and the name of the member that ends here. The owner of `self.x` is its class."""
    access = re.search(r"(?<![\w.])([\w.]+|super\(\))\.(\w+)\Z", source[max(0, end - 200) : end])
    if access is None:
        return None, ""
    line = _self_class_line(source[: end - len(access[2])])
    return (access[1] if line is None else line + 1), access[2]


def _names_descriptor(message: str, trial: TrialFile, environment: Environment) -> bool:
    """Does it name a descriptor type? A project's own baseless `TaskManager` is not one."""

    def is_plain(name: str) -> bool:
        header = f"class {name}:"
        paths = [trial.file.path] if header in trial.source else files_defining(name, environment)
        sources = [_source(trial, path) for path in paths]
        return bool(sources) and all(header in it and not _GETTER.search(it) for it in sources)

    return not all(map(is_plain, _DESCRIPTOR_TYPES.findall(message)))


def _self_class_line(source: str) -> int | None:
    """If `source` ends with `self.` or its like, the line of the class around it."""
    if not re.search(r"(?<![\w.])(?:self|cls|super\(\))\.$", source[-10:]):
        return None
    headers = enclosing_headers(LEXICON, r"class\b", Site(source))
    return headers[-1] if headers else None


def _class_bodies(trial: TrialFile, classes: list[tuple[Path, int]]) -> Iterator[str]:
    """The source of each class, and of the bases that the project gives it."""
    places = list(classes)
    for path, number in places:  # It grows.
        lines = _source(trial, path).split("\n")
        header, *below = lines[number:] or [""]
        inside = indent_at(header) + " ", indent_at(header) + "\t", ")", "#"
        body = takewhile(lambda it, inside=inside: it.startswith(inside) or not it.strip(), below)
        yield "\n".join([header, *body])
        # A library's base, such as pydantic's, makes the members that its subclasses declare.
        bases = (it for it in _bases(trial, path, lines, number) if not _is_library(trial, it[0]))
        places += [it for it in bases if it not in places]


def _bases(
    trial: TrialFile, path: Path, lines: list[str], number: int
) -> Iterator[tuple[Path, int]]:
    """Where each base class is defined. The checker is asked about the cursor's file only."""
    header = (
        re.match(r"\s*class +\w+(?:\[.*?\])?\(([^)]*)", lines[number])
        if number < len(lines)
        else None
    )
    for base in _BASE.finditer(lines[number], *header.span(1)) if header else ():
        definition = re.compile(rf"\s*class +{re.escape(base[1])}\b")
        if above := [n for n in range(number) if definition.match(lines[n])]:
            yield path, above[-1]
        elif path == trial.file.path:
            line_start = sum(len(it) + 1 for it in lines[:number])
            yield from trial.type_definitions(line_start + base.end(1) - 1)


def _is_library(trial: TrialFile, path: Path) -> bool:
    is_installed = any(part.endswith("-packages") for part in path.parts)
    is_own = path == trial.file.path or path.is_relative_to(trial.trials.program.profile.root)
    return is_installed or not is_own


def _source(trial: TrialFile, path: Path) -> str:
    """A file's text. Empty for a saved .pyi file, which declares all of its members."""
    source = {**trial.file.buffers, trial.file.path: trial.source}.get(path)
    return read_text(path) if source is None and path.suffix == ".py" else source or ""
