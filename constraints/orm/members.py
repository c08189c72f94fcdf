"""Which members each model of a project has, with those that code elsewhere adds to it."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from .django import models as django
from .model import Model, Openness, Relation
from .sqlalchemy import models as sqlalchemy
from .static import Class, Module, Modules

_ASSIGNED = re.compile(r"(?<!\bself)\.(\w+)\s*(?::[^=\n]+)?=(?!=)|\bas\s+\w+\.(\w+)")
_UNPACKED = re.compile(r"(?m)^[ \t(]*(?:[\w.]+, *)+[\w.]+\)? *=(?!=)")
_NAMED = re.compile(
    r"""(?:\b(?:related_name|to_attr|backref)\s*=\s*|\b(?:backref|label|add_to_class)\(\s*"""
    r"""|\b(?:setattr|hasattr|contribute_to_class)\([^,()]*,\s*|\b__dict__\[)["'](\w+)["']"""
)
_ANNOTATING = re.compile(r"\.(?:annotate|alias|extra|raw)\(")
_CALL_PART = re.compile(r"[()]")
_COMMON_MEMBERS = {"id", "pk", "name", "save", "delete"}

MAX_CALL_CHARS = 5000
MIN_EVIDENCE = 2
"""How many of a model's members a variable must be seen with, to be taken for that model."""


class Names:
    """A set of names that can be searched by their start."""

    def __init__(self, names: Iterable[str]) -> None:
        self._sorted = sorted(set(names))

    def has(self, name: str, *, is_growing: bool) -> bool:
        at = bisect_left(self._sorted, name)
        found = self._sorted[at : at + 1]
        return bool(found) and (found[0].startswith(name) if is_growing else found[0] == name)


@dataclass(frozen=True)
class Members:
    declared: frozenset[str]
    prefixes: tuple[str, ...]
    lookups: frozenset[str]
    openness: Openness

    def has(self, name: str, *, is_growing: bool) -> bool:
        if name.startswith(self.prefixes) or name in self.declared:
            return True
        return is_growing and any(it.startswith(name) for it in (*self.declared, *self.prefixes))


class ProjectModels:
    """The models of every framework in a project."""

    def __init__(self, modules: Modules, candidates: Sequence[Module]) -> None:
        findings = [it.read_models(modules, candidates) for it in (django, sqlalchemy)]
        self.modules = modules
        self.loose_members = {name for it in findings for name in it.loose_members}
        self.by_name: dict[str, list[Model]] = {}
        self._descendants: dict[Class, list[Model]] = {}
        for model in (model for it in findings for model in it.models):
            self.by_name.setdefault(model.definition.name, []).append(model)
            for ancestor in model.definition.classes[1:]:
                self._descendants.setdefault(ancestor, []).append(model)
        self.members_of = cache(self._members_of)

    def model_of(self, definition: Class) -> Model | None:
        """The model of a class, which may be from another version of its file."""
        namesakes = self.by_name.get(definition.name, ())
        found = [it for it in namesakes if it.definition.module.path == definition.module.path]
        return found[0] if len(found) == 1 else None

    def named_like(self, variable: str) -> list[Model]:
        """The models that `order_line` may be named after, such as `OrderLine`."""
        key = variable.replace("_", "")
        names = (it for it in self.by_name if it.lower() == key)
        return [it for name in names for it in self.by_name[name] if not it.is_abstract]

    def is_evidence(self, names: set[str], model: Model) -> bool:
        """Whether these are all members of a model, and enough of them are telling ones."""
        members = self.members_of(model)
        fit = all(members.has(it, is_growing=False) for it in names)
        return fit and len(names - _COMMON_MEMBERS) >= MIN_EVIDENCE

    def relation(self, model: Model, name: str) -> Relation | None:
        """The relation of this name. An abstract model's is the one that its descendants share."""
        heirs = self._descendants.get(model.definition, ()) if model.is_abstract else ()
        found = {
            it.relations[name] for it in (*self._lineage(model), *heirs) if name in it.relations
        }
        return found.pop() if len(found) == 1 else None

    def _lineage(self, model: Model) -> list[Model]:
        return [*filter(None, map(self.model_of, model.definition.classes))] or [model]

    def _members_of(self, model: Model) -> Members:
        """Those of the model, of its ancestors, and of its descendants, which it may stand for."""
        lineage, heirs = self._lineage(model), self._descendants.get(model.definition, [])
        levels = [it.openness for it in lineage]
        levels += (
            it.openness if model.is_abstract else min(it.openness, Openness.SPELLED) for it in heirs
        )
        if all(it.is_abstract for it in (model, *heirs)):
            levels.append(Openness.OPEN)
        family = [*lineage, *(it for heir in heirs for it in self._lineage(heir))]
        return Members(
            frozenset(name for it in family for name in it.members),
            ("_", *{name for it in family for name in it.prefixes}),
            frozenset(name for it in family for name in it.lookups),
            max(levels),
        )


def added_names(text: str) -> set[str]:
    """The names that this code may give to an object that is not its own `self`."""
    names = {name for found in _ASSIGNED.findall(text) for name in found if name}
    names.update(
        _NAMED.findall(text), *(re.findall(r"\.(\w+)", it) for it in _UNPACKED.findall(text))
    )
    for call in _ANNOTATING.finditer(text):
        arguments = _arguments(text, call.end())
        if call[0] in (".extra(", ".raw(") or "**" in arguments:
            names.update(re.findall(r"\w+", arguments))
        if spread := re.search(r"\*\*\s*(\w+)\s*(?:[,)]|\Z)", arguments):
            names.update(_keys_of(spread[1], text))
        names.update(re.findall(r"(\w+)\s*=(?!=)", arguments))
        aggregates = re.findall(r"""(\w+)\(\s*["'](\w+)["']""", arguments)
        names.update(f"{field}__{function.lower()}" for function, field in aggregates)
    return names


def _keys_of(variable: str, text: str) -> set[str]:
    """The words in each statement that fills a dict of this name."""
    starts = re.finditer(rf"\b{variable}(?:\[|\.update\(| = )", text)
    return {word for it in starts for word in re.findall(r"\w+", text[it.end() : it.end() + 1000])}


def _arguments(text: str, start: int) -> str:
    """The text from an opening bracket to its closing one."""
    depth, end = 1, start + MAX_CALL_CHARS
    for bracket in _CALL_PART.finditer(text, start, end):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return text[start : bracket.start()]
    return text[start:end]
