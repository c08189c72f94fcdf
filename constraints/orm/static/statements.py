"""Go through statements, to bind their names and to note the calls that they make.

Both branches of an unknown condition are taken, and a loop over unknown items is taken once.
"""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from .expressions import (
    attribute,
    call_of,
    combine,
    either,
    evaluate,
    iterate,
    truth,
    unapplied,
    unpack,
)
from .scope import UNKNOWN, Lazy, Scope
from .values import Call, Class, External, Frame, Function, Module, Value

_SETATTR = External("builtins.setattr")
_UNKNOWN_CALL = Lazy(lambda: Call(UNKNOWN))


def run(statements: Sequence[ast.stmt], frame: Frame, module: Module) -> Frame:
    """Fill a frame with what the statements do."""
    _Block(frame, module).run(statements)
    return frame


@dataclass(frozen=True)
class _Block:
    frame: Frame
    module: Module
    is_sure: bool = True
    """Whether its statements run whenever the frame's do."""
    enclosing: Scope | None = None
    """In a class's body, the scope that its functions see."""

    def run(self, statements: Sequence[ast.stmt]) -> None:
        block = self
        for statement in statements:
            returns = len(self.frame.results)
            block._step(statement)
            if isinstance(statement, ast.Return):
                return
            if len(self.frame.results) > returns:
                block = self._unsure

    @property
    def _unsure(self) -> "_Block":
        return replace(self, is_sure=False)

    def _step(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Import() | ast.ImportFrom():
                self._import(statement)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                function = self._function(statement)
                self._bind(name, Lazy(lambda: function))
            case ast.ClassDef(name):
                self.frame.classes.append(made := self._class(statement))
                self._bind(name, Lazy(lambda: made))
            case ast.Assign(targets, value):
                self._assign(targets, value)
            case ast.AnnAssign(target, annotation, value):
                if isinstance(target, ast.Name):
                    self.frame.annotations[target.id] = self._annotation(annotation)
                if value:
                    self._assign([target], value)
            case ast.AugAssign(ast.Name(name) as target, operator, value):
                old, new = self._lazy(target), self._lazy(value)
                self._bind(name, Lazy(lambda: combine(old(), operator, new())))
            case ast.Expr(value):
                self._note(value)
                self._mutate(value)
            case ast.Return(value):
                self._note(value)
                self.frame.results.append(self._lazy(value))
            case ast.If(test, body, orelse):
                self._branch(test, body, orelse)
            case ast.For(target, items, body):
                self._loop(target, items, body)
            case ast.While(_, body):
                self._unsure.run(body)
            case ast.Match(_, cases):
                for case in cases:
                    self._unsure.run(case.body)
            case ast.With(items, body):
                for item in items:
                    self._assign([*filter(None, [item.optional_vars])], item.context_expr)
                self.run(body)
            case ast.Try(body, handlers, orelse, finalbody):
                for handler in handlers:  # First, so that the body's own bindings count.
                    self._unsure.run(handler.body)
                self.run([*body, *orelse, *finalbody])

    def _lazy(self, node: ast.expr | None) -> Lazy:
        return Lazy(partial(evaluate, node, self.frame.scope.now()))

    def _annotation(self, node: ast.expr | None) -> Lazy:
        return Lazy(partial(annotation, node, self.frame.scope.now()))

    def _bind(self, name: str, value: Lazy) -> None:
        old = None if self.is_sure else self.frame.scope.binding(name)
        self.frame.scope.bind(name, Lazy(lambda: either(old(), value())) if old else value)

    def _note(self, node: ast.expr | None) -> None:
        if isinstance(node, ast.Call):
            call = Lazy(partial(unapplied, node, self.frame.scope.now()))
            self.frame.effects.append((call, self.is_sure))

    def _assign(self, targets: Sequence[ast.expr], node: ast.expr) -> None:
        self._note(node)
        value = self._lazy(node)
        for target in targets:
            for name, each in unpack(target, value):
                self._bind(name, each)
            if isinstance(target, ast.Attribute):
                self._set_attribute(self._lazy(target.value), target.attr, value)
            elif isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
                self._bind(target.value.id, Lazy(lambda: UNKNOWN))

    def _set_attribute(self, owner: Lazy, name: str, value: Lazy) -> None:
        call = Lazy(lambda: Call(_SETATTR, [owner(), name, value()]))
        self.frame.effects.append((call, self.is_sure))

    def _mutate(self, node: ast.expr) -> None:
        """Take `items.append(x)` and its like for a new binding of `items`."""
        match node:
            case ast.Call(
                ast.Attribute(ast.Name(name) as owner, "append" | "insert" | "extend" as method),
                [*_, last],
            ):
                old = self._lazy(owner)
                new = self._lazy(last if method == "extend" else ast.List([last]))
                self._bind(name, Lazy(lambda: combine(old(), ast.Add(), iterate(new()))))

    def _branch(self, test: ast.expr, body: list[ast.stmt], orelse: list[ast.stmt]) -> None:
        # A module's conditions are left open, or each would load what it names.
        is_true = truth(test, self.frame.scope) if self.frame.scope.parent else None
        if is_true is not None:
            self.run(body if is_true else orelse)
        else:
            self._unsure.run(body)
            self._unsure.run(orelse)

    def _loop(self, target: ast.expr, items: ast.expr, body: list[ast.stmt]) -> None:
        is_needed = self.frame.scope.parent or isinstance(items, ast.Name | ast.List | ast.Tuple)
        for item in iterate(evaluate(items, self.frame.scope)) if is_needed else [UNKNOWN]:
            if not self.module.spend():
                self.frame.effects.append((_UNKNOWN_CALL, False))
                return
            for name, value in unpack(target, Lazy(lambda item=item: item)):
                self.frame.scope.bind(name, value)
            (self._unsure if item is UNKNOWN else self).run(body)

    def _import(self, statement: ast.Import | ast.ImportFrom) -> None:
        load = partial(self.module.load, self.module)
        if isinstance(statement, ast.Import):
            for it in statement.names:
                dotted = it.name if it.asname else it.name.partition(".")[0]
                self.frame.scope.bind(it.asname or dotted, Lazy(partial(load, dotted, 0)))
            return
        source = Lazy(partial(load, statement.module or "", statement.level))
        for it in statement.names:
            if it.name == "*":
                self.frame.scope.star_imports = _StarImport(source, self.frame.scope.star_imports)
            else:
                value = Lazy(lambda name=it.name: attribute(source(), name))
                self.frame.scope.bind(it.asname or it.name, value)

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Function:
        closure, here = self.enclosing or self.frame.scope, self.frame.scope.now()

        def enter(call: Call) -> Frame:
            frame = Frame(Scope(closure))
            if not self.module.spend():
                return replace(frame, effects=[(_UNKNOWN_CALL, False)])
            for name, value in _parameters(node.args, call, here).items():
                frame.scope.bind(name, Lazy(lambda value=value: value))
            return run(node.body, frame, self.module)

        decorators = self._lazy(ast.List(node.decorator_list))
        return Function(node, self.module, decorators, self._annotation(node.returns), enter)

    def _class(self, node: ast.ClassDef) -> Class:
        here = self.frame.scope.now()

        def run_body() -> Frame:
            frame = Frame(Scope(here))
            _Block(frame, self.module, True, self.enclosing or self.frame.scope).run(node.body)
            return frame

        header = Lazy(partial(call_of, UNKNOWN, node.bases, node.keywords, here))
        decorators = self._lazy(ast.List(node.decorator_list))
        return Class(node, self.module, header, decorators, Lazy(run_body))


@dataclass
class _StarImport:
    """Looks a name up in the module of an `import *`, and then in those of earlier ones."""

    source: Lazy
    earlier: Callable[[str], Value] | None
    is_busy: bool = False
    """The module may import this one in turn."""

    def __call__(self, name: str) -> Value:
        if self.is_busy:
            return UNKNOWN
        self.is_busy = True
        try:
            value = attribute(self.source(), name)
            # A module that is not read seems to have every name, so it comes last.
            if self.earlier and (value is UNKNOWN or isinstance(value, External)):
                return value if (other := self.earlier(name)) is UNKNOWN else other
            return value
        finally:
            self.is_busy = False


def annotation(node: ast.expr | None, scope: Scope) -> Value:
    """Evaluate a type, which may be written as a string."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        try:
            node = ast.parse(node.value, mode="eval").body
        except (SyntaxError, ValueError):
            return UNKNOWN
    return evaluate(node, scope)


def _parameters(signature: ast.arguments, call: Call, scope: Scope) -> dict[str, Value]:
    """The value of each parameter in a call."""
    placed = [it.arg for it in (*signature.posonlyargs, *signature.args)]
    named = [it.arg for it in signature.kwonlyargs]
    values: dict[str, Value] = dict.fromkeys([*placed, *named], UNKNOWN)
    defaults = [
        *zip(reversed(placed), reversed(signature.defaults), strict=False),
        *zip(named, signature.kw_defaults, strict=True),
    ]
    if "**" not in call.keywords:
        values |= {name: evaluate(node, scope) for name, node in defaults}
    rest = {name: value for name, value in call.keywords.items() if name not in values}
    values |= {name: value for name, value in call.keywords.items() if name in values}
    values |= dict(zip(placed, call.arguments, strict=False))
    if signature.vararg:
        values[signature.vararg.arg] = list(call.arguments[len(placed) :])
    if signature.kwarg:
        values[signature.kwarg.arg] = rest
    return values
