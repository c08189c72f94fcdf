"""Weigh whether a model has a member, by the saved project and by the text in the editor."""

import re
from enum import IntEnum, auto
from functools import cached_property
from pathlib import Path

from ....language import Site
from ....orm.additions import ANY_OWNER, RESULT_ROW, Additions, Names, additions_in
from ....orm.members import Members
from ....orm.model import Model, Openness
from .guessing import Certainty
from .index import Index, is_marked
from .uses import Use

_OPTIONS = {"defaults", "create_defaults", "through_defaults"}
_OPTIONS |= {"synchronize_session", "update_args", "ident", "values"}
"""The keywords of queries that are no fields."""
_CHANGES_MODELS = re.compile(r"^\s*class |(?:Field|Key|[Cc]olumn|[Rr]elationship)\(|\bMapped\[")
_DEFINES = re.compile(r"(?m)\bdef (\w+)|\bself\.(\w+) *[:=]|^(?: {1,4}|\t)(\w+) *[:=]")


class Standing(IntEnum):
    PLAUSIBLE = auto()
    DOUBTFUL = auto()
    WRONG = auto()


_WORST = {
    Certainty.NAMESAKE: Standing.PLAUSIBLE,
    Certainty.NAMED: Standing.DOUBTFUL,
    Certainty.USED: Standing.WRONG,
    Certainty.KNOWN: Standing.WRONG,
}
"""The worst standing of a name, by how sure it is that its owner is the model."""


class Evidence:
    """For one site. `text` is always what has been written at its cursor."""

    def __init__(self, index: Index, site: Site, path: Path) -> None:
        self.index, self._site, self._path = index, site, path
        self._other_lines = site.before.rpartition("\n")[0], site.after
        others = {at: it for at, it in site.workspace.buffers.items() if at.suffix == ".py"}
        self._open_files = others | {path: site.before + site.stub + site.after}

    @property
    def is_outdated(self) -> bool:
        """Whether an unsaved edit declares a class or a field. The index is of saved files."""
        return any(map(_CHANGES_MODELS.search, self._unsaved_lines))

    def admits(self, model: Model, text: str, name: str, is_growing: bool) -> bool:
        """Whether the name may be a member, or if it `is_growing` the start of one."""
        members = self.index.models.members_of(model)
        if members.openness >= Openness.GENERATED or members.has(name, is_growing=is_growing):
            return True
        is_spelled = self.index.spelled.has(name, is_growing=is_growing)
        is_copied = members.openness is Openness.SPELLED and is_spelled
        return is_copied or self._is_added(name, text, is_growing=is_growing)

    def standing(self, use: Use, text: str, *, is_growing: bool) -> Standing:
        name = use.name.partition("__")[0] if use.is_keyword else use.name
        members = self.index.models.members_of(use.model)
        is_own = members.openness is Openness.OPEN or members.has(name, is_growing=is_growing)
        if is_own or not name or (use.is_keyword and self._is_query_name(use, name, text)):
            return Standing.PLAUSIBLE
        standing = self._by_project(use, name, text, is_growing=is_growing)
        if members.openness is Openness.GENERATED:
            extended = members.extended
            if extended and extended.spells(name) and not self._is_some_models(name, text):
                return Standing.PLAUSIBLE
            if is_growing or not extended or extended.may_give(name, members.declared):
                standing = min(standing, Standing.DOUBTFUL)
        return standing if _extends_member(name, members) else min(standing, _WORST[use.certainty])

    def _by_project(self, use: Use, name: str, text: str, *, is_growing: bool) -> Standing:
        """The standing of a name that the model does not declare, by how the project uses it."""
        # That the project has a name says little, if another model accounts for it.
        is_borrowed = not is_growing and self._is_some_models(name, text)
        is_read = self._is_read_elsewhere(use) and not (
            is_borrowed and use.owner in ("self", "cls")
        )
        if is_read or self._is_given_to(use, name, text):
            return Standing.PLAUSIBLE
        if is_borrowed:
            return Standing.WRONG if self._is_others(use, name, text) else Standing.DOUBTFUL
        if self._is_added(name, text, is_growing=is_growing):
            return Standing.PLAUSIBLE
        if not self._is_spelled(name, is_growing=is_growing):
            return Standing.WRONG
        if self.index.models.members_of(use.model).openness is not Openness.CLOSED:
            return Standing.PLAUSIBLE
        return Standing.DOUBTFUL if use.is_guess else Standing.WRONG

    def _is_added(self, name: str, text: str, *, is_growing: bool) -> bool:
        sets = [self._unsaved_members, *(it.names for it in self._additions(text))]
        return any(it.has(name, is_growing=is_growing) for it in sets)

    def _is_spelled(self, name: str, *, is_growing: bool) -> bool:
        """Whether the project or a model's base class has the word outside the cursor's line."""
        if is_growing:
            return self.index.spelled.has(name, is_growing=True)
        return self.index.is_spelled_outside(self._path, name) or any(
            re.search(rf"\b{name}\b", it) for it in self._other_lines
        )

    def _is_some_models(self, name: str, text: str) -> bool:
        models = self.index.models
        return name in models.models_with or not models.by_name.keys().isdisjoint(
            self._owners_of(name, text)
        )

    def _is_others(self, use: Use, name: str, text: str) -> bool:
        """Whether no assignment of the name can count: it is to a row, or to another model."""
        owners = self._owners_of(name, text)
        if use.is_keyword or use.owner == use.model.definition.name:
            return "cls" not in owners
        models = self.index.models
        owners -= {*models.by_name, *[RESULT_ROW] * (not use.is_guess)}
        return all(models.is_named_after_owner(it, name) for it in owners)

    def _owners_of(self, name: str, text: str) -> set[str]:
        return {owner for it in self._additions(text) for owner in it.owners_of(name)}

    def _is_query_name(self, use: Use, name: str, text: str) -> bool:
        """Whether a keyword is a reverse lookup, an aggregate, an option or a parameter."""
        definition = use.model.definition
        is_parameter = use.owner == definition.name and definition.inherited("__init__")
        return (
            name in _OPTIONS | self.index.models.members_of(use.model).lookups
            or any(it.names.has(f"{name}__", is_growing=True) for it in self._additions(text))
            or bool(is_parameter and self.index.spelled.has(name, is_growing=False))
        )

    def _is_given_to(self, use: Use, name: str, text: str) -> bool:
        """Whether code adds the name to any row, this variable, the class or a namesake of it."""
        owners, models = self._owners_of(name, text), self.index.models
        model, variables = use.model.definition.name.lower(), owners - models.by_name.keys()
        return (
            not owners.isdisjoint((ANY_OWNER, use.owner, *models.members_of(use.model).classes))
            or any(it.replace("_", "").lower().endswith(model) for it in variables)
            or self._unsaved_members.has(name, is_growing=False)
        )

    def _is_read_elsewhere(self, use: Use) -> bool:
        """What other lines read from the same owner is probably there."""
        if use.is_keyword or not use.owner:
            return False
        if use.is_guess and use.name in self.index.reads_outside(self._path, use.owner):
            return True
        return any(re.search(rf"\b{use.owner}\.{use.name}\b", it) for it in self._other_lines)

    def _additions(self, text: str) -> list[Additions]:
        line = self._site.before.rpartition("\n")[2]
        return [self.index.added, self._open_additions, Additions(additions_in(line + text))]

    @cached_property
    def _open_additions(self) -> Additions:
        return Additions(it for text in self._open_files.values() for it in additions_in(text))

    @cached_property
    def _unsaved_lines(self) -> list[str]:
        """Those of the open files that models may depend on."""
        saved = {it.path: it.text for it in self.index.models.modules}
        return [
            line
            for path, text in self._open_files.items()
            if saved.get(path) != text and (path in saved or is_marked(path, text))
            for line in {*text.split("\n")} - {*saved.get(path, "").split("\n")}
        ]

    @cached_property
    def _unsaved_members(self) -> Names:
        found = _DEFINES.findall("\n".join(self._unsaved_lines))
        return Names(name for groups in found for name in groups if name)


def _extends_member(name: str, members: Members) -> bool:
    """Whether it is a member's name with words added, which shows that this model was meant."""
    return any(name.startswith(f"{it}_") for it in members.declared)
