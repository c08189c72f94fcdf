"""Find a dbt project's relations and their columns, by its SQL, YAML and target/catalog.json."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from ...documents import at, items_of, list_of, read_yaml
from ..files import Files
from ..source import Reading, Source
from ..tables import Column, Create, Name, Script, Table, quoted, spelled
from .relations import STAR, relation

PROJECT_FILE = "dbt_project.yml"
CLOCK_SLACK_S = 2

_SNAPSHOT = re.compile(r"\{%-?\s*snapshot\s+(\w+)")


@dataclass(frozen=True)
class _Evidence:
    """What one file says of a relation. It is closed only if the file lists every column."""

    table: Table
    path: Path
    is_definition: bool = False
    """The file is the model or seed itself, and not a description of it."""
    is_built: bool = False
    """It tells what the warehouse held when the file was written."""


@dataclass(frozen=True, eq=False)
class _DbtReading(Reading):
    projects: Sequence[Path] = ()

    def differs_in(self, file: Path) -> bool:
        return not any(map(file.is_relative_to, self.projects))

    def seen_from(self, file: Path) -> Reading:
        return Reading()


def _read(files: Files) -> Reading:
    paths = files.paths
    projects = [it.parent for it in paths if it.name == PROJECT_FILE]
    by_key, unread = defaultdict[str, list[_Evidence]](list), list[str]()
    for project in projects:
        for path in _files_of(project, paths, files):
            if (found := files.parsed(path, _evidence)) is None:
                unread.append(path.relative_to(files.root).as_posix())
            for it in found or ():
                by_key[it.table.name.key].append(it)
    scripts = [Script((Create(it),), by_key[it.name.key][0].path) for it in _resolved(by_key)]
    note = f"{unread[0]} is malformed or too large, so its columns are not read." if unread else ""
    # A model may also name any table of the warehouse.
    return _DbtReading((*scripts, Script((), is_partial=True)), note=note, projects=projects)


def _files_of(project: Path, paths: Iterable[Path], files: Files) -> list[Path]:
    settings = files.parsed(project / PROJECT_FILE, _yaml)

    def folders(*keys: str, default: str) -> list[str]:
        named = [str(it) for key in keys for it in list_of(at(settings, key))]
        return [(project / it / "_").as_posix()[:-1] for it in named or [default]]

    models = folders("model-paths", "source-paths", default="models")
    models += folders("snapshot-paths", default="snapshots")
    seeds = folders("seed-paths", "data-paths", default="seeds")
    places = {".sql": models, ".csv": seeds, ".yml": models + seeds, ".yaml": models + seeds}
    catalog = project / str(at(settings, "target-path") or "target") / "catalog.json"
    own = (it for it in paths if it.as_posix().startswith((*places.get(it.suffix.lower(), ()),)))
    return [*own, *([catalog] if catalog in files else [])]


def _yaml(files: Files, path: Path) -> Any:
    return read_yaml(files.text(path))


def _evidence(files: Files, path: Path) -> list[_Evidence] | None:
    """None if the file cannot be read."""
    text, suffix = files.text(path), path.suffix.lower()
    if suffix == ".sql":
        from .model import selected_by  # It imports sqlglot, which takes a quarter of a second.

        table = _legible(selected_by(text, files.dialect))
        names = _SNAPSHOT.findall(text) or [path.stem]
        return [_Evidence(replace(table, name=relation("ref", it)), path, True) for it in names]
    if suffix == ".csv":
        line = text.lstrip("\n").partition("\n")[0][:100_000]
        header = next(csv.reader([line], delimiter=max(",;\t|", key=line.count)), [])
        columns = [{"name": it.strip()} for it in header]
        return [_Evidence(_table(relation("ref", path.stem), columns, files.dialect), path, True)]
    if suffix == ".json":
        try:
            built = _built(json.loads(text), files.dialect)
        except (ValueError, RecursionError):
            return None
        return [_Evidence(it, path, is_built=True) for it in built]
    if (document := read_yaml(text)) is None and re.search(r"(?m)^\w", text):
        return None
    return [_Evidence(it, path) for it in _described(document, files.dialect)]


def _described(document: Any, dialect: str) -> Iterator[Table]:
    """The relations of a properties file. It need list all columns only under a contract."""
    for kind in "models", "seeds", "snapshots":
        for model in list_of(at(document, kind)):
            name = relation("ref", str(at(model, "name")))
            table = _table(name, list_of(at(model, "columns")), dialect)
            is_enforced = str(at(model, "config", "contract", "enforced")).lower() == "true"
            yield (
                table if is_enforced and not at(model, "versions") else replace(table, is_open=True)
            )
    for source in list_of(at(document, "sources")):
        for table in list_of(at(source, "tables")):
            name = relation("source", str(at(source, "name")), str(at(table, "name")))
            yield replace(_table(name, list_of(at(table, "columns")), dialect), is_open=True)


def _built(catalog: Any, dialect: str) -> Iterator[Table]:
    """The relations that `dbt docs generate` found, under ids such as `model.shop.orders`."""
    for section, function, length in ("nodes", "ref", 1), ("sources", "source", 2):
        for unique_id, node in items_of(at(catalog, section)):
            if len(arguments := unique_id.split(".")[2:]) == length:
                stored = items_of(at(node, "columns"))
                columns = [_stored(name, at(it, "type"), dialect) for name, it in stored]
                yield Table(relation(function, *arguments), is_open=not columns).adding(*columns)


def _stored(name: str, kind: Any, dialect: str) -> Column:
    if dialect == "postgres" or not name.isidentifier():
        return Column(spelled(name), _type(kind))
    return Column(name.lower() if name.isupper() else name, _type(kind))


def _table(name: Name, columns: Sequence[Any], dialect: str) -> Table:
    """A table with the listed columns. It is open if some cannot be spelt for sure."""
    known = []
    for column in columns:
        if not isinstance(spelling := at(column, "name"), str) or not spelling or "{" in spelling:
            continue
        if str(at(column, "quote")).lower() == "true" or not spelling.isidentifier():
            spelling = spelling if spelling.startswith('"') else quoted(spelling)
        elif dialect == "postgres" and spelling != spelling.lower():
            continue  # It may or may not need quotes.
        known.append(Column(spelling, _type(at(column, "data_type"))))
    return _legible(Table(name, is_open=len(known) < max(1, len(columns))).adding(*known))


def _legible(table: Table) -> Table:
    """Leave out the names that could not be decoded."""
    columns = {key: it for key, it in table.columns.items() if "\ufffd" not in key}
    return replace(table, columns=columns, is_open=table.is_open or columns != table.columns)


def _type(kind: Any) -> str:
    return re.split(r"\W", str(kind or "").lower())[0]


def _resolved(by_key: dict[str, list[_Evidence]]) -> Iterable[Table]:
    """The relations' tables, worked out upstream first, so that `select *` has its columns."""
    upstream = {key: {*_stars(it.table for it in found)} for key, found in by_key.items()}
    try:
        order = list(TopologicalSorter(upstream).static_order())
    except CycleError:  # A star that is met too early leaves its table open.
        order = list(by_key)
    tables: dict[str, Table] = {}
    for key in filter(by_key.__contains__, order):
        tables[key] = _combined(by_key[key], tables)
    return tables.values()


def _stars(tables: Iterable[Table]) -> Iterator[str]:
    return (key[1:] for table in tables for key in table.columns if key.startswith(STAR))


def _combined(found: Sequence[_Evidence], upstream: dict[str, Table]) -> Table:
    """Every column that some file gives. It is closed if a file that is not outdated lists all."""
    defined = [_expanded(it.table, upstream) for it in found if it.is_definition]
    edited_at = max((_saved_at(it.path) for it in found if it.is_definition), default=0)
    others = [it for it in found if not it.is_definition]
    current = (
        it for it in others if not it.is_built or _saved_at(it.path) > edited_at - CLOCK_SLACK_S
    )
    is_closed = bool(defined) and not any(it.is_open for it in defined)
    is_closed |= any(not it.table.is_open for it in current)
    table = reduce(Table.joining, [*defined, *(it.table for it in others)])
    spelt = {key: it for table in defined for key, it in table.columns.items()}
    columns = {key: replace(spelt.get(key, it), type=it.type) for key, it in table.columns.items()}
    files = table.files | {it.path for it in found}
    return Table(table.name, columns, not is_closed, is_declared=True, files=files)


def _expanded(table: Table, upstream: dict[str, Table]) -> Table:
    own = {key: it for key, it in table.columns.items() if not key.startswith(STAR)}
    unknown = Table(table.name, is_open=True)
    starred = (upstream.get(key, unknown) for key in _stars([table]))
    return reduce(Table.joining, starred, replace(table, columns=own))


def _saved_at(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else float("inf")


DBT = Source(
    "dbt models",
    lambda name: name.endswith((".sql", ".yml", ".yaml", ".csv")) or name == "catalog.json",
    _read,
    reads_ignored=True,
    marker=PROJECT_FILE,
)
