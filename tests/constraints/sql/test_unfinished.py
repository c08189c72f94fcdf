"""SQL that is written downwards, through the request path, by a model that is sure of its text."""

import pytest

from benchmarks.oracle.lines import TrueLine, draw
from benchmarks.oracle.measure import ask, is_shown
from benchmarks.writing.functions import LANGUAGES

SCHEMA = """\
CREATE TABLE readers (id int PRIMARY KEY, name text, city text);
CREATE TABLE books (id int PRIMARY KEY, title text, year int);
CREATE TABLE loans (book_id int, reader_id int, due date);
"""
TOO_LONG = "\n-- A line that puts the statement's end out of a suggestion's reach." * 8
BELOW = "\n\n-- The next one.\nSELECT city FROM readers;\n"


@pytest.fixture
def first_line(project):
    """The checks that the model's first line passed, or None if it is not shown."""

    def first_line(snippet, following, *, file="query.sql", files=None, dialect="auto"):
        files = files or {"schema.sql": SCHEMA}
        project.write({**files, "treecoder.toml": f'[sql]\ndialect = "{dialect}"\n'})
        before, after = f"-- A script.\n{snippet}".split("‸")
        line = TrueLine(project.root, project.root / file, 0, before, after, following, True)
        completion = ask(line)
        return completion.suggestions[0].checks if is_shown(line, completion) else None

    return first_line


@pytest.mark.parametrize("below", ["\n", BELOW])
@pytest.mark.parametrize(
    ("above", "line"),
    [
        ("", "INSERT INTO books (id, title) VALUES"),
        ("", "WITH old AS (SELECT id FROM books)"),
        ("", "CREATE VIEW titles (title) AS"),
        ("INSERT INTO books (id, title)\n", "SELECT id"),
        ("SELECT l.due\n", "FROM books AS b"),
        ("SELECT title\nFROM books\n", "EXCEPT"),
        ("SELECT\n  ", "(SELECT max(due) FROM loans WHERE book_id = b.id) AS latest,"),
        ("SELECT\n  ", "tally, rank,"),
        ("SELECT\n  ", "tally,"),
        ("SELECT id\n  , ", "t.tally"),
        ("SELECT id\nFROM books\nWHERE id IN ", "(SELECT book_id"),
        ("SELECT title FROM books\nJOIN loans ", "ON (book_id = id"),
        ("INSERT INTO books\n  ", "(id"),
        ("CREATE FUNCTION f() RETURNS int ", "AS $$"),
        ("CREATE FUNCTION f() RETURNS int AS $$\nBEGIN\n  ", "SELECT count(*) INTO n"),
        ("CREATE TRIGGER t AFTER DELETE ON books\n", "BEGIN"),
    ],
)
def test_a_line_that_writing_on_can_finish_is_shown(first_line, above, line, below):
    assert first_line(f"{above}‸{below}", f"{line}\n  -- More.{TOO_LONG}") is not None


@pytest.mark.parametrize(
    ("above", "following"),
    [
        ("SELECT title\n", f"FROM novels{TOO_LONG}"),
        ("SELECT title\nFROM books AS b\n", f"WHERE b.author = 1{TOO_LONG}"),
        ("SELECT title\nFROM books\nORDER BY ", f"author{TOO_LONG}"),
        ("SELECT b.city\n", f"FROM books AS b{TOO_LONG}"),
        ("SELECT\n  ", f"count(id{TOO_LONG}"),
        ("", f"INSERT INTO books (id, title{TOO_LONG}"),
    ],
)
def test_a_line_that_nothing_can_mend_is_not_shown(first_line, above, following):
    assert first_line(f"{above}‸{BELOW}", following) is None


@pytest.mark.parametrize(
    ("above", "line", "mended", "not_mended"),
    [
        ("SELECT\n  ", "n,", "  1\nFROM (SELECT 2 AS n) AS t;", "  1\nFROM books;"),
        ("SELECT\n  ", "t.n", "FROM (SELECT 2 AS n) AS t;", "FROM books AS t;"),
        ("SELECT id FROM books\n", "WHERE (id = 1", "  OR id = 2);", "  OR id = 2;"),
    ],
)
def test_the_models_next_lines_settle_a_doubt(first_line, above, line, mended, not_mended):
    assert first_line(f"{above}‸{BELOW}", f"{line}\n{mended}") is not None
    assert first_line(f"{above}‸{BELOW}", f"{line}\n{not_mended}") is None


@pytest.mark.parametrize("dialect", ["auto", "sqlite", "postgres"])
def test_an_item_may_end_in_a_comma_above_the_closing_bracket(first_line, dialect):
    snippet = "CREATE TABLE shelves (\n  ‸\n);\n"
    assert "syntax" in first_line(snippet, "id int,\n  label text", dialect=dialect)
    assert first_line(snippet, "id int,,\n  label text", dialect=dialect) is None


@pytest.mark.parametrize("line", ["CREATE TABLE shelves (id int,", "INSERT INTO books (id)"])
def test_the_statement_on_the_next_line_does_not_continue_an_open_one(first_line, line):
    assert first_line("‸\nDROP TABLE loans;\n", line + TOO_LONG) is not None


def test_a_whole_query_fits_on_one_line(first_line):
    query = " UNION ".join(f"SELECT title FROM books WHERE year = {n}" for n in range(8))
    assert "schema" in first_line("‸\n", f"{query};")


@pytest.mark.parametrize(
    ("snippet", "line", "is_checked"),
    [
        ("‸", "SELECT 1;", False),
        ("SELECT id FROM books LIMIT ‸", "1;", True),
        ("SELECT id -- the ‸\nFROM books;", "key", False),
        ("ALTER TABLE ‸", "books ADD isbn text;", True),
        ("ALTER TABLE books ‸", "ADD UNIQUE (author);", False),
        ("‸", "ALTER TABLE books ADD CHECK (author > 1);", False),
        ("CREATE TABLE t (a int REFERENCES books, ‸", "PRIMARY KEY (b));", False),
        ("CREATE FUNCTION f() RETURNS int AS $$\n  ‸\n$$;", "SELECT id FROM books;", True),
        ("SELECT\n  ‸" + BELOW, "title,", False),
        ("SELECT title\n‸" + BELOW, "FROM books", True),
    ],
)
def test_schema_is_claimed_only_for_what_was_looked_up(first_line, snippet, line, is_checked):
    assert ("schema" in first_line(snippet, line + TOO_LONG)) == is_checked


def test_a_migration_has_its_place_among_folders_of_versions(first_line):
    files = {
        "delta/1/books.sql": SCHEMA,
        "delta/2/02_rename.sql": "ALTER TABLE books RENAME title TO label;",
        "delta/10/01_drop.sql": "DROP TABLE loans; ALTER TABLE readers ADD age int;",
    }
    here = {"file": "delta/3/01_fill.sql", "files": files}
    assert "schema" in first_line("‸", "SELECT label, due FROM books, loans;", **here)
    assert first_line("‸", "SELECT title FROM books;", **here) is None
    assert first_line("‸", "SELECT age FROM readers;", **here) is None


def test_an_old_migration_may_use_what_a_snapshot_has_lost(first_line):
    files = {"schema.sql": SCHEMA, "9_tidy.sql": "DROP TABLE fines; ALTER TABLE books DROP isbn;"}
    query = "SELECT b.isbn, f.amount FROM books b, fines f;"
    assert first_line("‸", query, file="8_fill.sql", files=files) is not None
    assert first_line("‸", query, file="10_fill.sql", files=files) is None


def test_a_table_that_other_migrations_use_is_taken_to_exist(first_line):
    files = {"1_books.sql": f"{SCHEMA}INSERT INTO versions (number) VALUES (1);"}
    here = {"file": "2_more.sql", "files": files}
    assert "schema" not in first_line("‸", "INSERT INTO versions (number) VALUES (2);", **here)
    assert first_line("‸", "INSERT INTO editions (number) VALUES (2);", **here) is None


def test_a_script_may_have_its_dialect_as_a_second_suffix(first_line):
    files = {"schema.sql.postgres": SCHEMA}
    assert "schema" in first_line("‸", "SELECT due FROM loans;", files=files)


def test_the_oracle_leaves_the_rest_of_a_trigger_unwritten(project):
    body = "  DELETE FROM loans;\n  SELECT CASE WHEN 1 THEN 2 END;\nEND;\n"
    project.write({"a.sql": f"CREATE TRIGGER t AFTER DELETE ON books BEGIN\n{body}SELECT 3;"})
    lines = draw([project.root], LANGUAGES["sql"], 10, seed=0)
    assert [it.after.strip() for it in lines] == [*["SELECT 3;"] * 4, ""]
