"""Evaluate an expression as far as its source tells."""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

from .scope import UNKNOWN, Lazy, Scope
from .values import Call, Class, External, Frame, Function, Generic, Member, Module, Value, is_a

MAX_LENGTH = 20_000
"""A longer string or list is unknown, so that `a + a` cannot fill the memory."""

_STRING_METHODS = ("lower", "upper", "strip", "split", "removeprefix", "removesuffix")


def evaluate(node: ast.expr | None, scope: Scope) -> Value:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            is_builtin = hasattr(builtins, name) and not _is_bound(name, scope)
            return External(f"builtins.{name}") if is_builtin else scope.lookup(name)
        case ast.Attribute(owner, name):
            return attribute(evaluate(owner, scope), name)
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return _items(items, scope)
        case ast.Dict(keys, values):
            return _entries(
                zip((it and evaluate(it, scope) for it in keys), values, strict=True), scope
            )
        case ast.JoinedStr(parts):
            return _joined(evaluate(it, scope) for it in parts)
        case ast.FormattedValue(value, -1, None):
            return evaluate(value, scope)
        case ast.BinOp(left, operator, right):
            return combine(evaluate(left, scope), operator, evaluate(right, scope))
        case ast.Subscript(owner, index):
            return _subscript(evaluate(owner, scope), evaluate(index, scope))
        case ast.IfExp(test, yes, no):
            is_true = truth(test, scope)
            if is_true is None:
                return either(evaluate(no, scope), evaluate(yes, scope))
            return evaluate(yes if is_true else no, scope)
        case ast.BoolOp(ast.Or(), [first, second]) if (is_true := truth(first, scope)) is not None:
            return evaluate(first if is_true else second, scope)
        case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]) if not loop.ifs:
            return [evaluate(item, it) for it in _turns(loop, item, scope)]
        case ast.Call():
            return result_of(unapplied(node, scope))
    return UNKNOWN


def _is_bound(name: str, scope: Scope | None) -> bool:
    return bool(scope and (scope.binding(name) or _is_bound(name, scope.parent)))


def unapplied(node: ast.Call, scope: Scope) -> Call:
    """A call with its callee and arguments evaluated."""
    return call_of(evaluate(node.func, scope), node.args, node.keywords, scope)


def call_of(
    callee: Value, arguments: list[ast.expr], keywords: list[ast.keyword], scope: Scope
) -> Call:
    call = Call(
        callee, _items(arguments, scope), _entries(((it.arg, it.value) for it in keywords), scope)
    )
    if isinstance(callee, Call) and is_a(callee, "partial") and callee.arguments:
        inner, *bound = callee.arguments
        return Call(inner, [*bound, *call.arguments], {**callee.keywords, **call.keywords})
    return call


def result_of(call: Call) -> Value:
    """What a call returns, if it is of the project's own function or a literal's method."""
    match call.callee, call.arguments:
        case Function() as function, _ if (
            function.module.is_own and not function.node.decorator_list
        ):
            return returned(function.enter(call))
        case Member(str(text), "format"), arguments:
            places = count()
            values = {**dict(enumerate(arguments)), **call.keywords}
            parts = re.split(r"\{(\w*)\}", text)
            keys = (
                next(places) if not it else int(it) if it.isdecimal() else it for it in parts[1::2]
            )
            return _filled(parts, [values.get(it, UNKNOWN) for it in keys], "{")
        case Member(str(text), name), [] | [str()] if name in _STRING_METHODS:
            try:
                return getattr(text, name)(*call.arguments)
            except (TypeError, ValueError):
                return UNKNOWN
        case Member(dict(entries), "items"), []:
            return [[UNKNOWN if key == "**" else key, value] for key, value in entries.items()]
        case External("builtins.list" | "builtins.tuple" | "builtins.sorted"), [list(items)]:
            return items
        case Member(dict(entries), "keys"), []:
            return iterate(entries)
        case Member(dict(entries), "values"), []:
            return [*entries.values()]
        case External("builtins.zip"), [list(one), list(other)] if len(one) == len(other):
            return [list(it) for it in zip(one, other, strict=True)]
        case External("builtins.dict"), []:
            return dict(call.keywords)
        case External("textwrap.dedent" | "builtins.str"), [str(text)]:
            return text
        case External("typing.cast"), [_, value]:
            return value
    return call


def returned(frame: Frame) -> Value:
    first, *others = [it() for it in frame.results] or [UNKNOWN]
    for other in others:
        first = either(first, other)
    return first


def either(one: Value, other: Value) -> Value:
    """A value that stands for both. Of two objects or lists that is the later one."""
    if isinstance(one, Module):  # The other is a stand-in, for an optional or a lazy import.
        return one
    if isinstance(one, Class) and isinstance(other, Class) and one not in other.mro:
        header = Call(UNKNOWN, [*other.bases, one], other.keywords)
        return replace(other, header=Lazy(lambda: header))  # It has the members of both.
    is_literal = isinstance(other, str | int | float | None) or one is UNKNOWN
    return UNKNOWN if is_literal and one != other else other


def attribute(owner: Value, name: str) -> Value:
    match owner:
        case External(path):
            return External(f"{path}.{name}")
        case Module():
            value = owner.frame.scope.lookup(name)
            is_package = value is UNKNOWN and owner.path.name == "__init__.py"
            inner = owner.load(owner, name, 1) if is_package else None
            return inner if isinstance(inner, Module) else value
        case Class() if name == "__name__":
            return owner.name
        case Class():
            return owner.inherited(name, Member(owner, name))
    return Member(owner, name)


def truth(test: ast.expr, scope: Scope) -> bool | None:
    """Whether a condition holds. None if only running the code would tell."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return None if (inner := truth(operand, scope)) is None else not inner
        case ast.Compare(left, [ast.Eq() | ast.Is() | ast.NotEq() | ast.IsNot() as sign], [right]):
            one, other = evaluate(left, scope), evaluate(right, scope)
            if isinstance(one, str | int | None) and isinstance(other, str | int | None):
                return (one == other) == isinstance(sign, ast.Eq | ast.Is)
        case ast.Name() | ast.Constant():
            if isinstance(value := evaluate(test, scope), str | int | None):
                return bool(value)
    return None


def combine(left: Value, operator: ast.operator, right: Value) -> Value:
    match left, operator, right:
        case str(), ast.Add(), _:
            return _joined([left, right])
        case (list(), ast.Add(), _) | (_, ast.Add(), list()):
            items = [*iterate(left), *iterate(right)]
            return items if len(items) <= MAX_LENGTH else UNKNOWN
        case str(), ast.Mod(), _:
            values = right if isinstance(right, list) else [right]
            return _filled(re.split(r"(%[sd])", left), values, "%")
        case _, ast.BitOr(), _:
            return Generic(External("typing.Union"), [left, right])
    return UNKNOWN


def iterate(value: Value) -> list[Value]:
    """The items of a list or the keys of a dict. `UNKNOWN` stands for any number of others."""
    if isinstance(value, dict):
        return [UNKNOWN if key == "**" else key for key in value]
    return value if isinstance(value, list) else [UNKNOWN]


def unpack(target: ast.expr, value: Lazy) -> Iterator[tuple[str, Lazy]]:
    """The names that an assignment binds, each with its value."""
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Tuple | ast.List):
        size = len(target.elts)

        def item(index: int) -> Lazy:
            return Lazy(lambda: it[index] if len(it := iterate(value())) == size else UNKNOWN)

        for index, each in enumerate(target.elts):
            yield from unpack(each, item(index))


def _turns(loop: ast.comprehension, item: ast.expr, scope: Scope) -> Iterator[Scope]:
    items = iterate(evaluate(loop.iter, scope))
    is_nested = any(isinstance(it, ast.comprehension) for it in ast.walk(item))
    for each in [UNKNOWN] if is_nested else items:  # Nested loops could take for ever.
        inner = Scope(scope)
        for name, value in unpack(loop.target, Lazy(lambda each=each: each)):
            inner.bind(name, value)
        yield inner


def _items(nodes: list[ast.expr], scope: Scope) -> list[Value]:
    items: list[Value] = []
    for node in nodes:
        is_many = isinstance(node, ast.Starred)
        items += iterate(evaluate(node.value, scope)) if is_many else [evaluate(node, scope)]
    return items if len(items) <= MAX_LENGTH else [UNKNOWN]


def _entries(pairs: Iterable[tuple[Value, ast.expr]], scope: Scope) -> dict[str, Value]:
    """A dict with string keys. A key of None spreads another dict, and `**` marks unknown keys."""
    entries: dict[str, Value] = {}
    for key, node in pairs:
        value = evaluate(node, scope)
        if isinstance(key, str):
            entries[key] = value
        else:
            entries |= value if key is None and isinstance(value, dict) else {"**": UNKNOWN}
    return entries


def _subscript(owner: Value, index: Value) -> Value:
    match owner, index:
        case dict(), str():
            return owner.get(index, UNKNOWN)
        case list(), int():
            return owner[index] if index < len(owner) and UNKNOWN not in owner else UNKNOWN
        case dict() | list() | str(), _:
            return UNKNOWN
    return Generic(owner, index if isinstance(index, list) else [index])


def _filled(parts: list[str], values: list[Value], mark: str) -> Value:
    """Join a template that was split at its fields, unless a `mark` shows other kinds of field."""
    if len(values) != len(parts) // 2 or any(mark in it for it in parts[::2]):
        return UNKNOWN
    return _joined(values[at // 2] if at % 2 else part for at, part in enumerate(parts))


def _joined(parts: Iterable[Value]) -> Value:
    known = [str(it) if isinstance(it, str | int) else None for it in parts]
    texts = [it for it in known if it is not None]
    is_whole = len(texts) == len(known) and sum(map(len, texts)) <= MAX_LENGTH
    return "".join(texts) if is_whole else UNKNOWN
