"""With no setting, the dialect follows from the project's files."""

import pytest

from treecoder.constraints.sql.catalog import dialect_of
from treecoder.constraints.sql.doctor import doctor_checks

PRISMA = 'generator c {\n  provider = "prisma-client-js"\n}\ndatasource db {\n  provider = "%s"\n}'
MANAGE = {"manage.py": 'os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")\n'}
DBT = {"dbt_project.yml": "name: yard\nprofile: 'yard'  # Voilà\n"}
PROFILES = """
other: {target: dev, outputs: {dev: {type: duckdb}}}
yard:
  target: prod
  outputs:
    dev: {type: postgres}
    prod: {type: snowflake, password: hunter2}
"""
PSYCOPG = {"pyproject.toml": '[project]\ndependencies = ["rich", "psycopg[binary]>=3"]\n'}


def engine(name):
    return f'DATABASES = {{\n    "default": {{"ENGINE": "django.db.backends.{name}"}}\n}}\n'


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setattr("pathlib.Path.home", lambda: folder)
    monkeypatch.delenv("DBT_PROFILES_DIR", raising=False)
    return folder


@pytest.mark.parametrize("is_from_windows", [False, True])
@pytest.mark.parametrize(
    ("files", "dialect"),
    [
        ({}, "auto"),
        ({"prisma/schema.prisma": PRISMA % "postgresql"}, "postgres"),
        ({"prisma/schema/main.prisma": PRISMA % "sqlserver"}, "tsql"),
        ({"prisma/migrations/migration_lock.toml": 'provider = "mysql"\n'}, "mysql"),
        (MANAGE | {"shop/settings.py": engine("postgresql")}, "postgres"),
        (MANAGE | {"shop/settings/base.py": engine("mysql")}, "mysql"),
        (MANAGE | {"shop/settings.py": engine("sqlite3")}, "sqlite"),
        (MANAGE | {"shop/settings.py": engine("sqlite3")} | PSYCOPG, "auto"),
        (MANAGE | {"shop/settings.py": "DATABASES = from_url()"} | PSYCOPG, "postgres"),
        (DBT | {"profiles.yml": PROFILES}, "snowflake"),
        (DBT | {"profiles.yml": PROFILES.replace("t: prod", "t: '{{ env }}'")}, "auto"),
        (DBT | {"requirements.txt": "dbt-core\ndbt_bigquery==1.8\n"}, "bigquery"),
        ({".sqlfluff": "[sqlfluff]\ndialect = sparksql\n"} | PSYCOPG, "spark"),
        ({".sqlfluff": "[sqlfluff]\ndialect = ansi\n"} | PSYCOPG, "postgres"),
        ({"pyproject.toml": '[tool.sqlfluff.core]\ndialect = "tsql"\n'}, "tsql"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\nPyMySQL = "^1"\n'}, "mysql"),
        ({"pyproject.toml": '[project]\nname = "mysql"\nkeywords = ["sqlite"]\n'}, "auto"),
        ({"pyproject.toml": '[project.optional-dependencies]\npostgres = ["psycopg"]'}, "auto"),
        ({"examples/requirements.txt": "aiosqlite\n"}, "auto"),
        (PSYCOPG | {"requirements-dev.txt": "aiosqlite\n"}, "auto"),
        ({"requirements.txt": "# psycopg2\noracledb\n"}, "oracle"),
        ({"Cargo.toml": '[dependencies]\nsqlx = { features = ["postgres"] }\n'}, "postgres"),
        ({"Cargo.toml": '[workspace.dependencies.rusqlite]\nversion = "1"\n'}, "sqlite"),
        ({"package.json": '{"dependencies": {"mysql2": "3"}}'}, "mysql"),
        ({"backend/requirements.txt": "asyncpg\n"}, "postgres"),
        ({"package.json": "{", "Cargo.toml": "[", ".sqlfluff": "\0", "manage.py/a": ""}, "auto"),
    ],
)
def test_the_projects_files_tell_the_dialect(project, files, dialect, is_from_windows):
    if is_from_windows:
        files = {at: it.replace("\n", "\r\n").encode("utf-8-sig") for at, it in files.items()}
    project.write(files)
    assert dialect_of(project.site()) == dialect


def test_a_dbt_profile_may_be_the_users_own(project, home):
    (home / ".dbt").mkdir()
    (home / ".dbt/profiles.yml").write_text(PROFILES)
    project.write(DBT)
    assert dialect_of(project.site()) == "snowflake"


def test_the_setting_and_then_the_nearest_clue_win(project):
    project.write(PSYCOPG | {"app/package.json": '{"dependencies": {"mssql": "1"}}'})
    files = "a.sql", "app/q/a.sql", "ddl/mysql/a.sql", "a.tsql"
    dialects = [dialect_of(project.site(file=it)) for it in files]
    assert dialects == ["postgres", "tsql", "mysql", "tsql"]
    assert dialect_of(project.site(dialect="duckdb")) == "duckdb"


def test_an_excluded_file_tells_nothing(project):
    project.write({"requirements.txt": "asyncpg"})
    assert dialect_of(project.site(excluded=["requirements.txt"])) == "auto"


def test_a_camel_case_name_keeps_its_quotes_with_prisma_on_postgresql(project):
    migration = 'CREATE TABLE "Ticket" ("id" SERIAL, "createdAt" TIMESTAMP(3));'
    project.write({"prisma/schema.prisma": PRISMA % "postgresql"})
    project.write({"prisma/migrations/20240101000000_init/migration.sql": migration})
    before = 'SELECT t.id FROM "Ticket" t ORDER BY t.'
    assert project.judge('"createdAt";', before) == "passed"
    assert project.judge("createdAt;", before) == "rejected"
    assert [*doctor_checks(project.site())][1].detail == "postgres, from prisma/schema.prisma."
