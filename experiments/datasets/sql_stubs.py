"""An exercise whose answer is a query, and the schema that goes with it."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from ..problem import Scene
from .exercise import Exercise

STUB_FILE, SCHEMA_FILE = "query.sql", "schema.sql"


@dataclass(frozen=True)
class SqlExercise(Exercise):
    schema: str = SCHEMA_FILE
    """The absolute path of a database, or the name of a file in the workspace."""

    def stage(self, folder: Path) -> Scene:
        sql = {"dialect": "sqlite", "schema": [str(folder / self.schema)]}
        return replace(super().stage(folder), settings={"sql": sql})


def schema_of(database: Path) -> str:
    """Its `CREATE` statements. Raises `ValueError`."""
    address = f"{database.as_uri()}?mode=ro&immutable=1"
    query = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'view')"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            statements = [f"{sql};\n" for (sql,) in connection.execute(query)]
    except sqlite3.Error as error:
        raise ValueError(f"{database} cannot be read ({error}). Name a SQLite file.") from None
    if not statements:
        raise ValueError(f"{database} has no tables. Name the database that the query is for.")
    return "".join(statements)
