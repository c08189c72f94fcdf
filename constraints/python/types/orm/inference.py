"""Tell which model an expression stands for, from the code of its function.

Without stubs, a checker sees no type in `Order.objects.get()` or in a class on `db.Model`.
"""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache

from ....orm.django.state import GET_MODEL
from ....orm.model import Model
from ....orm.static import Class, Frame, Function, Module, Scope, evaluate, is_a, parse, run
from .bindings import (
    bindings_in,
    is_get_or_create,
    is_none,
    is_untyped,
    own_nodes,
    scopes_around,
)
from .guessing import Certainty, guess_model
from .index import Index


class Shape(Enum):
    CLASS = auto()
    INSTANCE = auto()
    ROWS = auto()  # A query, a manager or a list.
    STATEMENT = auto()  # SQLAlchemy's `select(Model)`.
    RESULT = auto()  # What executing that gives.


@dataclass(frozen=True)
class Typed:
    model: Model
    shape: Shape


_REFINING = """
    all filter exclude order_by select_related prefetch_related annotate alias distinct only defer
    using select_for_update reverse iterator filter_by where join outerjoin options limit offset
    group_by having unique with_for_update
"""
_FETCHING = """
    get first last create earliest latest aget afirst alast acreate one one_or_none get_or_404
    first_or_404 one_or_404
"""
_METHODS = {
    Shape.ROWS: dict.fromkeys(_REFINING.split(), Shape.ROWS)
    | dict.fromkeys(_FETCHING.split(), Shape.INSTANCE),
    Shape.STATEMENT: {it: Shape.STATEMENT for it in _REFINING.split() if it != "alias"},
    Shape.RESULT: dict.fromkeys(("scalar", "scalar_one", "scalar_one_or_none"), Shape.INSTANCE)
    | {"scalars": Shape.ROWS, "unique": Shape.RESULT},
}
"""The shape that a method gives, by the shape of its owner."""
_FUNCTIONS = {
    Shape.CLASS: {"query": Shape.ROWS, "select": Shape.STATEMENT},
    Shape.ROWS: dict.fromkeys(("list", "sorted", "reversed"), Shape.ROWS),
    Shape.STATEMENT: dict.fromkeys(("scalars", "exec"), Shape.ROWS)
    | dict.fromkeys(("scalar", "first_or_404", "one_or_404"), Shape.INSTANCE)
    | {"execute": Shape.RESULT},
}
"""The shape that a function or a session's method gives, by that of its only argument."""
_COLLECTIONS = {"list", "List", "set", "Set", "Sequence", "Iterable", "Iterator", "QuerySet"}
MAX_CALL_DEPTH = 2


class Inference:
    """Answers for the expressions at one place in a module."""

    def __init__(self, index: Index, module: Module, line: int, depth: int = 0) -> None:
        self._index, self._models = index, index.models
        self._module, self._depth = module, depth
        self._bindings = cache(bindings_in)
        self._around = [*scopes_around(module.tree, line)] if module.tree else []
        """The module, and the classes and functions that hold the line, outermost first."""
        self._known: dict[str, Typed | None] = {}
        self._line = line
        self.certainty = Certainty.KNOWN
        """That of the least certain answer so far."""

    def type_of(self, node: ast.expr) -> Typed | None:
        match node:
            case ast.Name(name):
                return self._variable(name, node)
            case ast.Attribute(owner, name):
                typed = self.type_of(owner)
                return self._member(typed, name) if typed else self._class(node)
            case ast.Call():
                return self._result(node)
            case ast.IfExp(_, first, second) | ast.BoolOp(ast.Or(), [first, second]):
                found = {self.type_of(it) for it in (first, second) if not is_none(it)}
                return found.pop() if len(found) == 1 else None
            case ast.Await(inner) | ast.NamedExpr(_, inner):
                return self.type_of(inner)
            case ast.Subscript(ast.Call(ast.Attribute(rows)) as call, ast.Constant(0)) if (
                is_get_or_create(call)
            ):
                return self._item(rows)
            case ast.Subscript(rows, index):
                item = self._item(rows)
                return item and (
                    replace(item, shape=Shape.ROWS) if isinstance(index, ast.Slice) else item
                )
        return None

    def _item(self, rows: ast.expr) -> Typed | None:
        typed = self.type_of(rows)
        return Typed(typed.model, Shape.INSTANCE) if typed and typed.shape is Shape.ROWS else None

    def _member(self, owner: Typed, name: str) -> Typed | None:
        if owner.shape is Shape.CLASS and name in owner.model.managers:
            return Typed(owner.model, Shape.ROWS)
        relation = owner.shape is Shape.INSTANCE and self._models.relation(owner.model, name)
        if not relation:
            getter = owner.model.definition.inherited(name)
            return (
                self._returned(getter, ("property", "cached_property"), is_bare=False)
                if owner.shape is Shape.INSTANCE
                else None
            )
        return Typed(relation.target, Shape.ROWS if relation.is_many else Shape.INSTANCE)

    def _result(self, call: ast.Call) -> Typed | None:
        callee, name = call.func, last_name(call.func)
        owner = self.type_of(callee.value) if isinstance(callee, ast.Attribute) else None
        if name == "get_user_model":
            return self._user()
        match call.args:
            case [ast.Constant(label), ast.Constant(str(model))] if name in GET_MODEL:
                return self._looked_up(label, model)
        if owner and owner.shape in (Shape.CLASS, Shape.INSTANCE):
            return self._returned(
                owner.model.definition.inherited(name), ("classmethod", "staticmethod")
            )
        if owner:
            shape = _METHODS.get(owner.shape, {}).get(name)
            return shape and Typed(owner.model, shape)
        if (made := self.type_of(callee)) and made.shape is Shape.CLASS:
            return Typed(made.model, Shape.INSTANCE)
        module, *inner = map(self._bindings, self._around)
        is_here = isinstance(callee, ast.Name) and not any(name in it for it in inner)
        if is_here and [type(it) for it in module.get(name, ())] == [ast.Constant]:
            return self._returned(self._module.frame.scope.own(name), ())
        if not (first := self.type_of(call.args[0]) if call.args else None):
            return None
        is_session = isinstance(callee, ast.Attribute) and last_name(callee.value).lower().endswith(
            ("session", "db")
        )
        is_fetch = name == "get_object_or_404" or (is_session and name in ("get", "get_or_404"))
        if is_fetch and first.shape in (Shape.CLASS, Shape.ROWS):
            return Typed(first.model, Shape.INSTANCE)
        shape = _FUNCTIONS.get(first.shape, {}).get(name) if len(call.args) == 1 else None
        return shape and Typed(first.model, shape)

    def _returned(
        self, function: object, decorators: tuple[str, ...], *, is_bare: bool = True
    ) -> Typed | None:
        """What a function gives, if it has one of these decorators, or none and `is_bare`."""
        if not isinstance(function, Function) or self._depth >= MAX_CALL_DEPTH:
            return None
        node = function.node
        names = [*map(last_name, node.decorator_list)]
        if not (all(it in decorators for it in names) and (names or is_bare)):
            return None
        inner = Inference(self._index, function.module, node.lineno, self._depth + 1)
        if node.returns:
            return inner._annotated(node.returns)
        values = (it.value for it in own_nodes(node) if isinstance(it, ast.Return) and it.value)
        found = {inner.type_of(it) for it in values if not is_none(it)}
        return found.pop() if len(found) == 1 else None

    def _variable(self, name: str, node: ast.Name) -> Typed | None:
        """The type that all of a name's bindings agree on, in the innermost scope that has any."""
        if name in self._known:
            return self._known[name]
        self._known[name] = None
        # The names of a class's body are not seen from its functions.
        scopes = [
            it for it in self._around if it is self._around[-1] or not isinstance(it, ast.ClassDef)
        ]
        scope = next((it for it in reversed(scopes) if name in self._bindings(it)), scopes[0])
        bindings = self._bindings(scope).get(name)
        if scope is scopes[0] and name in self._models.by_name:
            self._known[name] = self._class(node)
        elif bindings:
            (first, *others), unassuming = bindings, dict(self._known)
            self._known[name] = assumed = self._bound(first, scope, node)  # For `it = it.all()`.
            found = {assumed, *(self._bound(it, scope, node) for it in others)}
            if assumed and len(found) > 1:
                self._known = unassuming
            if None in found and not self._depth and all(map(is_untyped, bindings)):
                self._known[name] = self._guess(name, bindings, found - {None})
        return self._known[name]

    def _guess(
        self, variable: str, bindings: Sequence[ast.AST], known: set[Typed | None]
    ) -> Typed | None:
        """The model that a variable is named after, unless a `known` value of it is another's."""
        scope, line = self._around[-1], self._line
        above, end = range(getattr(scope, "lineno", 1), line), getattr(scope, "end_lineno", line)
        guess = guess_model(variable, bindings, self._module, above, end, self._index)
        typed = guess and Typed(guess[0], Shape.INSTANCE)
        if not guess or known - {typed}:
            return None
        self.certainty = min(self.certainty, Certainty.USED if known else guess[1])
        return typed

    def _bound(self, binding: ast.AST, scope: ast.AST, name: ast.Name) -> Typed | None:
        match binding:
            case ast.arg("self" | "cls" as receiver, None) if scope in self._around:
                return self._receiver(self._around[self._around.index(scope) - 1], receiver)
            case ast.arg(_, ast.expr() as annotation) | ast.AnnAssign(_, annotation):
                return self._annotated(annotation)
            case ast.For(_, rows):
                return self._item(rows)
            case ast.Import() | ast.ImportFrom() if name.id in self._models.by_name:
                frame = run([binding], Frame(Scope()), self._module)
                return self._class(name, frame.scope)
            case ast.expr():
                return self.type_of(binding)
        return None

    def _receiver(self, owner: ast.AST, name: str) -> Typed | None:
        found = (it for it in self._module.frame.classes if it.node is owner)
        model = next(map(self._models.model_of, found), None)
        return model and Typed(model, Shape.INSTANCE if name == "self" else Shape.CLASS)

    def _annotated(self, annotation: ast.expr) -> Typed | None:
        match annotation:
            case ast.Constant(str(text)):
                match parse(text):
                    case ast.Module([ast.Expr(inner)]):
                        return self._annotated(inner)
            case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)):
                return self._annotated(inner)
            case ast.Subscript(origin, ast.Tuple([inner, *_])) if last_name(origin) == "Annotated":
                return self._annotated(inner)
            case ast.Subscript(origin, inner):
                typed, kind = self._annotated(inner), last_name(origin)
                if typed and kind in _COLLECTIONS and typed.shape is Shape.INSTANCE:
                    return Typed(typed.model, Shape.ROWS)
                return typed if kind == "Optional" else None
        typed = self._class(annotation)
        return typed and Typed(typed.model, Shape.INSTANCE)

    def _user(self) -> Typed | None:
        users = self._models.users
        return Typed(users[0], Shape.CLASS) if len(users) == 1 else None

    def _looked_up(self, app_label: object, name: str) -> Typed | None:
        """The class that `get_model` gives. In a migration it is one of the past."""
        namesakes = self._models.by_name.get(name, ())
        found = [it for it in namesakes if it.app_label == app_label] or namesakes
        is_past = "migrations" in self._module.path.parts
        return Typed(found[0], Shape.CLASS) if len(found) == 1 and not is_past else None

    def _class(self, node: ast.expr, scope: Scope | None = None) -> Typed | None:
        """The model that a dotted name stands for. Only a model's name is worth following."""
        if last_name(node) not in self._models.by_name:
            return None
        value = evaluate(node, scope or self._module.frame.scope)
        if is_a(value, "get_user_model"):
            return self._user()
        if is_a(value, *GET_MODEL):
            return self._looked_up(value.get(0, "app_label"), last_name(node))
        model = self._models.model_of(value) if isinstance(value, Class) else None
        return model and Typed(model, Shape.CLASS)


def last_name(node: ast.expr) -> str:
    return (
        node.id
        if isinstance(node, ast.Name)
        else node.attr
        if isinstance(node, ast.Attribute)
        else ""
    )
