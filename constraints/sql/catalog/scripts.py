"""A source of the schema: SQL scripts, among them snapshots and migrations."""

import logging
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..dialects import DIALECTS
from .ddl import read_ddl
from .files import Files
from .migrations import in_running_order, is_down, is_versioned, up_section
from .source import Reading, Source
from .tables import SchemaUnreadable, Script, decoding_error

SCRIPT_SUFFIXES = (
    *(".sql", ".ddl", ".pgsql", ".psql", ".mysql", ".tsql"),
    *(f".sql.{dialect}" for dialect in DIALECTS),
)


@dataclass(frozen=True, eq=False)
class _ScriptsReading(Reading):
    root: Path = Path()
    by_path: dict[Path, Script] = field(default_factory=dict)

    def differs_in(self, file: Path) -> bool:
        is_script = file.name.lower().endswith(SCRIPT_SUFFIXES) and file.is_relative_to(self.root)
        return file in self.by_path or (is_script and is_versioned(file.relative_to(self.root)))

    def seen_from(self, file: Path) -> Reading:
        return replace(self, scripts=in_running_order(self.by_path, self.root, file))


def _read(files: Files) -> Reading:
    upward = (it for it in files.paths if not is_down(it.relative_to(files.root)))
    found = {path: it for path in upward if (it := files.parsed(path, _script))}
    if files.root in files and not found:
        cause = f"{files.root} is not SQL or a SQLite file."
        raise SchemaUnreadable(cause, "Name another source in `sql.schema`.")
    found = {path: it for path, it in found.items() if it.changes or it.is_partial}
    scripts = in_running_order(found, files.root, None)
    return _ScriptsReading(scripts, bool(found), root=files.root, by_path=found)


def _script(files: Files, path: Path) -> Script | None:
    """Read a script. None if the file is something else."""
    text = files.text(path)
    if text.startswith("PGDMP"):  # pg_dump's archive holds a DROP for each CREATE.
        return None
    script = replace(read_ddl(up_section(text), files.dialect), path=path)
    has_ddl = bool(script.changes) or script.is_garbled
    if "\0" in text[:1000] and not has_ddl:
        return None
    if error := decoding_error([script]):
        logging.getLogger(__name__).warning("%s", error)
    return replace(script, is_partial=True) if has_ddl and files.is_cut(path) else script


SCRIPTS = Source("SQL scripts", lambda name: name.endswith(SCRIPT_SUFFIXES), _read)
