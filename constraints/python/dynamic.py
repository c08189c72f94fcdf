"""Recognise errors that come from a class whose members are made while the program runs."""

import re
from itertools import takewhile

from ..checkers import Error, Kind
from ..indentation import indent_at
from ..types import Trial

_TELLING_MEMBERS = frozenset(
    ("_meta", "refresh_from_db", "contribute_to_class", "__tablename__", "__table__", "__mapper__")
)
"""Of the models and fields of Django, SQLAlchemy and their like."""
_TELLING_TYPES = re.compile(
    r"\b(?:\w+Field|ForeignKey|\w*Manager|Column(?:Element)?|Relationship\w*|cached_property)\b"
    r"(?!\.(?!__))"
)
"""Descriptors that a checker takes at face value, where an instance holds a plain value.

The owner of a method that was called by name is no such case."""
_MAKES_MEMBERS = re.compile(
    r"\bsetattr\(\s*(?:self|cls)\b|\b(?:self|cls)\.__dict__\s*(?:\.update|\[|=|\|=)"
    r"|\bvars\(self\)\s*(?:\.update|\[)|\bmetaclass\s*=\s*(?!(?:abc\.)?ABCMeta)|def __setattr__"
)
_WHY = "its class makes members while the program runs"


def why_dynamic(error: Error, trial: Trial) -> str | None:
    if error.kind is Kind.NAME:
        return None
    if error.kind is not Kind.MEMBER and _names_descriptor(error.message, trial.source):
        return _WHY
    name = re.search(r"(?<=\.)\w+$", trial.source[max(0, error.start - 1) : error.end])
    if error.kind is not Kind.MEMBER or name is None:
        return None
    start = error.end - len(name[0])
    if _is_mixin(trial.source[:start]):
        return "a mixin has members from classes that it does not know"
    if not _TELLING_MEMBERS.isdisjoint(trial.members(start, error.end)):
        return _WHY
    if any(_MAKES_MEMBERS.search(it) for it in _class_bodies(trial, start - 2)):
        return _WHY
    return None


def _names_descriptor(message: str, source: str) -> bool:
    """A class of the file's own with no base, such as a `TaskManager`, only sounds like one."""
    names = _TELLING_TYPES.findall(message)
    return any(f"class {it}:" not in source or "def __get__" in source for it in names)


def _is_mixin(source: str) -> bool:
    """Does `source` end with `self.` or `super().` in a class that is named as one?"""
    if not source.endswith(("self.", "cls.", "super().")):
        return False
    classes = re.findall(r"(?m)^[ \t]*class +(\w+)", source)
    return bool(classes) and "mixin" in classes[-1].lower()


def _class_bodies(trial: Trial, receiver: int) -> list[str]:
    """The source of the receiver's class. A stub has said all that there is to know."""
    bodies = []
    for path, number in trial.type_definitions(receiver):
        source = {**trial.draft.buffers, trial.draft.path: trial.source}.get(path)
        if source is None and path.suffix == ".py" and path.is_file():
            source = path.read_text(encoding="utf-8-sig", errors="replace")
        header, *lines = (source or "").split("\n")[number:] or [""]
        inside = indent_at(header) + " ", indent_at(header) + "\t", ")", "#"
        body = takewhile(lambda it, inside=inside: it.startswith(inside) or not it.strip(), lines)
        bodies.append("\n".join([header, *body]))
    return bodies
