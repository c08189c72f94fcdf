"""What an ALTER statement does to a table's name and columns."""

from collections.abc import Iterator, Sequence

from .changes import AddColumn, Change, Create, Drop, DropColumn
from .create import definitions
from .tables import Column, Name, Table
from .words import Word

_VERBS = {"add", "drop", "rename", "change", "alter", "modify", "set", "replace", "owner"}
_VERBS |= {"enable", "disable", "validate", "convert", "swap", "inherit"}


def alterations(items: list[list[Word]]) -> Iterator[Change]:
    """`items` is the statement from the table's name on."""
    name, *first = items[0]
    verb: list[Word] = []
    for action in first, *items[1:]:
        if action and action[0] in _VERBS:
            verb = action[:2] if action[1:2] == ["column"] else action[:1]
            yield from _action(name.name, action)
        else:  # T-SQL names the verb once for a list of columns.
            yield from _action(name.name, [*verb, *action])


def renaming(old: Name, new: Name) -> Iterator[Change]:
    new = Name(new.spelling, new.namespace or old.namespace)
    yield Create(Table(new), likes=(old,))
    if (old.key, old.namespace) != (new.key, new.namespace):
        yield Drop(old)


def _action(table: Name, action: Sequence[Word]) -> Iterator[Change]:
    match action:
        case ["add", "(" as listed, *_] | [
            "add" | "replace",
            "column" | "columns",
            "(" as listed,
            *_,
        ]:
            yield from (AddColumn(table, it) for it in definitions(listed.items))
        case ["add", "default", *_]:
            pass
        case ["add", "column", *definition] | ["add", *definition]:
            yield from (AddColumn(table, it) for it in definitions([definition]))
        case ["drop", "(" as listed, *_] | ["drop", "column" | "columns", "(" as listed, *_]:
            yield from (DropColumn(table, it[0].spelling) for it in listed.items if it)
        case ["drop", "column", old, *_] | ["drop", old] | ["drop", old, "cascade" | "restrict"]:
            yield DropColumn(table, old.spelling)
        case (
            ["rename", "column", old, "to", new, *_]
            | ["rename", old, "to", new, *_]
            | ["change", "column", old, new, *_]
            | ["change", old, new, *_]
        ):
            yield from (DropColumn(table, old.spelling), AddColumn(table, Column(new.spelling)))
        case ["rename", "to" | "as", new, *_] | ["rename", new]:
            yield from renaming(table, new.name)
        case ["set", "schema", schema, *_]:
            yield Create(Table(Name.of([schema.spelling, table.spelling])), likes=(table,))
        case ["swap", "with", other, *_]:
            yield Create(Table(table), likes=(other.name,))
            yield Create(Table(other.name), likes=(table,))
