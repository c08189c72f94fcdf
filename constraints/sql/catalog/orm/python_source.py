"""Make a source of the schema from a reader of Python modules."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from ....language import Site, Workspace
from ....orm.model import TableDefinition, is_test_file
from ....orm.static import Module, Modules
from ....python.environment import find_environment
from ..files import Files, file_version, read_text
from ..source import Reading, Source
from ..tables import Column, Create, Name, Script, Table, spelled

Reader = Callable[[Modules, Sequence[Module], str], Reading]
"""Reads the marked modules, for a dialect."""


def python_source(
    name: str, framework: re.Pattern[str], is_marked: Callable[[Path, str], bool], reader: Reader
) -> Source:
    """A source that reads the files with a mark, and again once a file that it saw has changed.

    None is parsed unless one of them names the `framework`.
    """

    def names_framework(files: Files, path: Path) -> bool:
        return bool(framework.search(files.text(path)))

    def has_mark(files: Files, path: Path) -> bool:
        return not is_test_file(path, files.root) and is_marked(path, files.text(path))

    def read(files: Files) -> Reading:
        marked = [it for it in files.paths if files.parsed(it, has_mark)]
        if not any(files.parsed(it, names_framework) for it in marked):
            return Reading()
        key, seen = (marked[0], name), dict[Path, Hashable]()
        if known := files.results.get(key):
            (paths, versions), reading = known[1]
            if paths == marked and all(files.versions.get(k) == v for k, v in versions.items()):
                return reading
        modules = _modules(files, marked[0], seen)
        reading = reader(modules, [*filter(None, map(modules.at, marked))], files.dialect)
        files.results[key] = None, ((marked, seen), reading)
        return reading

    return Source(name, lambda name: name.endswith(".py"), read)


def _modules(files: Files, first: Path, seen: dict[Path, Hashable]) -> Modules:
    """The project's modules. `seen` is given the version of each of its files that is asked for."""
    root = files.root if files.root.is_dir() else files.root.parent
    environment = find_environment(Site("", path=first, workspace=Workspace(root)))
    libraries = environment.site_packages

    def read(path: Path) -> str | None:
        if path not in files and any(map(path.is_relative_to, libraries)):
            return read_text(path) if file_version(path) else None
        seen[path] = files.versions.get(path)
        return files.text(path) if path in files else None

    modules = Modules(read, [root, *environment.import_roots], libraries)
    modules.give_way = files.give_way
    return modules


@dataclass(frozen=True, eq=False)
class MigrationsReading(Reading):
    """The SQL in a migration is written for a schema of the past, so no name is wrong there."""

    folders: frozenset[Path] = frozenset()

    def differs_in(self, file: Path) -> bool:
        return file.parent in self.folders and file.suffix == ".py"

    def seen_from(self, file: Path) -> Reading:
        tables = (
            it.table for script in self.scripts for it in script.changes if isinstance(it, Create)
        )
        changes = (Create(replace(it, is_open=True, is_declared=True)) for it in tables)
        return Reading((Script(tuple(changes), is_partial=True),))


def name_of(name: str, schema: str | None = None) -> Name:
    return Name.of([spelled(it) for it in (schema, name) if it])


def as_table(definition: TableDefinition, own: Callable[[Path], bool]) -> Table:
    """The catalog's table. Its files are those that are the project's `own`."""
    name, files = name_of(definition.name, definition.schema), filter(own, definition.files)
    table = Table(name, is_open=definition.is_open, is_declared=True, files=frozenset(files))
    return table.adding(*(Column(spelled(name), sql) for name, sql in definition.columns.items()))


def scripts_of(tables: Iterable[Table], gaps: Sequence[str]) -> tuple[Script, ...]:
    """One script for the tables of each file, the project's first. With gaps they are partial."""

    def path_of(table: Table) -> Path | None:
        return min(table.files, default=None)

    ordered = sorted(tables, key=lambda it: (not it.files, str(path_of(it))))
    groups = groupby(ordered, path_of)
    return tuple(Script(tuple(map(Create, it)), path, is_partial=bool(gaps)) for path, it in groups)


def note_on(subject: str, gaps: Sequence[str]) -> str:
    return f"{subject} may have further tables, since {gaps[0]}." if gaps else ""
