"""Tell which model an expression stands for, from the code of its function.

Without stubs, a checker sees no type in `Order.objects.get()` or in a class on `db.Model`.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from ....orm.members import ProjectModels
from ....orm.model import Model
from ....orm.static import Class, Frame, Module, Scope, evaluate, is_a, parse, run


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
    | {"scalar": Shape.INSTANCE, "execute": Shape.RESULT},
}
"""The shape that a function or a session's method gives, by that of its only argument."""
_COLLECTIONS = {"list", "List", "set", "Set", "Sequence", "Iterable", "Iterator", "QuerySet"}
_NO_MODEL = ast.Constant(0)


class Inference:
    """Answers for the expressions at one place in a module."""

    def __init__(self, models: ProjectModels, module: Module, line: int) -> None:
        self._models, self._module = models, module
        self._around = [*_definitions_around(module.tree, line)] if module.tree else []
        """The module, and the classes and functions that hold the line, outermost first."""
        self._known: dict[str, Typed | None] = {}

    def type_of(self, node: ast.expr) -> Typed | None:
        match node:
            case ast.Name(name):
                return self._variable(name, node)
            case ast.Attribute(owner, name):
                typed = self.type_of(owner)
                return self._member(typed, name) if typed else self._class(node)
            case ast.Call():
                return self._result(node)
            case ast.Await(inner) | ast.NamedExpr(_, inner):
                return self.type_of(inner)
            case ast.Subscript(ast.Call(ast.Attribute(rows, method)), ast.Constant(0)) if (
                method.endswith("_or_create")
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
            return None
        return Typed(relation.target, Shape.ROWS if relation.is_many else Shape.INSTANCE)

    def _result(self, call: ast.Call) -> Typed | None:
        callee, name = call.func, _last_name(call.func)
        owner = self.type_of(callee.value) if isinstance(callee, ast.Attribute) else None
        if owner:
            shape = _METHODS.get(owner.shape, {}).get(name)
            return shape and Typed(owner.model, shape)
        if (made := self.type_of(callee)) and made.shape is Shape.CLASS:
            return Typed(made.model, Shape.INSTANCE)
        if not (first := self.type_of(call.args[0]) if call.args else None):
            return None
        is_session = isinstance(callee, ast.Attribute) and _last_name(
            callee.value
        ).lower().endswith(("session", "db"))
        is_fetch = name == "get_object_or_404" or (is_session and name in ("get", "get_or_404"))
        if is_fetch and first.shape in (Shape.CLASS, Shape.ROWS):
            return Typed(first.model, Shape.INSTANCE)
        shape = _FUNCTIONS.get(first.shape, {}).get(name) if len(call.args) == 1 else None
        return shape and Typed(first.model, shape)

    def _variable(self, name: str, node: ast.Name) -> Typed | None:
        """The type that all of a name's bindings agree on, in the innermost scope that has any."""
        if name in self._known:
            return self._known[name]
        self._known[name] = None
        # The names of a class's body are not seen from its functions.
        scopes = [
            it for it in self._around if it is self._around[-1] or not isinstance(it, ast.ClassDef)
        ]
        scope = next((it for it in reversed(scopes) if _bindings(name, it)), scopes[0])
        bindings = _bindings(name, scope)
        if scope is scopes[0] and name in self._models.by_name:
            self._known[name] = self._class(node)
        elif bindings and not _is_tested(name, scope):
            first, *others = bindings
            self._known[name] = assumed = self._bound(
                first, scope, node
            )  # For `rows = rows.all()`.
            if assumed and any(self._bound(it, scope, node) != assumed for it in others):
                self._known = {name: None}
        return self._known[name]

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
            case ast.Subscript(origin, ast.Tuple([inner, *_])) if _last_name(origin) == "Annotated":
                return self._annotated(inner)
            case ast.Subscript(origin, inner):
                typed, kind = self._annotated(inner), _last_name(origin)
                if typed and kind in _COLLECTIONS and typed.shape is Shape.INSTANCE:
                    return Typed(typed.model, Shape.ROWS)
                return typed if kind == "Optional" else None
        typed = self._class(annotation)
        return typed and Typed(typed.model, Shape.INSTANCE)

    def _class(self, node: ast.expr, scope: Scope | None = None) -> Typed | None:
        """The model that a dotted name stands for. Only a model's name is worth following."""
        namesakes = self._models.by_name.get(_last_name(node), ())
        if not namesakes:
            return None
        value = evaluate(node, scope or self._module.frame.scope)
        if (
            is_a(value, "get_model")
            and len(namesakes) == 1
            and "migrations" not in self._module.path.parts
        ):
            return Typed(namesakes[0], Shape.CLASS)
        model = self._models.model_of(value) if isinstance(value, Class) else None
        return model and Typed(model, Shape.CLASS)


def _last_name(node: ast.expr) -> str:
    return (
        node.id
        if isinstance(node, ast.Name)
        else node.attr
        if isinstance(node, ast.Attribute)
        else ""
    )


def _definitions_around(node: ast.AST, line: int) -> Iterator[ast.AST]:
    if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        yield node
    for child in ast.iter_child_nodes(node):
        if getattr(child, "lineno", line) <= line <= getattr(child, "end_lineno", line):
            yield from _definitions_around(child, line)


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """A scope's nodes in source order, with its lambdas but not the bodies of its definitions."""
    pending = [*ast.iter_child_nodes(scope)][::-1]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            pending += [*ast.iter_child_nodes(node)][::-1]


def _bindings(name: str, scope: ast.AST) -> Sequence[ast.AST]:
    """What binds a name: a parameter, a value, a loop, an annotated assignment or an import."""
    found: list[ast.AST] = []
    explained: set[ast.AST] = set()
    for node in _own_nodes(scope):
        match node:
            case ast.Assign([ast.Name() as target], value) | ast.NamedExpr(target, value):
                is_none = isinstance(value, ast.Constant) and value.value is None
                found += [value] if target.id == name and not is_none else []
                explained.add(target)
            case ast.Assign(
                [ast.Tuple([ast.Name() as target, _])], ast.Call(ast.Attribute(_, method)) as call
            ) if method.endswith("_or_create"):
                found += [ast.Subscript(call, ast.Constant(0))] if target.id == name else []
                explained.add(target)
            case ast.AnnAssign(ast.Name() as target):
                found += [node] if target.id == name else []
                explained.add(target)
            case (
                ast.For(ast.Name() as target, rows)
                | ast.AsyncFor(ast.Name() as target, rows)
                | ast.comprehension(ast.Name() as target, rows)
            ):
                found += [ast.For(target, rows, [], [])] if target.id == name else []
                explained.add(target)
            case ast.arguments(vararg=many, kwarg=named):
                found += [_NO_MODEL for it in (many, named) if it and it.arg == name]
            case ast.arg(bound) if bound == name:
                found.append(node)
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                found += [node for it in aliases if (it.asname or it.name) == name]
            case ast.Name(bound, ast.Store()) if bound == name and node not in explained:
                found.append(_NO_MODEL)
            case ast.Global(names) | ast.Nonlocal(names) if name in names:
                found.append(_NO_MODEL)
            case _ if getattr(node, "name", None) == name and not isinstance(node, ast.alias):
                found.append(_NO_MODEL)  # A definition, an exception or a pattern's capture.
    return found


def _is_tested(name: str, scope: ast.AST) -> bool:
    """Whether the code asks what the variable is, and so expects it to vary."""
    for node in _own_nodes(scope):
        match node:
            case ast.Call(
                ast.Name("isinstance" | "hasattr" | "type"), [ast.Name(tested), *_]
            ) | ast.Match(ast.Name(tested)):
                if tested == name:
                    return True
    return False
