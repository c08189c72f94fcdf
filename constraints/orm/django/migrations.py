"""Replay Django's migrations on the state of its models, in the order of their dependencies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..history import MIGRATION_CLASS, in_order, raw_sql
from ..model import TableDefinition
from ..static import (
    UNKNOWN,
    Call,
    Class,
    External,
    Function,
    Module,
    Modules,
    Value,
    ancestry,
    is_a,
    items_of,
    iterate,
    kinds,
)
from .apps import SETTINGS, Apps, ModelKey
from .state import ModelState, field_of, tables_of

_MigrationKey = tuple[str, str]


@dataclass
class Replay:
    """What the migrations leave behind."""

    apps: Apps
    states: dict[ModelKey, ModelState] = field(default_factory=dict)
    tables: list[TableDefinition] = field(default_factory=list)
    sql: list[tuple[Path, str]] = field(default_factory=list)
    """The SQL that they run themselves, in order."""
    gaps: list[str] = field(default_factory=list)
    """Why there may be further tables."""
    forgotten: set[ModelKey] = field(default_factory=set)
    """The models that were deleted from the state, but not from the database."""
    creators: dict[str | None, ModelKey] = field(default_factory=dict)
    """For each table's name, the last model that was created with it."""


def read_migrations(modules: Modules, candidates: Sequence[Module]) -> Replay:
    """Replay the migrations among these modules, and those of the apps that they install."""
    apps = Apps(modules, [it for it in candidates if SETTINGS.search(it.text)])
    replay = Replay(apps, gaps=[*apps.gaps])
    sources = [*candidates, *filter(None, map(modules.at, apps.library_files("migrations")))]
    migrations: dict[_MigrationKey, Class] = {}
    for module in (it for it in sources if MIGRATION_CLASS.search(it.text)):
        modules.give_way()
        if isinstance(migration := module.frame.scope.own("Migration"), Class):
            migrations[apps.label_of(module.path.parent), module.path.stem] = migration
        else:
            replay.gaps.append(f"{module.path.name} does not parse")
    for key in in_order(_dependencies(migrations)):
        modules.give_way()
        migration = migrations[key]
        for operation in iterate(migration.inherited("operations", [])):
            _apply(operation, key[0], migration.module, replay)
    # A model that moves to another app takes its table along.
    moved = {
        it
        for it in replay.forgotten & {*replay.states}
        if replay.creators.get(replay.states[it].table_name, it) != it
    }
    for it in tables_of({k: v for k, v in replay.states.items() if k not in moved}, apps):
        replay.tables.append(it) if isinstance(it, TableDefinition) else replay.gaps.append(it)
    return replay


def _dependencies(
    migrations: dict[_MigrationKey, Class],
) -> dict[_MigrationKey, set[_MigrationKey]]:
    """What each migration follows. A squashed one stands in for those that it replaces."""
    squashed = {old: key for key, it in migrations.items() for old in _keys(it, "replaces")}
    return {
        key: {squashed.get(earlier, earlier) for earlier in _keys(it, "dependencies")} - {key}
        for key, it in migrations.items()
        if key not in squashed
    }


def _keys(migration: Class, attribute: str) -> Iterator[_MigrationKey]:
    for entry in iterate(migration.inherited(attribute, [])):
        match entry:
            case [str(label), str(name)]:
                yield label, name


def _apply(operation: Value, label: str, module: Module, replay: Replay) -> None:
    roots = ancestry(operation.callee) if isinstance(operation, Call) else ()
    known = [it.name for it in roots if isinstance(it, External) and it.package == "django"]
    if is_a(operation, "SeparateDatabaseAndState"):
        in_database = items_of(operation.get(0, "database_operations"))
        for it in items_of(operation.get(1, "state_operations")):
            # What only the state forgets is still in the database.
            if in_database or not is_a(it, "RemoveField", "DeleteModel"):
                _apply(it, label, module, replay)
            elif is_a(it, "DeleteModel"):
                replay.forgotten.add((label, str(it.get(0, "name")).lower()))
        for it in (it for it in in_database if is_a(it, "RunSQL", "RunPython")):
            _apply(it, label, module, replay)
    elif is_a(operation, "RunSQL", "RunPython"):
        _run(operation, module, replay)
        for it in items_of(operation.keywords.get("state_operations")):
            _apply(it, label, module, replay)
    elif is_a(operation, "CreateModel"):
        _create(operation, label, module.path, replay)
    elif not known or (known == ["Operation"] and _is_own(operation.callee)):
        replay.gaps.append(f"{module.path.name} has an operation of its own")
    elif isinstance(name := operation.get(0, _model_keyword(operation)), str):
        state = replay.states.get((label, name.lower()))
        state = state or ModelState(label, name, [], is_open=True)
        if _alter(state, operation, replay):
            state.files = [*dict.fromkeys([*state.files, module.path])]
            replay.states[state.key] = state


def _is_own(callee: Value) -> bool:
    return isinstance(callee, Class) and callee.module.is_own


def _model_keyword(operation: Call) -> str:
    is_on_field = any(it.endswith("Field") for it in kinds(operation.callee))
    return "model_name" if is_on_field else "old_name" if is_a(operation, "RenameModel") else "name"


def _create(operation: Call, label: str, path: Path, replay: Replay) -> None:
    if not isinstance(name := operation.get(0, "name"), str):
        replay.gaps.append(f"{path.name} computes a model's name")
        return
    options = operation.get(2, "options")
    state = ModelState(
        label, name, [path], options={**options} if isinstance(options, dict) else {}
    )
    for entry in iterate(operation.get(1, "fields")):
        match entry:
            case [str(attribute), Call() as call]:
                state.fields[attribute] = field_of(call, state, replay.apps)
            case _:
                state.is_open = True
    replay.states[state.key], replay.creators[state.table_name] = state, state.key


def _alter(state: ModelState, operation: Call, replay: Replay) -> bool:
    """Apply an operation to one model. False if that leaves nothing to keep."""
    if is_a(operation, "AddField", "AlterField"):
        name, call = operation.get(1, "name"), operation.get(2, "field")
        if isinstance(name, str) and isinstance(call, Call):
            state.fields[name] = field_of(call, state, replay.apps)
        else:
            state.is_open = True
    elif is_a(operation, "RemoveField"):
        state.fields.pop(str(operation.get(1, "name")), None)
    elif is_a(operation, "RenameField"):
        old, new = operation.get(1, "old_name"), operation.get(2, "new_name")
        names = {old: new} if isinstance(old, str) and isinstance(new, str) else {}
        state.fields = {names.get(name, name): it for name, it in state.fields.items()}
        state.is_open |= not names
    elif is_a(operation, "AlterModelTable"):
        state.options["db_table"] = operation.get(1, "table")
    elif is_a(operation, "AlterOrderWithRespectTo"):
        state.options["order_with_respect_to"] = operation.get(1, "order_with_respect_to")
    elif is_a(operation, "RenameModel") and isinstance(name := operation.get(1, "new_name"), str):
        _rename(state, name, replay)
    else:
        if is_a(operation, "DeleteModel"):
            replay.states.pop(state.key, None)
        return False
    return True


def _rename(state: ModelState, name: str, replay: Replay) -> None:
    old, state.name = state.key, name
    for other in replay.states.values():
        moved = {name: it for name, it in other.fields.items() if it.target == old}
        other.fields |= {name: replace(it, target=state.key) for name, it in moved.items()}
    replay.states.pop(old, None)


def _run(operation: Call, module: Module, replay: Replay) -> None:
    """Note the SQL of `RunSQL`, or that which the function of `RunPython` executes."""
    first = operation.get(0, "sql" if is_a(operation, "RunSQL") else "code")
    if is_a(operation, "RunSQL"):
        scripts = [it[0] if isinstance(it, list) and it else it for it in items_of(first)]
    elif isinstance(first, Function):
        calls = [it for it, _ in first.enter(Call(first)).calls()]
        scripts = [it.get(0, "sql") for it in calls if is_a(it, "execute")]
        if any(is_a(it, "create_model") for it in calls):
            replay.gaps.append(f"{module.path.name} creates a table in code")
    else:
        scripts = [UNKNOWN]
    texts, is_whole = raw_sql(scripts, module)
    replay.sql += ((module.path, it) for it in texts)
    replay.gaps += [] if is_whole else [f"{module.path.name} computes its SQL"]
