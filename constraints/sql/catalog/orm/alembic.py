"""A source of the schema: Alembic's migrations, whose upgrades are replayed in order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ....orm.history import REVISION, in_order, raw_sql
from ....orm.model import TableDefinition
from ....orm.sqlalchemy.tables import add_items, is_table, table_of
from ....orm.static import Call, Function, Member, Module, Modules, is_a, items_of, text_of
from ..ddl import read_ddl
from ..source import Reading
from ..tables import AddColumn, Catalog, Column, Create, Drop, DropColumn, Table, fold, spelled
from .python_source import MigrationsReading, as_table, name_of, note_on, python_source, scripts_of

_RECORD = TableDefinition("alembic_version", {"version_num": "text"})
_ADDS_COLUMN = re.compile(r"(?i)\balter\s+table\b[^\n]*\b(?:add|rename)\b(?!\s+constraint)")
_ON_ONE_TABLE = ("add_column", "drop_column", "alter_column", "drop_table", "rename_table")


@dataclass
class _Replay:
    """Applies operations. One that may not run adds its names, but takes none away."""

    dialect: str
    catalog: Catalog = field(default_factory=Catalog)
    gaps: list[str] = field(default_factory=list)
    """Why there may be further tables."""
    is_vague: bool = False
    """A column was added to a table that is not known."""

    def upgrade(self, migration: Module) -> None:
        self.catalog.reading = migration.path
        for call, is_sure in _operations(migration):
            if is_a(call, "create_table"):
                self._create(table_of(call, migration.path), migration, is_sure)
            elif is_a(call, "create") and isinstance(call.callee, Member):
                if is_table(owner := call.callee.owner):
                    self._create(table_of(owner, migration.path), migration, is_sure)
            elif is_a(call, "execute", "exec_driver_sql"):
                self._execute(call, migration)
            elif is_a(call, *_ON_ONE_TABLE):
                self._alter(_with_table_name(call), migration, is_sure)

    def _create(self, table: TableDefinition | None, migration: Module, is_sure: bool) -> None:
        if table is None:
            self.gaps.append(f"{migration.path.name} computes a table's name")
            return
        created = as_table(table, lambda path: True)
        if is_sure:
            self.catalog.remove(created.name)
        Create(created).apply(self.catalog)

    def _execute(self, call: Call, migration: Module) -> None:
        texts, is_whole = raw_sql([call.get(0, "sqltext")], migration)
        for change in (it for text in texts for it in read_ddl(text, self.dialect).changes):
            change.apply(self.catalog)
        self.gaps += [] if is_whole else [f"{migration.path.name} computes its SQL"]
        self.is_vague |= not texts and bool(_ADDS_COLUMN.search(migration.text))

    def _alter(self, call: Call, migration: Module, is_sure: bool) -> None:
        is_move = is_a(call, "rename_table")
        text = text_of(call.get(0, "old_table_name" if is_move else "table_name"))
        new = call.get(1, "new_table_name") if is_move else call.keywords.get("new_column_name")
        if text is None or not isinstance(new, str | None):
            self.is_vague |= is_a(call, "add_column") or new is not None
            self.gaps += [f"{migration.path.name} computes a table's name"] if is_move else []
            return
        schema = text_of(call.keywords.get("schema"))
        name = name_of(text, schema)
        table = self.catalog.find(name) or Table(name, is_open=True)
        if is_a(call, "add_column"):
            added = TableDefinition(text)
            add_items(added, [call.get(1, "column")])
            self.catalog.put(table.joining(as_table(added, lambda path: True)))
        elif is_move or is_a(call, "drop_table"):
            if is_sure:
                Drop(name).apply(self.catalog)
            if new:
                self.catalog.put(replace(table, name=name_of(new, schema)))
        elif old := text_of(call.get(1, "column_name")):
            if is_sure and (new or is_a(call, "drop_column")):
                DropColumn(name, spelled(old)).apply(self.catalog)
            if new:
                sql = table.columns.get(fold(spelled(old)), Column(old)).type
                AddColumn(name, Column(spelled(new), sql)).apply(self.catalog)


def _operations(migration: Module) -> Iterator[tuple[Call, bool]]:
    """The calls of `upgrade`, or with several databases those of each `upgrade_NAME`."""
    scope = migration.frame.scope
    pattern = r"upgrade_\w*" if "globals()" in migration.text else "upgrade"
    for function in (scope.own(it) for it in scope.names if re.fullmatch(pattern, it)):
        if isinstance(function, Function):
            yield from function.enter(Call(function)).calls()


def _with_table_name(call: Call) -> Call:
    """An operation of a batch, as it would be written outside of one."""
    match call.callee:
        case Member(Call() as batch) if is_a(batch, "batch_alter_table"):
            arguments = [batch.get(0, "table_name"), *call.arguments]
            return Call(call.callee, arguments, {**call.keywords, "schema": batch.get(1, "schema")})
    return call


def _read(modules: Modules, marked: Sequence[Module], dialect: str) -> Reading:
    replay = _Replay(dialect)
    replay.gaps += (f"{it.path.name} does not parse" for it in marked if it.tree is None)
    # Two databases' folders may use the same revision ids, and a branch may span folders.
    revisions = {it: text_of(it.frame.scope.own("revision")) for it in marked}
    by_id: dict[str | None, list[Module]] = {}
    for migration, revision in revisions.items():
        by_id.setdefault(revision, []).append(migration)
    follows = {it: [by_id.get(parent, []) for parent in _parents(it)] for it in marked}
    for migration in in_order({it: [p for ps in follows[it] for p in ps] for it in marked}):
        replay.upgrade(migration)
    tables = [*replay.catalog, as_table(_RECORD, modules.is_own)]
    if replay.is_vague:  # The models may still know each table's columns.
        tables = [replace(it, is_open=True, is_declared=False) for it in tables]
    # A history often starts with tables that were made before it.
    is_whole = all(it.is_declared for it in tables) and all(all(it) for it in follows.values())
    is_whole &= len(tables) > 1 and not any("create_all(" in it.text for it in marked)
    return MigrationsReading(
        scripts_of(tables, replay.gaps),
        is_whole and not replay.gaps,
        note_on("The Alembic migrations", replay.gaps),
        frozenset(it.path.parent for it in marked),
    )


def _parents(migration: Module) -> list[str]:
    lists = (items_of(migration.frame.scope.own(it)) for it in ("down_revision", "depends_on"))
    return [it for each in lists for it in each if isinstance(it, str)]


def _is_revision(path: Path, text: str) -> bool:
    return bool(REVISION.search(text))


ALEMBIC = python_source("Alembic migrations", REVISION, _is_revision, _read)
