"""Tell from a Python or Rust file that its queries may name tables outside the project's schema."""

import re

_IMPORT = re.compile(r"(?m)^[ \t]*(?:import|from|use|extern crate)[ \t]+(.*)")
_DRIVERS = {
    "sqlite": "sqlite3 aiosqlite apsw rusqlite",
    "postgres": "psycopg psycopg2 asyncpg pg8000 tokio_postgres",
    "mysql": "pymysql MySQLdb aiomysql mysql_async",
    "tsql": "pymssql tiberius",
    "oracle": "oracledb cx_Oracle",
    "bigquery": "bigquery pandas_gbq",
    "snowflake": "snowflake",
    "clickhouse": "clickhouse_connect clickhouse_driver",
    "trino": "trino",
}
_USUAL = ("sqlite", "postgres", "mysql")
"""A project whose dialect is not known most likely has its schema in one of these."""
_ENGINES = (
    "duckdb pyspark polars datafusion pandasql awswrangler pyathena cassandra scylla cosmos "
    "couchbase influxdb surrealdb simple_salesforce wmi osquery"
)
"""They query data frames, files or a service, whatever database the project has."""
_FRAME_TABLE = re.compile(r"""\.to_sql\(\s*(?:name\s*=\s*)?["'](\w+)["']""")


def imports_another_database(source: str, dialect: str) -> bool:
    """Whether a file imports a query engine, or the driver of another dialect than this one."""
    own = _USUAL if dialect == "auto" else (dialect,)
    others = " ".join([_ENGINES, *(it for name, it in _DRIVERS.items() if name not in own)])
    imported = re.findall(r"\w+", " ".join(_IMPORT.findall(source)))
    return not set(others.split()).isdisjoint(imported)


def frame_tables(source: str) -> list[str]:
    """The tables that a file has pandas write, with whatever columns the data frame has."""
    return _FRAME_TABLE.findall(source)
