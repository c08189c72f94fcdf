"""What the readers find: tables with their columns, and model classes with their members."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from .static import Class, External, Value, is_opaque, iterate

_MEMBERLESS = {"object", "Generic", "ABC", "Protocol"}
_TESTS = re.compile(r"(?:^|/)(?:tests?/|test_[^/]*$|[^/]*_test\.py$|tests\.py$|conftest\.py$)")
_SETS_MEMBERS = re.compile(r"\bsetattr\(\s*(?:self|cls)\b|\.__dict__\b|\bvars\(self\)")


@dataclass(eq=False)
class TableDefinition:
    name: str
    columns: dict[str, str] = field(default_factory=dict)
    """Each one's SQL type, or an empty string."""
    schema: str | None = None
    is_open: bool = False
    """It may have further columns."""
    files: list[Path] = field(default_factory=list)
    """Those that its names come from, the one that declares it first."""


class Openness(IntEnum):
    """Which names a model may have besides the members that were found."""

    CLOSED = 0
    SPELLED = 1
    """Any that the project spells out somewhere, since code copies names onto it."""
    GENERATED = 2
    """Those too that the source of a metaclass or of an extension spells or builds."""
    OPEN = 3


@dataclass(frozen=True)
class Relation:
    target: "Model"
    is_many: bool


@dataclass(eq=False)
class Model:
    definition: Class
    is_abstract: bool
    members: set[str]
    openness: Openness
    app_label: str = ""
    """In Django, that of its app."""
    is_user: bool = False
    """Django's `get_user_model` gives it."""
    prefixes: set[str] = field(default_factory=set)
    """Any name that starts with one of these may be a member."""
    relations: dict[str, Relation] = field(default_factory=dict)
    managers: set[str] = field(default_factory=set)
    """The class's attributes that start a query for its rows."""
    has_own_manager: bool = False
    lookups: set[str] = field(default_factory=set)
    """The keywords that a query or the constructor takes, though they are no members."""
    options: set[str] = field(default_factory=set)
    """Attributes such as `__versioned__`, which ask a library to extend the model."""


@dataclass
class Findings:
    """All that one framework's reader found in a project."""

    models: list[Model] = field(default_factory=list)
    tables: list[TableDefinition] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """Why there may be further tables, each as a clause for the user."""
    loose_members: set[str] = field(default_factory=set)
    """The reverse accessors whose model is unknown."""


def is_test_file(path: Path, root: Path) -> bool:
    return path.is_relative_to(root) and bool(_TESTS.search(path.relative_to(root).as_posix()))


def plain_model(definition: Class, roots: Iterable[Value], *, is_abstract: bool) -> Model:
    """A model with the members that Python gives it. `roots` are its framework's base classes."""
    members = {name for it in definition.classes for name in _own_members(it)}
    return Model(definition, is_abstract, members, _openness(definition, [*roots]))


def has_unread_base(definition: Class, roots: list[Value]) -> bool:
    """Whether an ancestor's source is missing, or its metaclass may add anything."""
    return _lacks_source(definition, roots) or bool(metaclasses_of(definition))


def metaclasses_of(definition: Class) -> list[Value]:
    """Those of a class and its ancestors, but for the framework's own."""
    named = (it.keywords.get("metaclass") for it in definition.classes)
    return [it for it in named if isinstance(it, Class) or is_opaque(it)]


def _lacks_source(definition: Class, roots: list[Value]) -> bool:
    unread = (it for it in definition.mro if not isinstance(it, Class) and it not in roots)
    is_known = all(isinstance(it, External) and it.name in _MEMBERLESS for it in unread)
    return not is_known or any(map(is_opaque, metaclasses_of(definition)))


def source_of(definition: Class) -> str:
    node = definition.node
    return "\n".join(definition.module.text.split("\n")[node.lineno - 1 : node.end_lineno])


def _own_members(definition: Class) -> set[str]:
    """The names of a class's body, and those that its methods set on `self` or `cls`."""
    names = {*definition.frame.scope.names, *definition.frame.annotations}
    for node in ast.walk(definition.node):
        match node:
            case ast.Attribute(ast.Name("self" | "cls"), name, ast.Store()):
                names.add(name)
    return names


def _openness(definition: Class, roots: list[Value]) -> Openness:
    classes = definition.classes
    hooks = (definition.inherited(it) for it in ("__getattr__", "__getattribute__"))
    if _lacks_source(definition, roots) or any(hooks):
        return Openness.OPEN
    if metaclasses_of(definition):
        return Openness.GENERATED
    is_decorated = any(iterate(it.decorators()) for it in classes)
    is_set = any(_SETS_MEMBERS.search(source_of(it)) for it in classes)
    is_set |= any(re.search(rf"\bsetattr\(\s*{it.name}\b", it.module.text) for it in classes)
    return Openness.SPELLED if is_decorated or is_set else Openness.CLOSED
