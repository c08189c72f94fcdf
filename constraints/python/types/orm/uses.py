"""Find the members that some lines read from models, and the fields that they name as keywords."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from ....orm.model import Model
from ....orm.static import Module
from .guessing import Certainty
from .index import Index
from .inference import Inference, Shape, Typed, last_name

_TAKE_FIELDS = {"filter", "exclude", "get", "create", "update", "filter_by"}
_TAKE_FIELDS |= {"get_or_create", "update_or_create"}


@dataclass(frozen=True)
class Use:
    model: Model
    name: str
    start: int
    """The name's offset in the module's text."""
    owner: str
    """The name before the member's dot, or that of the method which takes the keyword."""
    is_keyword: bool
    certainty: Certainty

    @property
    def is_guess(self) -> bool:
        return self.certainty is not Certainty.KNOWN


def uses_in(index: Index, module: Module, lines: range) -> Iterator[Use]:
    inference_at = cache(lambda line: Inference(index, module, line))
    for node in _nodes_on(module.tree, lines) if module.tree else ():
        match node:
            case ast.Attribute(owner, _, ast.Load()):
                inference = inference_at(node.lineno)
                typed, named = inference.type_of(owner), [node]
                typed = typed if typed and typed.shape in (Shape.CLASS, Shape.INSTANCE) else None
            case ast.Call(owner, _, [_, *_] as named):
                inference = inference_at(node.lineno)
                typed = _keyword_owner(owner, inference, index)
            case _:
                continue
        for it in named if typed else ():
            start, name = _place(it, module.text)
            # Before Python 3.12, the places of an f-string's parts may be wrong.
            if typed and name and module.text.startswith(name, start):
                is_keyword = isinstance(it, ast.keyword)
                yield Use(
                    typed.model, name, start, last_name(owner), is_keyword, inference.certainty
                )


def _keyword_owner(callee: ast.expr, inference: Inference, index: Index) -> Typed | None:
    """The model whose fields are a call's keywords: in its constructor, or in a query for it."""
    if isinstance(callee, ast.Attribute) and callee.attr in _TAKE_FIELDS:
        typed = inference.type_of(callee.value)
        # After a join, SQLAlchemy's `filter_by` is about the joined model.
        is_joined = callee.attr == "filter_by" and not _is_plain_query(callee.value)
        is_query = typed and typed.shape in (Shape.ROWS, Shape.STATEMENT) and not is_joined
        is_own = typed and typed.model.has_own_manager and callee.attr in index.own_query_methods
        return typed if is_query and not is_own else None
    typed = inference.type_of(callee)
    return typed if typed and typed.shape is Shape.CLASS else None


def _is_plain_query(node: ast.expr) -> bool:
    """Is it `Model.query`, `session.query(Model)` or `select(Model)`, with nothing after?"""
    head = node.func if isinstance(node, ast.Call) else node
    return last_name(head) in ("query", "select")


def _nodes_on(node: ast.AST, lines: range) -> Iterator[ast.AST]:
    """The nodes that reach into these lines, each after its own parts."""
    for child in ast.iter_child_nodes(node):
        start, end = (
            getattr(child, "lineno", lines.start),
            getattr(child, "end_lineno", lines.start),
        )
        if start < lines.stop and end >= lines.start:
            yield from _nodes_on(child, lines)
    yield node


def _place(node: ast.Attribute | ast.keyword, source: str) -> tuple[int, str]:
    """The offset and the name of a member or keyword. The parser counts columns in bytes."""
    if isinstance(node, ast.keyword):
        number, column, name, back = node.lineno, node.col_offset, node.arg or "", 0
    else:
        number, column, name = node.end_lineno or 1, node.end_col_offset, node.attr
        back = len(name)
    *above, line = source.split("\n", number)[:number]
    chars = len(line.encode(errors="replace")[:column].decode(errors="ignore"))
    return sum(map(len, above)) + len(above) + chars - back, name
