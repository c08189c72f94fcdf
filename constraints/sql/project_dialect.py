"""Tell a project's dialect from its files: its tools' settings, or else its database driver."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any

from cachetools import TTLCache, cached

from ..language import Workspace
from ..tools.folders import is_not_source, list_folder
from .documents import at, items_of, list_of, read_text, read_yaml

MAX_SUBFOLDERS = 30
FRESH_S = 2

_ALIASES = {
    "postgres": "postgresql postgis pgsql psql pg cockroachdb cockroach greenplum timescaledb",
    "mysql": "mariadb",
    "sqlite": "sqlite3 spatialite",
    "tsql": "mssql sqlserver synapse",
    "spark": "sparksql glue",
    **dict.fromkeys(("athena", "bigquery", "clickhouse", "databricks", "doris", "dremio"), ""),
    **dict.fromkeys(("duckdb", "exasol", "fabric", "hive", "materialize", "oracle", "presto"), ""),
    **dict.fromkeys(("redshift", "risingwave", "singlestore", "snowflake", "starrocks"), ""),
    **dict.fromkeys(("teradata", "trino"), ""),
}
_DRIVERS = {
    "postgres": "psycopg psycopg2 psycopg-binary psycopg2-binary asyncpg aiopg pg8000 postgres "
    "tokio-postgres deadpool-postgres pg pg-promise @neondatabase/serverless @vercel/postgres",
    "mysql": "mysqlclient pymysql aiomysql asyncmy mysql-connector-python mariadb mysql mysql2 "
    "mysql-async @planetscale/database",
    "sqlite": "aiosqlite apsw rusqlite libsql sqlite sqlite3 better-sqlite3 @libsql/client",
    "tsql": "pymssql mssql-python mssql-django tiberius mssql tedious",
    "oracle": "oracledb cx-oracle oracle",
    "duckdb": "duckdb duckdb-engine @duckdb/node-api",
    "bigquery": "google-cloud-bigquery sqlalchemy-bigquery @google-cloud/bigquery",
    "snowflake": "snowflake-connector-python snowflake-sqlalchemy snowflake-sdk",
    "clickhouse": "clickhouse clickhouse-connect clickhouse-driver @clickhouse/client",
    "redshift": "redshift-connector sqlalchemy-redshift",
    "databricks": "databricks-sql-connector",
    "trino": "trino",
    "spark": "pyspark",
    "auto": "pyodbc odbc-api odbc",
}
_BY_NAME = {it: name for name, others in _ALIASES.items() for it in (name, *others.split())}
_BY_DRIVER = {it: name for name, drivers in _DRIVERS.items() for it in drivers.split()}
_BY_DRIVER |= {f"dbt-{name}": dialect for name, dialect in _BY_NAME.items()}
_TOOLKITS = {"sqlx", "diesel", "diesel-async", "sea-orm", "refinery"}
"""Crates whose features choose the driver."""
_OPTIONAL = re.compile(r"(?i)dev|test|optional|group|peer")
_SIDELINE = re.compile(r"(?i)(?:test|example|doc|benchmark|sample)s?")


@dataclass(frozen=True)
class Choice:
    dialect: str = "auto"
    reason: str = ""
    """What says so, such as `prisma/schema.prisma`."""


@dataclass(frozen=True)
class _Folder:
    path: Path
    workspace: Workspace

    def text(self, name: str) -> str:
        file = self.path / name
        is_readable = os.access(file, os.R_OK) and file.is_file()
        if not is_readable or self.workspace.forbids(file):
            return ""
        return read_text(file)

    def toml(self, name: str) -> Any:
        with suppress(ValueError, RecursionError):
            return tomllib.loads(self.text(name))

    def matching(self, pattern: str) -> list[str]:
        found = self.path.glob(pattern) if os.access(self.path / Path(pattern).parent, 0) else ()
        return sorted(it.relative_to(self.path).as_posix() for it in found)


_Clues = Iterator[tuple[str, str]]
"""Dialects, each with the file that names it. `auto` stands for one that cannot be told."""


def project_dialect(file: Path | None, workspace: Workspace) -> Choice:
    """The dialect for a file: by its own name, or the nearest folder above it that tells one."""
    if (root := workspace.root) is None:
        return Choice()
    file = file if file and file.is_relative_to(root) else root / "any"
    return _choice(root, file, workspace)


@cached(TTLCache(256, FRESH_S), key=lambda root, file, workspace: (root, file), lock=Lock())
def _choice(root: Path, file: Path, workspace: Workspace) -> Choice:
    folders = [it for it in file.parents if it.is_relative_to(root)]
    if dialect := _named(*(it[1:] for it in file.suffixes)):
        return Choice(dialect, "the file's name")
    for folder in folders:
        if clues := _clues_in(_Folder(folder, workspace)):
            return _agreed(clues, root)
        if folder != root and (dialect := _named(folder.name)):
            return Choice(dialect, "the folder's name")
    with suppress(OSError):  # As for queries/ beside backend/.
        beside = (it for it in sorted(list_folder(root).folders) if not is_not_source(it))
        beside = (it for it in beside if not _SIDELINE.fullmatch(it.name))
        found = (_clues_in(_Folder(it, workspace)) for it in islice(beside, MAX_SUBFOLDERS))
        return _agreed([clue for clues in found for clue in clues], root)
    return Choice()


def _clues_in(folder: _Folder) -> list[tuple[str, Path]]:
    """The clues of the first kind that the folder has."""
    kinds: list[Callable[[_Folder], _Clues]] = [_sqlfluff, _dbt, _prisma, _django, _drivers]
    found = ([(it, folder.path / name) for it, name in kind(folder)] for kind in kinds)
    return next(filter(None, found), [])


def _agreed(clues: list[tuple[str, Path]], root: Path) -> Choice:
    if len({dialect for dialect, _ in clues}) != 1 or clues[0][0] == "auto":
        return Choice()
    return Choice(clues[0][0], clues[0][1].relative_to(root).as_posix())


def _named(*names: object) -> str:
    """The dialect for the last of the names that means one, or "" if none does."""
    return next(filter(None, (_BY_NAME.get(str(it).lower()) for it in reversed(names))), "")


def _sqlfluff(folder: _Folder) -> _Clues:
    named = at(folder.toml("pyproject.toml"), "tool", "sqlfluff", "core", "dialect")
    if dialect := _named(named):
        yield dialect, "pyproject.toml"
        return
    for name in ".sqlfluff", "tox.ini", "setup.cfg":
        section = re.search(r"(?ms)^\[sqlfluff\](.*?)(?:^\[|\Z)", folder.text(name))
        lines = re.findall(
            r"(?im)^[ \t]*dialect[ \t]*[=:][ \t]*(\w+)", section[1] if section else ""
        )
        if dialect := _named(*lines):
            yield dialect, name
            return


def _dbt(folder: _Folder) -> _Clues:
    """The adapter of the profile's target. Nothing else is taken from a file with passwords."""
    if not (project := folder.text("dbt_project.yml")):
        return
    named = re.findall(r"""(?m)^profile:[ \t]*["']?([^"'#\n]*[^"'#\s])""", project)
    homes = [os.environ.get("DBT_PROFILES_DIR"), folder.path, Path.home() / ".dbt"]
    for home in filter(None, homes if named else ()):
        text = _Folder(Path(home), folder.workspace).text("profiles.yml")
        if profile := at(read_yaml(text), named[0]):
            outputs = dict(items_of(at(profile, "outputs")))
            chosen = outputs.get(str(at(profile, "target")))
            for output in [chosen] if chosen else outputs.values():
                yield _named(at(output, "type")) or "auto", "dbt_project.yml"
            return


def _prisma(folder: _Folder) -> _Clues:
    schemas = [*folder.matching("prisma/*.prisma"), *folder.matching("prisma/schema/*.prisma")]
    for name in "schema.prisma", *schemas, "prisma/migrations/migration_lock.toml":
        providers = re.findall(r'(?m)^[^/#\n]*\bprovider[ \t]*=[ \t]*"(\w+)"', folder.text(name))
        if dialect := _named(*providers):
            yield dialect, name
            return


def _django(folder: _Folder) -> _Clues:
    """Every engine in the settings. SQLite is often for development alone, so drivers count too."""
    named = re.search(r"""SETTINGS_MODULE["'],\s*["']([\w.]+)""", folder.text("manage.py"))
    if not named:
        return
    module = "/".join(filter(None, named[1].split(".")))
    package = module.rpartition("/")[0] if "settings/" in module else module
    engines = set[str]()
    for name in dict.fromkeys([f"{module}.py", *folder.matching(f"{package}/*.py")]):
        text = re.sub(r"(?m)^[ \t]*#.*", "", folder.text(name))
        for engine in re.findall(r"""ENGINE["'\]]*\s*[:=]\s*["']([\w.]+)""", text):
            if "session" not in engine and "search" not in engine:
                engines.add(dialect := _named(*re.split(r"[._]", engine)) or "auto")
                yield dialect, name
    if engines == {"sqlite"}:
        yield from _drivers_among(folder, with_optional=True)


def _drivers(folder: _Folder) -> _Clues:
    """An optional driver chooses no dialect, but it may show that the project has two."""
    if any(_drivers_among(folder, with_optional=False)):
        yield from _drivers_among(folder, with_optional=True)


def _drivers_among(folder: _Folder, *, with_optional: bool) -> _Clues:
    for name, packages in _dependencies(folder, with_optional):
        for package in packages:
            key = re.sub(r"[_.]", "-", re.split(r"[^\w.@/-]", package.strip().lower())[0])
            if dialect := _BY_DRIVER.get(key):
                yield dialect, name


def _dependencies(folder: _Folder, with_optional: bool) -> Iterator[tuple[str, Iterable[str]]]:
    """Each manifest with its requirements."""
    for name in "pyproject.toml", "Pipfile", "Cargo.toml":
        yield name, _listed(folder.toml(name), with_optional)
    with suppress(ValueError, RecursionError):
        yield "package.json", _listed(json.loads(folder.text("package.json")), with_optional)
    usual = (f"requirements{it}.txt" for it in ("", "-dev", "-prod", "_dev", "_prod"))
    for name in *usual, "requirements.in", *folder.matching("requirements/*.txt"):
        if with_optional or not _OPTIONAL.search(name):
            yield name, folder.text(name).splitlines()


def _listed(manifest: Any, with_optional: bool) -> Iterator[str]:
    """The packages under each key that speaks of dependencies."""
    for key, value in items_of(manifest):
        if _OPTIONAL.search(key) and not with_optional:
            continue
        if key in ("project", "tool", "poetry", "uv", "workspace"):
            yield from _listed(value, with_optional)
        elif key == "group":  # Poetry's.
            yield from (it for _, group in items_of(value) for it in _listed(group, True))
        elif re.search(r"(?i)dependenc|^(?:dev-)?packages$", key):
            yield from _packages(value)


def _packages(listed: Any) -> Iterator[str]:
    """The entries of a list or of named lists, or the keys of a table."""
    yield from (it for it in list_of(listed) if isinstance(it, str))
    for key, value in items_of(listed):
        if key in _TOOLKITS:
            yield from (it.removeprefix("sqlx-") for it in _packages(at(value, "features")))
        else:
            yield from _packages(value) if isinstance(value, list) else [key]
