"""What one declarative class says: whether it is mapped, its table's name and its attributes."""

import re
from dataclasses import dataclass
from functools import cached_property

from ..static import (
    Call,
    Class,
    External,
    Function,
    Member,
    Value,
    is_a,
    is_opaque,
    iterate,
    kinds,
    returned,
)
from .tables import is_column

_BASE_CLASSES = {"DeclarativeBase", "DeclarativeBaseNoMeta"}
_BASE_FACTORIES = ("declarative_base", "generate_base")
_MIXINS = {"MappedAsDataclass", "AsyncAttrs", "BaseModel"}
_DECORATORS = {"as_declarative", "as_declarative_base", "mapped", "mapped_as_dataclass"}
_DECLARED = {"declared_attr", "directive", "cascading"}


@dataclass(frozen=True)
class Attribute:
    value: Value
    annotation: Value


@dataclass(eq=False)
class Declaration:
    definition: Class

    @cached_property
    def roots(self) -> list[Value]:
        """Its ancestors that are the framework's own."""
        return [it for it in self.definition.mro if _is_root(it) or _is_external(it, _MIXINS)]

    @cached_property
    def is_declarative(self) -> bool:
        """Does it derive from a declarative base, or look as if a base that is not read is one?"""
        definition = self.definition
        if any(map(_is_root, self.roots)) or any(map(_is_registered, definition.classes)):
            return True
        values = map(definition.own, definition.frame.scope.names)
        has_table = bool(definition.own("__tablename__")) and any(map(is_column, values))
        return has_table and not all(isinstance(it, Class) for it in definition.mro)

    @property
    def is_sqlmodel(self) -> bool:
        return any(_is_external(it, {"SQLModel"}) for it in self.roots)

    @property
    def is_flask(self) -> bool:
        return any(isinstance(it, Member) for it in self.roots)

    @cached_property
    def is_mapped(self) -> bool:
        definition = self.definition
        if self.is_sqlmodel:
            return bool(definition.keywords.get("table"))
        is_base = any(_is_external(it, _BASE_CLASSES) for it in definition.bases)
        is_base |= any("as_declarative" in it for it in _decorator_names(definition))
        return self.is_declarative and not (is_base or definition.own("__abstract__"))

    @cached_property
    def parent(self) -> "Declaration | None":
        """The nearest mapped ancestor."""
        ancestors = map(Declaration, self.definition.classes[1:])
        return next((it for it in ancestors if it.is_mapped), None)

    @cached_property
    def classes(self) -> list[Class]:
        """The class, and those of its mixins that its parent has not mapped already."""
        mapped = self.parent.definition.classes if self.parent else ()
        return [it for it in self.definition.classes if it not in mapped]

    @cached_property
    def attributes(self) -> dict[str, Attribute]:
        """Those of `classes`, the mixins' last."""
        found: dict[str, Attribute] = {}
        for it in self.classes[:: -1 if self.is_sqlmodel else 1]:
            annotations = it.frame.annotations
            for name in _in_source_order(it):
                annotation = annotations[name]() if name in annotations else None
                attribute = Attribute(self._computed(it.own(name)), annotation)
                found[name] = attribute if self.is_sqlmodel else found.get(name, attribute)
        return found

    def directive(self, name: str) -> Value:
        """A value such as `__tablename__`. A mapped parent passes on only a computed one."""
        if name in self.attributes:
            return self.attributes[name].value
        inherited = self.definition.inherited(name)
        return self._computed(inherited) if isinstance(inherited, Function) else None

    @property
    def table_name(self) -> Value:
        """None if it has no table of its own, and so shares its parent's."""
        name = self.directive("__tablename__")
        if name is not None or "__tablename__" in self.attributes:
            return name
        if self.is_sqlmodel:
            return self.definition.name.lower()
        columns = (it.value for it in self.attributes.values() if is_column(it.value))
        if self.is_flask and (
            not self.parent or any("primary_key" in it.keywords for it in columns)
        ):
            words = r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])"
            return re.sub(words, "_", self.definition.name).lower().lstrip("_")
        return None

    def _computed(self, value: Value) -> Value:
        """What a `declared_attr` gives for this class. Any other value stays as it is."""
        is_declared = isinstance(value, Function) and any(
            kinds(it) & _DECLARED for it in iterate(value.decorators())
        )
        return returned(value.enter(Call(value, [self.definition]))) if is_declared else value


def _is_root(base: Value) -> bool:
    if isinstance(base, Member) and base.name == "Model":
        return is_a(base.owner, "SQLAlchemy") and not is_opaque(base.owner)
    return is_a(base, *_BASE_FACTORIES) or _is_external(base, {*_BASE_CLASSES, "SQLModel"})


def _is_external(value: Value, names: set[str]) -> bool:
    return isinstance(value, External) and value.is_known and value.name in names


def _decorator_names(definition: Class) -> set[str]:
    decorators = iterate(definition.decorators())
    return {name for it in decorators for name in kinds(it.callee if isinstance(it, Call) else it)}


def _is_registered(definition: Class) -> bool:
    return not _DECORATORS.isdisjoint(_decorator_names(definition))


def _in_source_order(definition: Class) -> list[str]:
    return [*dict.fromkeys([*definition.frame.annotations, *definition.frame.scope.names])]
