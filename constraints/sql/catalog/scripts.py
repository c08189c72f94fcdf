"""A source of the schema: SQL scripts, among them snapshots and migrations."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from ..dialects import DIALECTS
from .files import Files
from .migrations import (
    external_tables,
    in_running_order,
    is_down,
    is_migration,
    is_versioned,
    read_upward,
    series_of,
)
from .source import Reading, Source
from .tables import AddColumn, Create, SchemaUnreadable, Script, decoding_error

SCRIPT_SUFFIXES = (
    *(".sql", ".ddl", ".pgsql", ".psql", ".mysql", ".tsql"),
    *(f".sql.{dialect}" for dialect in DIALECTS),
)
_SNAPSHOT = re.compile(
    r"(?i)(?<![a-z])(?:schemas?|structure|ddl|tables|dump)(?![a-z])|(?:^|/)(?:db|database)\.[^/]*$"
)
SIDELINE = re.compile(
    r"(?i)(?<![a-z])(?:tests?|testdata|fixtures?|examples?|docs?|scratch|te?mp|ad.?hoc)(?![a-z])"
)
_TOO_LARGE = (
    "{} is too large to be read in full. Name a smaller source, such as a dump with no data, in "
    "`sql.schema`."
)


@dataclass(frozen=True, eq=False)
class _ScriptsReading(Reading):
    root: Path = Path()
    by_path: Mapping[PurePath, Script] = field(default_factory=dict)
    is_named: bool = False

    def differs_in(self, file: Path) -> bool:
        if not (self.by_path and file.is_relative_to(self.root)):
            return False
        own = file.relative_to(self.root)
        is_script = file.name.lower().endswith(SCRIPT_SUFFIXES)
        return own in self.by_path or (is_script and is_versioned(own))

    def seen_from(self, file: Path) -> Reading:
        own = file.relative_to(self.root)
        return replace(self, scripts=in_running_order(self.by_path, own, is_named=self.is_named))


def _read(files: Files) -> Reading:
    paths: dict[PurePath, Path] = {it.relative_to(files.root): it for it in files.paths}
    upward = ((name, path) for name, path in paths.items() if not is_down(name, paths))
    found = {name: it for name, path in upward if (it := files.parsed(path, _script))}
    if files.root in files and not found:
        cause = f"{files.root} is not SQL or a SQLite file."
        raise SchemaUnreadable(cause, "Name another source in `sql.schema`.")
    found = {name: it for name, it in found.items() if it.changes or it.is_partial}
    cut = [it.path.name for it in found.values() if it.path and it.is_partial > it.is_garbled]
    return _ScriptsReading(
        in_running_order(found, None, is_named=files.is_named),
        is_complete=files.is_named or _is_whole_schema(found),
        note=_TOO_LARGE.format(cut[0]) if cut else "",
        root=files.root,
        by_path=found,
        is_named=files.is_named,
    )


def _script(files: Files, path: Path) -> Script | None:
    """Read a script. None if the file is something else."""
    text = files.text(path)
    if text.startswith("PGDMP"):  # pg_dump's archive holds a DROP for each CREATE.
        return None
    # A project may keep scripts for other databases than its own, and `auto` lexes them all.
    dialect = files.dialect if files.is_dialect_set else "auto"
    script = replace(read_upward(text, dialect), path=path)
    has_ddl = bool(script.changes) or script.is_garbled
    if "\0" in text[:1000] and not has_ddl:
        return None
    if error := decoding_error([script]):
        logging.getLogger(__name__).warning("%s", error)
    return replace(script, is_partial=True) if has_ddl and files.is_cut(path) else script


def _is_whole_schema(scripts: Mapping[PurePath, Script]) -> bool:
    """Do some of the scripts set out to make every table, unlike a fixture or a one-off job?

    A snapshot does by its name, and a tool's migrations unless their start is missing. Other
    scripts must make several tables together, and use few from elsewhere.
    """
    migrations, groups = list[Script](), defaultdict[object, list[Script]](list)
    for path, script in scripts.items():
        if is_migration(path, script):
            migrations += [] if SIDELINE.search(str(path.parent)) else [script]
        elif SIDELINE.search(str(path)):
            continue
        elif _SNAPSHOT.search(path.as_posix()) and script.declared:
            return True
        elif is_versioned(path):
            groups[series_of(path)].append(script)
        else:
            is_one_table = script.declared == {path.stem.lower()}
            groups[path.parent if is_one_table else path].append(script)
    changes = [change for script in migrations for change in script.changes]
    made = {it.table.name.key for it in changes if isinstance(it, Create)}
    is_whole = all(it.name.key in made for it in changes if isinstance(it, AddColumn))
    return (is_whole and any(it.declared for it in migrations)) or any(
        sum(len(it.declared) for it in group) > max(1, 2 * len(external_tables(group)))
        for group in groups.values()
    )


SCRIPTS = Source("SQL scripts", lambda name: name.endswith(SCRIPT_SUFFIXES), _read)
