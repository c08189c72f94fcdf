"""Which members each model of a project has, and how the models relate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from .django import models as django
from .extensions import ExtensionNames, extension_sources
from .model import Model, Openness, Relation
from .sqlalchemy import models as sqlalchemy
from .static import Class, Module, Modules


@dataclass(frozen=True)
class Members:
    declared: frozenset[str]
    classes: frozenset[str]
    """The names of the classes that they come from."""
    prefixes: tuple[str, ...]
    lookups: frozenset[str]
    openness: Openness
    extended: ExtensionNames | None
    """What metaclasses and libraries may add. None if the source of one was not found."""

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
        unparsed = (it.text for it in modules if it.tree is None)
        self.loose_members.update(name for it in unparsed for name in _possible_accessors(it))
        self.by_name: dict[str, list[Model]] = {}
        self._descendants: dict[Class, list[Model]] = {}
        for model in (model for it in findings for model in it.models):
            self.by_name.setdefault(model.definition.name, []).append(model)
            for ancestor in model.definition.classes[1:]:
                self._descendants.setdefault(ancestor, []).append(model)
        self.members_of = cache(self._members_of)
        models = [it for namesakes in self.by_name.values() for it in namesakes]
        self._extension_names = cache(ExtensionNames)
        library_texts = cache(lambda package: [*modules.library_texts(package)])
        self._sources = {it: extension_sources(it, library_texts) for it in models}
        self.models_with: dict[str, set[str]] = {}
        """For each member, the names of the models that have it, in lower case."""
        for name, model in ((name, it) for it in models for name in it.members):
            self.models_with.setdefault(name, set()).add(model.definition.name.lower())
        self._by_lower_name: dict[str, list[Model]] = {}
        for model in (it for it in models if not it.is_abstract):
            self._by_lower_name.setdefault(model.definition.name.lower(), []).append(model)
        self.users = [it for it in models if it.is_user]

    def model_of(self, definition: Class) -> Model | None:
        """The model of a class, which may be from another version of its file."""
        namesakes = self.by_name.get(definition.name, ())
        found = [it for it in namesakes if it.definition.module.path == definition.module.path]
        return found[0] if len(found) == 1 else None

    def named_like(self, variable: str) -> Sequence[Model]:
        """The models that `order_line` may be named after, such as `OrderLine`."""
        return self._by_lower_name.get(variable.replace("_", ""), ())

    def is_named_after_owner(self, variable: str, member: str) -> bool:
        """Whether it shares a word with a model that has the member, as `old_line` does."""
        words = [it for it in variable.lower().split("_") if len(it) > 2]
        return any(word in it for it in self.models_with.get(member, ()) for word in words)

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
        sources = [self._sources[it] for it in family]
        texts = frozenset(text for it in sources for text in it or ())
        return Members(
            frozenset(name for it in family for name in it.members),
            frozenset(it.name for each in family for it in each.definition.classes),
            ("_", *{name for it in family for name in it.prefixes}),
            frozenset(name for it in family for name in it.lookups),
            max(levels),
            None if None in sources else self._extension_names(texts),
        )


def _possible_accessors(text: str) -> set[str]:
    """What the models of a file that does not parse may give to those that they refer to."""
    classes = [it.lower() for it in re.findall(r"\bclass +(\w+)", text)]
    suffixes = {"", "_set", *re.findall(r"%\(\w+\)s(\w+)", text)}
    return {it + suffix for it in classes for suffix in suffixes}
