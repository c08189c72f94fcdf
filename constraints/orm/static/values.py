"""The values that partial evaluation gives, besides Python's own literals, lists and dicts."""

import ast
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from .scope import UNKNOWN, Lazy, Scope

Value = Any

_FRAMEWORKS = ("sqlalchemy", "sqlmodel", "flask_sqlalchemy", "alembic", "pydantic", "django")
_KNOWN_PACKAGES = {*_FRAMEWORKS, *sys.stdlib_module_names, "typing_extensions"}


@dataclass(frozen=True)
class External:
    """A dotted name whose source is not read: a framework's, or one that cannot be found."""

    path: str

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def package(self) -> str:
        return self.path.partition(".")[0]

    @property
    def is_known(self) -> bool:
        """Is it of the standard library or a framework? Django's own apps are read as source."""
        return self.package in _KNOWN_PACKAGES and not self.path.startswith("django.contrib")


@dataclass(frozen=True, eq=False)
class Member:
    """An attribute of an object, such as `db.Column`."""

    owner: Value
    name: str


@dataclass(frozen=True, eq=False)
class Generic:
    """A subscripted type, such as `Mapped[int]`."""

    origin: Value
    arguments: Sequence[Value]


@dataclass(frozen=True, eq=False)
class Call:
    callee: Value
    arguments: Sequence[Value] = ()
    """`UNKNOWN` stands for all the items of an unknown `*arguments`."""
    keywords: Mapping[str, Value] = field(default_factory=dict)
    """The key `**` stands for further keywords that are unknown."""

    def get(self, position: int | None, keyword: str, default: Value = None) -> Value:
        """An argument, whether it is given by position or by keyword."""
        is_placed = position is not None and position < len(self.arguments)
        return self.arguments[position or 0] if is_placed else self.keywords.get(keyword, default)


@dataclass(eq=False)
class Frame:
    """What running a module, a class's body or a function leaves behind."""

    scope: Scope
    annotations: dict[str, Lazy] = field(default_factory=dict)
    classes: list["Class"] = field(default_factory=list)
    """Those that it defines."""
    results: list[Lazy] = field(default_factory=list)
    effects: list[tuple[Lazy, bool]] = field(default_factory=list)
    """Each call that a statement makes, and whether that statement is sure to run."""

    def calls(self, depth: int = 8) -> Iterator[tuple[Call, bool]]:
        """The effects in order, with those of the project's own functions in their place."""
        for effect, is_sure in self.effects:
            if not isinstance(call := effect(), Call):
                continue
            if depth and isinstance(call.callee, Function) and call.callee.module.is_own:
                inner = call.callee.enter(call).calls(depth - 1)
                yield from ((it, is_sure and is_sure_there) for it, is_sure_there in inner)
            else:
                yield call, is_sure


@dataclass(eq=False)
class Module:
    path: Path
    """Its file. A package without `__init__.py` has the path that this file would have."""
    text: str
    tree: ast.Module | None
    """None if the text does not parse."""
    is_own: bool
    """Whether it is of the project, and not of an installed library."""
    load: Callable[["Module", str, int], Value]
    """Gives the module that an import names, by its dotted name and its leading dots."""
    spend: Callable[[], bool]
    """Counts one call or turn of a loop. False once there have been too many."""
    frame: Frame = field(default_factory=lambda: Frame(Scope()))


@dataclass(frozen=True, eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef
    module: Module
    decorators: Lazy
    returns: Lazy
    """Its annotation."""
    enter: Callable[[Call], Frame]

    @property
    def name(self) -> str:
        return self.node.name


@dataclass(eq=False)
class Class:
    node: ast.ClassDef
    module: Module
    header: Lazy
    """The bases and keywords, as a `Call`."""
    decorators: Lazy
    body: Lazy

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def frame(self) -> Frame:
        return frame if isinstance(frame := self.body(), Frame) else Frame(Scope())

    @property
    def keywords(self) -> Mapping[str, Value]:
        return header.keywords if isinstance(header := self.header(), Call) else {}

    @property
    def bases(self) -> list[Value]:
        bases = header.arguments if isinstance(header := self.header(), Call) else [UNKNOWN]
        return [it.origin if isinstance(it, Generic) else it for it in bases]

    @cached_property
    def mro(self) -> list[Value]:
        """The class and its ancestors, each before its own bases."""
        self.__dict__["mro"] = [self, UNKNOWN]  # For a class that derives from itself.
        order = [self, *(it for base in self.bases for it in ancestry(base))]
        return [*{id(it): it for it in reversed(order)}.values()][::-1]

    @property
    def classes(self) -> list["Class"]:
        """Those of the `mro` whose source was read."""
        return [it for it in self.mro if isinstance(it, Class)]

    def own(self, name: str, default: Value = None) -> Value:
        return self.frame.scope.own(name, default)

    def inherited(self, name: str, default: Value = None) -> Value:
        owner = next((it for it in self.classes if name in it.frame.scope.names), None)
        return owner.own(name) if owner else default


def ancestry(value: Value) -> list[Value]:
    """A class and its ancestors. SQLAlchemy's `declarative_base(cls=...)` has some too."""
    if isinstance(value, Class):
        return value.mro
    if isinstance(value, Call) and "cls" in value.keywords:
        return [value, *(it for base in items_of(value.keywords["cls"]) for it in ancestry(base))]
    if isinstance(value, Member) and value.name == "Model" and isinstance(value.owner, Call):
        custom = value.owner.keywords.get("model_class")
        return [value, *(ancestry(custom) if custom else ())]
    return [value]


def kinds(value: Value) -> set[str]:
    """The bare names of a class and its ancestors, such as `Column` for `db.Column`."""
    named = (Class, External, Function, Member)
    return {it.name for it in ancestry(value) if isinstance(it, named)}


def is_a(value: Value, *names: str) -> bool:
    """Whether it is a call of something with one of these names, or of a subclass of that."""
    return isinstance(value, Call) and not kinds(value.callee).isdisjoint(names)


def items_of(value: Value) -> list[Value]:
    """The items of a list, none for None, and else the value alone."""
    return value if isinstance(value, list) else [] if value is None else [value]


def text_of(value: Value) -> str | None:
    return value if isinstance(value, str) else None


def is_opaque(value: Value) -> bool:
    """Whether it could be anything, since it comes from code that was not followed."""
    match value:
        case Call(Function()):
            return True
        case Call(inner) | Member(inner):
            return is_opaque(inner)
        case External():
            return not value.is_known
    return value is UNKNOWN
