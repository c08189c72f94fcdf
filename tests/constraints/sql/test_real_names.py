"""No real table or column is rejected for the way in which a project keeps its scripts."""

import pytest

from treecoder.constraints.sql.doctor import doctor_checks

BOOKS = "CREATE TABLE books (id int, title text);\n"
LOANS = "CREATE TABLE loans (due date);\n"
DROP = "DROP TABLE books;\n"


@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        ({"backup.sql": BOOKS}, "doubted"),
        ({"a.sql": BOOKS, "b.sql": LOANS}, "doubted"),
        ({"scripts/2024-03-01_backup.sql": BOOKS}, "doubted"),
        ({"tests/fixtures/schema.sql": BOOKS + LOANS}, "doubted"),
        ({"nightly.sql": f"{BOOKS}{LOANS}INSERT INTO books SELECT * FROM stock;"}, "doubted"),
        ({"migrations/7_a.sql": f"{BOOKS}ALTER TABLE stock ADD a int;"}, "doubted"),
        ({"schema.sql": BOOKS, "db/migrate/20240101_shelves.rb": ""}, "doubted"),
        ({"schema.sql": BOOKS, "backup.sql": LOANS}, "rejected"),
        ({"library.sql": BOOKS + LOANS}, "rejected"),
        ({"db/books.sql": BOOKS, "db/loans.sql": LOANS}, "rejected"),
        ({"migrations/1_a.sql": BOOKS}, "rejected"),
        ({"db/1_a.sql": BOOKS, "db/2_b.sql": LOANS}, "rejected"),
    ],
)
def test_only_a_whole_schema_vetoes_a_table(project, files, outcome):
    project.write(files)
    assert project.judge("SELECT 1 FROM shelves;") == outcome
    assert project.judge("SELECT isbn FROM books;") == "rejected"
    assert ("ranked lower" in next(doctor_checks(project.site())).detail) == (outcome == "doubted")


def test_one_table_above_the_cursor_is_no_whole_schema(project):
    assert project.judge("SELECT 1 FROM shelves;", BOOKS) == "doubted"
    assert project.judge("SELECT 1 FROM shelves;", BOOKS + LOANS) == "rejected"


@pytest.mark.parametrize("name", ["drill_down.sql", "views/top-down.sql", "db/2_drill_down.sql"])
def test_a_name_that_ends_in_down_is_no_down_step_by_itself(project, name):
    project.write({"db/1_a.sql": BOOKS, name: LOANS + DROP})
    assert project.tables() == {"books": "id title", "loans": "due"}


@pytest.mark.parametrize(
    ("up", "down"),
    [
        ("1_a_up.sql", "1_a_down.sql"),
        ("1_a.sql", "1_a_rollback.sql"),
        ("1.a.sql", "1.a.rollback.sql"),
        ("1.do.a.sql", "1.undo.a.sql"),
    ],
)
def test_a_down_step_is_left_out(project, up, down):
    project.write({f"migrations/{up}": BOOKS, f"migrations/{down}": DROP + LOANS})
    assert project.tables() == {"books": "id title"}


@pytest.mark.parametrize(
    "name", ["scripts/2024-03-01_cleanup.sql", "20240301_cleanup.sql", "db/2024_03_01_cleanup.sql"]
)
def test_a_dated_script_drops_nothing_of_the_migrations(project, name):
    project.write({"db/001_a.sql": BOOKS + LOANS, name: f"{DROP}ALTER TABLE loans DROP due;"})
    assert project.tables() == {"books": "id title", "loans": "due"}


def test_a_dated_migration_does(project):
    project.write({"schema.sql": BOOKS + LOANS, "migrations/2024-03-01_cleanup.sql": DROP})
    assert project.tables() == {"loans": "due"}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("up", "down"),
    [
        ("", "---- create above / drop below ----"),
        ("-- +goose Up", "-- +goose Down"),
        ("-- +migrate Up", "-- +migrate Down notransaction"),
        ("-- migrate:up", "-- migrate:down transaction:false"),
        ("-- Up Migration", "-- Down Migration"),
        ("# --- !Ups", "# --- !Downs"),
        ("-- !Ups", "-- !Downs"),
        ("", "-- //@UNDO"),
        ("", "--//@UNDO"),
        ("-----\n-- Up\n-----", "-----\n-- Down\n-----"),
        ("-- ==== UP ====", "-- ==== DOWN ===="),
    ],
)
def test_the_down_half_of_a_migration_is_left_out(project, up, down, line_end):
    script = f"{up}\n{BOOKS}{down}\n{DROP}{LOANS}".replace("\n", line_end)
    project.write({"migrations/1_a.sql": script})
    assert project.tables() == {"books": "id title"}


def test_the_down_half_may_come_first(project):
    project.write({"migrations/1_a.sql": f"-- Down Migration\n{LOANS}-- Up Migration\n{BOOKS}"})
    assert project.tables() == {"books": "id title"}


def test_a_comment_that_may_be_a_marker_hides_nothing(project):
    project.write({"migrations/1_a.sql": f"{BOOKS}-- Rollback:\n{DROP}{LOANS}"})
    assert project.tables() == {"books": "id title", "loans": "due"}


def test_a_linked_folder_is_read_once_and_a_loop_ends(project):
    project.write({".shared/1_a.sql": BOOKS, "db/2_b.sql": LOANS})
    for link, target in ("migrations", ".shared"), ("alias", "db"), (".shared/up", "."):
        (project.root / link).symlink_to(project.root / target, target_is_directory=True)
    assert project.tables() == {"books": "id title", "loans": "due"}


def test_a_folder_outside_is_read_if_trusted_and_else_vetoes_nothing(project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "1_a.sql").write_text(LOANS)
    project.write({"schema.sql": BOOKS})
    (project.root / "migrations").symlink_to(outside, target_is_directory=True)
    assert project.judge("SELECT due FROM loans;") == "doubted"
    assert "migrations links to a folder outside" in next(doctor_checks(project.site())).detail
    assert project.judge("SELECT due FROM loans;", trusted=True) == "passed"
    assert project.judge("SELECT due FROM shelves;", trusted=True) == "rejected"


@pytest.mark.parametrize(
    "statement",
    [
        "SET search_path TO depot, public;",
        'set local search_path = "$user",\n  "depot";',
        "SET search_path = 'depot';",
        "SELECT pg_catalog.set_config('search_path', 'depot, public', false);",
        "SET SCHEMA 'depot';",
        "ALTER SESSION SET CURRENT_SCHEMA = depot;",
        "USE depot;",
        "USE `depot`;",
        "USE [depot]\nGO\nSELECT 1;",
        "USE SCHEMA store.depot;",
    ],
)
def test_a_bare_name_is_looked_up_and_made_in_the_search_path(project, statement):
    depot = f"{statement}\nCREATE TABLE books (id int);\nALTER TABLE books ADD bay int;"
    project.write({"schema.sql": BOOKS + LOANS, "depot.sql": depot})
    outcomes = {
        "SELECT bay FROM books;": "passed",
        "SELECT title FROM books;": "rejected",
        "SELECT title FROM public.books;": "passed",
        "SELECT bay FROM depot.books;": "passed",
        "SELECT due FROM loans;": "passed",
    }
    assert {it: project.judge(it, f"{statement}\n") for it in outcomes} == outcomes
    shown = {"books": "id bay", "public.books": "id title", "loans": "due"}
    assert project.tables(before=f"{statement}\n") == shown
    assert project.judge("SELECT title FROM books;") == "passed"


@pytest.mark.parametrize(
    "above",
    [
        "-- USE depot;",
        "SET search_path TO depot;\nRESET search_path;",
        "SET search_path TO depot;\nSET search_path TO DEFAULT;",
        "SELECT 1 FROM books\nUSE INDEX (a);",
        "CREATE FUNCTION f() RETURNS int\nSET search_path = depot\nAS 'SELECT 1';",
        "ALTER TABLE loans\nSET SCHEMA depot;",
    ],
)
def test_what_sets_no_search_path(project, above):
    project.write({"schema.sql": f"{BOOKS}{LOANS}CREATE TABLE depot.books (bay int);"})
    assert project.judge("SELECT title FROM books;", f"{above}\n") == "passed"


def test_a_database_that_the_schema_lacks_may_have_any_table(project):
    project.write({"schema.sql": f"USE library;\n{BOOKS}"})
    assert project.tables() == {"books": "id title"}
    assert project.judge("SELECT 1 FROM shelves;", "USE library;\n") == "rejected"
    assert project.judge("SELECT 1 FROM shelves;", "USE warehouse;\n") == "doubted"
