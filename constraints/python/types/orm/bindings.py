"""What binds each variable of a function, whatever the order in which its lines run."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

_ANYTHING = ast.Constant(0)
_UNTYPED = ast.arg("", None)
_DEFINITION = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def scopes_around(node: ast.AST, line: int) -> Iterator[ast.AST]:
    """The module, and the classes and functions that hold a line, outermost first."""
    if isinstance(node, ast.Module | _DEFINITION):
        yield node
    for child in ast.iter_child_nodes(node):
        if getattr(child, "lineno", line) <= line <= getattr(child, "end_lineno", line):
            yield from scopes_around(child, line)


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """A scope's nodes in source order, with its lambdas but not the bodies of its definitions."""
    pending = [*ast.iter_child_nodes(scope)][::-1]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, _DEFINITION):
            pending += [*ast.iter_child_nodes(node)][::-1]


def bindings_in(scope: ast.AST) -> Mapping[str, Sequence[ast.AST]]:
    """For each name: its parameter, values, loops, annotated assignments and imports.

    Unpacking and `with` count as a parameter without an annotation. Any other way to bind it gives
    a constant. So does a test of its type, which shows that it varies. `None` is left out.
    """
    found: dict[str, list[ast.AST]] = defaultdict(list)
    explained: set[ast.AST] = set()
    for node in own_nodes(scope):
        target, value = _simple_binding(node)
        if target:
            explained.add(target)
            found[target.id] += [] if is_none(value) else [value]
        match node:
            case ast.arg(name):
                found[name].append(node)
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                for it in aliases:
                    found[it.asname or it.name].append(node)
            case _ if node not in explained:
                for name in _unclear_names(node):
                    found[name].append(_UNTYPED if isinstance(node, ast.Name) else _ANYTHING)
    return dict(found)


def _simple_binding(node: ast.AST) -> tuple[ast.Name | None, ast.AST]:
    match node:
        case ast.Assign([ast.Name() as target], value) | ast.NamedExpr(target, value):
            return target, value
        case ast.Assign([ast.Tuple([ast.Name() as target, _])], ast.Call() as call):
            row = ast.Subscript(call, ast.Constant(0))
            return target, row if is_get_or_create(call) else _UNTYPED
        case ast.AnnAssign(ast.Name() as target):
            return target, node
        case (
            ast.For(ast.Name() as target, rows)
            | ast.AsyncFor(ast.Name() as target, rows)
            | ast.comprehension(ast.Name() as target, rows)
        ):
            return target, ast.For(target, rows, [], [])
    return None, node


def _unclear_names(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(name, ast.Store()) | ast.Match(ast.Name(name)):
            return [name]
        case ast.Call(ast.Name("isinstance" | "hasattr"), [ast.Name(name), *_]):
            return [] if name in ("self", "cls") else [name]
        case ast.arguments(vararg=many, kwarg=named):
            return [it.arg for it in (many, named) if it]
        case ast.Global(names) | ast.Nonlocal(names):
            return names
        case ast.alias():
            return []
    return [*filter(None, [getattr(node, "name", None)])]  # A definition, or a capture.


def is_get_or_create(node: ast.expr) -> bool:
    """Whether it is a call that gives a row, and whether that is new."""
    callee = node.func if isinstance(node, ast.Call) else None
    return isinstance(callee, ast.Attribute) and callee.attr.endswith("_or_create")


def is_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def is_untyped(binding: ast.AST) -> bool:
    """Whether a binding leaves the type unsaid, as a parameter without an annotation does."""
    if isinstance(binding, ast.arg):
        return binding.annotation is None
    return isinstance(
        binding, ast.For | ast.Name | ast.Call | ast.Attribute | ast.Await | ast.Subscript
    )
