"""Read the schema in one file: a script, or a SQLite database."""

import json
import re
import sqlite3
import time
from collections.abc import Hashable
from contextlib import closing
from pathlib import Path

from .changes import Create, Script
from .ddl import read_ddl
from .migrations import up_section
from .tables import Column, Name, Table, Unreadable

SCRIPT_SUFFIXES = (".sql", ".ddl", ".pgsql", ".psql", ".mysql", ".tsql")
DATABASE_SUFFIXES = (".sqlite", ".sqlite3", ".db", ".db3")
MAX_SCRIPT_BYTES = 8_000_000

_CLOCK_TICK_S = 0.05


def stamp(path: Path) -> Hashable:
    """A value that changes when the file or folder does."""
    try:
        status = path.stat()
    except OSError:
        return None
    if abs(time.time() - status.st_mtime) < _CLOCK_TICK_S:
        return object()  # It may change again without its time moving on.
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def journal_of(database: Path) -> Path:
    return database.with_name(f"{database.name}-wal")


def read_file(path: Path, dialect: str) -> Script | None:
    """None if it is neither text nor a SQLite database."""
    try:
        with path.open("rb") as file:
            if file.read(16) == b"SQLite format 3\0":
                return _read_database(path)
            file.seek(0)
            data = file.read(MAX_SCRIPT_BYTES)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise Unreadable(
            f"The schema in {path} cannot be read ({cause}). "
            "Mend the file, or name other sources in `sql.schema`."
        ) from None
    if data.startswith(b"PGDMP"):  # pg_dump's archive holds a DROP for each CREATE.
        return None
    text = _decoded(data)
    changes = read_ddl(up_section(re.sub(r"\r\n?", "\n", text)), dialect)
    if "\0" in text[:1000] and (not changes or path.suffix.lower() in DATABASE_SUFFIXES):
        return None
    return Script(changes, path, is_partial=bool(changes) and len(data) == MAX_SCRIPT_BYTES)


def _decoded(data: bytes) -> str:
    """With no byte order mark, UTF-16 is known by its many NULs, and not by a stray one."""
    encoding = json.detect_encoding(data)
    is_stray = encoding.endswith(("-be", "-le")) and 10 * data.count(0) < len(data)
    return data.decode("utf-8" if is_stray else encoding, errors="replace")


def _read_database(path: Path) -> Script:
    # Even a reader leaves files beside a database in WAL mode, unless it is told not to look.
    mode = "mode=ro" if journal_of(path).exists() else "mode=ro&immutable=1"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", 1, uri=True)) as database:
        database.execute("PRAGMA trusted_schema = OFF")
        listed = database.execute(
            "SELECT name FROM sqlite_master "
            "WHERE type IN ('table', 'view') AND substr(name, 1, 7) != 'sqlite_'"
        )
        tables = [_read_table(database, name) for (name,) in listed.fetchall()]
    return Script(tuple(map(Create, tables)), path, "sqlite")


def _read_table(database: sqlite3.Connection, name: str) -> Table:
    try:
        rows = database.execute("SELECT name, type FROM pragma_table_xinfo(?)", [name]).fetchall()
    except sqlite3.OperationalError:  # A broken view, or a table that needs an extension.
        return Table(Name(_spelling(name)), is_open=True)
    columns = (Column(_spelling(it), re.split(r"\W", kind.lower())[0]) for it, kind in rows)
    return Table(Name(_spelling(name)), is_declared=True).adding(*columns)


def _spelling(name: str) -> str:
    return name if name.isidentifier() else '"' + name.replace('"', '""') + '"'
