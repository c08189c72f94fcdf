"""Read the calls `Table(...)` and `Column(...)`, which models and Alembic's migrations share."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..model import TableDefinition
from ..static import Call, External, Generic, Member, Value, ancestry, is_a, is_opaque, text_of

_SQL_TYPES = {
    "integer": r"(?:big|small)?int(?:eger)?",
    "text": r"(?:auto)?str(?:ing)?|unicode(?:text)?|\w*text|n?(?:var)?char|enum",
    "timestamp": r"datetime|timestamp",
    "boolean": r"bool(?:ean)?",
    "numeric": r"numeric|decimal",
    "float": r"float|double|real",
    "blob": r"largebinary|bytes|blob",
    **{it: it for it in ("date", "time", "json", "jsonb", "uuid")},
}


def is_column(value: Value) -> bool:
    return is_a(value, "Column", "mapped_column")


def is_table(value: Value) -> bool:
    """Whether it is a `Table` of SQLAlchemy's. Other libraries have classes of that name."""
    if not is_a(value, "Table") or len(value.arguments) < 2:
        return False
    is_reflected = "autoload_with" in value.keywords
    packages = {it.package for it in ancestry(value.callee) if isinstance(it, External)}
    is_imported = not packages.isdisjoint(("sqlalchemy", "sqlmodel"))
    return is_imported or is_reflected or any(map(is_column, value.arguments))


def table_of(call: Call, path: Path) -> TableDefinition | None:
    """The table that a call such as `Table` makes. None if its name is unknown."""
    if not (name := text_of(call.get(0, "name", call.keywords.get("table_name")))):
        return None
    schema = text_of(call.keywords.get("schema")) or schema_of(call.get(1, "metadata"))
    table = TableDefinition(name, schema=schema, files=[path])
    table.is_open = any(it in call.keywords for it in ("autoload_with", "autoload"))
    # Flask-SQLAlchemy's `Table` and Alembic's `create_table` take no metadata.
    has_metadata = is_a(call, "Table") and not is_column(call.get(1, "metadata"))
    add_items(table, call.arguments[1 + has_metadata :])
    return table


def schema_of(metadata: Value) -> str | None:
    return text_of(metadata.keywords.get("schema")) if is_a(metadata, "MetaData") else None


def add_items(table: TableDefinition, items: Iterable[Value]) -> None:
    """Add the columns among a table's items, which include its constraints and indexes."""
    for it in items:
        if is_column(it):
            add_column(table, it)
        else:
            table.is_open |= is_opaque(it) or is_a(it, "copy", "_copy")


def add_column(
    table: TableDefinition, call: Call, attribute: str | None = None, annotation: Value = None
) -> None:
    """Add a column, which has the name of its attribute unless the call gives another."""
    first = call.get(0, "name")
    name = text_of(first) or text_of(call.keywords.get("name")) or attribute
    if name:
        table.columns[name] = sql_type([*call.arguments, call.keywords.get("type_"), annotation])
    table.is_open |= name is None or is_opaque(call.keywords.get("name"))


def sql_type(candidates: Iterable[Value]) -> str:
    """The SQL type for the first of these that is a known type, of SQLAlchemy's or Python's."""
    for it in candidates:
        if isinstance(it, Generic) and (inner := sql_type(it.arguments[:1])):
            return inner
        for kind in ancestry(it.callee if isinstance(it, Call) else it):
            name = kind.name.lower() if isinstance(kind, External | Member) else ""
            if found := [sql for sql, names in _SQL_TYPES.items() if re.fullmatch(names, name)]:
                return found[0]
    return ""
