"""The columns of what a CREATE statement makes."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from .changes import Create
from .tables import Column, Table
from .words import Word

_NEVER_COLUMNS = {"constraint", "primary", "foreign", "unique", "check", "like"}
_SELDOM_COLUMNS = {"key", "index", "fulltext", "spatial", "exclude", "period", "partition"}
_NO_TYPES = {*_NEVER_COLUMNS, "not", "null", "default", "references", "as", "generated"}
_OPERATORS = {"and", "or", "not", "is", "collate", "distinct", "like"}
_ADD_COLUMNS = {"inherits", "as", "select", "partitioned", "versioning", "like"}
"""After a table's name, these may bring in columns that its own list lacks."""


def creation(kind: Collection[str], items: list[list[Word]], *, if_not_exists: bool) -> Create:
    """`kind` is the words between CREATE and the name, and `items` the statement from there."""
    name, *rest = items[0]
    table, likes = Table(name.name), []
    match rest:
        case ["like" | "clone" | "copy", model, *_]:
            likes = [model.name]
        case ["(" as listed, *options] if "table" in kind and listed.items[0][:1] != ["select"]:
            likes = [it[1].name for it in listed.items if it[:1] == ["like"] and it[1:]]
            table = _declared(table.adding(*definitions(listed.items)), kind, options)
        case ["(" as listed, *_] if "view" in kind:
            table = _with_results(
                table.adding(*definitions(listed.items)), items, len(listed.items)
            )
        case _ if "select" in rest:
            table = _with_results(table, items)
        case _:
            table = replace(table, is_open=True)
    return Create(table, tuple(likes), if_not_exists)


def definitions(items: Sequence[Sequence[Word]]) -> Iterator[Column]:
    """The columns in a list that has constraints and indexes too."""
    for item in items:
        if item and not _is_constraint(item):
            has_type = item[1:] and item[1] not in _NO_TYPES and item[1].is_name
            kind = re.sub(r"\W+$", "", item[1].name.key) if has_type else ""
            yield Column(re.sub("^'(.*)'$", r'"\1"', item[0].spelling), kind)


def _is_constraint(item: Sequence[Word]) -> bool:
    """`KEY by_name (name)` is an index, but `key varchar(20)` is a column."""
    match item:
        case [first, "(" | "key" | "index" | "using" | "for", *_] if first in _SELDOM_COLUMNS:
            return True
        case [first, _, "(" as listed, *_] if first in _SELDOM_COLUMNS:
            return any(word.is_name and word != "max" for word in listed.items[0][:1])
        case [_, "=", *_]:
            return True
    return item[0] in _NEVER_COLUMNS


def _declared(table: Table, kind: Collection[str], options: Sequence[Word]) -> Table:
    is_open = "external" in kind or not _ADD_COLUMNS.isdisjoint(options)
    is_open |= any(it.spelling.startswith("{") for it in table.columns.values())
    is_passing = {"temp", "temporary", "volatile"} & {*kind} or table.name.key.startswith("#")
    return replace(table, is_open=is_open, is_declared=not is_passing)


def _with_results(table: Table, items: list[list[Word]], named: int = 0) -> Table:
    """Add the columns of the statement's query, less the first few that it has `named` itself."""
    words = [word for item in items for word in (*item, Word(","))]
    if "select" not in words:
        return replace(table, is_open=True)
    results: list[list[Word]] = [[]]
    selected = words[words.index(Word("select")) + 1 : -1]
    for word in takewhile(lambda it: it not in ("from", "union"), selected):
        if word == ",":
            results.append([])
        elif results != [[]] or word not in ("distinct", "all"):
            results[-1].append(word)
    names = [_result_name(result) for result in results[named:]]
    is_open = None in names or "distinct from" in " ".join(selected)
    return replace(table, is_open=is_open).adding(*(Column(it) for it in names if it))


def _result_name(result: Sequence[Word]) -> str | None:
    """None for a star or an expression with no alias, which each database names in its own way."""
    match result:
        case [name] | [*_, "as", name] if name.is_name:
            return name.name.spelling
        case [*_, before, name] if name.is_name and name not in ("end", "null"):
            is_alias = before == "(" or (before.is_name and before not in _OPERATORS)
            # After `::`, the word may be the rest of a type, such as `double precision`.
            return name.name.spelling if is_alias and ":" not in result else None
    return None
