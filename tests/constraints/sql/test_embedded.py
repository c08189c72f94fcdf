"""Queries in Python and Rust strings, and in the bodies of routines."""

import re
from textwrap import dedent

import pytest

from benchmarks.oracle.model import Oracle
from tests.toys import writer
from treecoder.completion import Cursor, configure, implement
from treecoder.completion.inline import suggest
from treecoder.completion.request import Trigger, resolve
from treecoder.engine import Outcome, TableModel

SCHEMA = """
CREATE TABLE books (id integer, title text, author_id integer, "soldAt" date);
CREATE TABLE authors (id integer, name text);
"""
SUFFIXES = {"python": "py", "rust": "rs", "sql": "sql"}


@pytest.fixture
def at(tmp_path):
    """The request at a snippet's cursor, in a project that has the schema."""
    (tmp_path / "schema.sql").write_text(SCHEMA, encoding="utf-8")

    def at(snippet, language="python", trigger=Trigger.BY_HAND, **settings):
        path = tmp_path / f"store.{SUFFIXES[language]}"
        cursor = Cursor(*dedent(snippet).split("‸"), path)
        settings = {"inline.constraints": ["syntax", "schema"], **settings}
        return resolve(cursor, configure([tmp_path], {"test": settings}), trigger)

    return at


def follow(request, text, name="schema"):
    """The last verdict on a text that comes in short pieces, and the sum of the weights."""
    constraint = request.language.constraints[name](request.site)
    state, logw = constraint.start(), 0.0
    for piece in re.findall(rb"(?s) ?\w{1,3}|.", text.encode()):
        state, verdict = constraint.extend(state, piece)
        if verdict.outcome is Outcome.REJECTED:
            return verdict, verdict.logw
        logw += verdict.logw
    verdict = constraint.finish(state)
    return verdict, logw + verdict.logw


def assert_free(request, text):
    for name in ("syntax", "schema"):
        verdict, logw = follow(request, text, name)
        assert logw == 0, (name, verdict)


PYTHON_QUERIES = [
    ('db.execute("SELECT b.‸ FROM books b")', "title"),
    ('db.execute("SELECT id FROM books WHERE ‸")', "title = ?"),
    ('db.execute("SELECT id FROM books WHERE ‸', 'title = ?", (1,))'),
    ("db.execute(‸)", "'select title from books'"),
    ("db.execute(‸)", '"SELECT title FROM books;"'),
    (
        'db.execute("INSERT INTO books VALUES (?) ON CONFLICT (id) DO UPDATE SET id = ‸")',
        "excluded.title",
    ),
    ("‸", 'rows = db.execute("SELECT title FROM books").fetchall()'),
    ("for row in ‸", 'db.execute("SELECT title FROM books"): pass'),
    ('if db.execute("SELECT ‸ FROM books"):\n    pass\n', "title"),
    ('db.execute("""\n    SELECT id,\n        ‸\n    FROM books\n""")', "title"),
    ('db.execute("""\n    SELECT id\n    FROM books\n    ‸', "ORDER BY title"),
    ('db.execute("""\n    UPDATE books\n    ‸\n""")', "SET title = %s,"),
    ('db.execute(\n    "SELECT id, "\n    ‸\n    "FROM books"\n)', '"title "'),
    ('db.execute(\n    "SELECT id "  # The key.\n    "FROM books "\n    ‸\n)', '"WHERE title > 1"'),
    ('db.execute("SELECT id " + "FROM books WHERE ‸")', "title = :title"),
    ('db.execute("SELECT id FROM books WHERE id IN (" + marks + ") AND ‸")', "title = $1"),
    ('db.execute("SELECT id FROM books ORDER BY ‸ {}".format(way))', "title"),
    ('db.execute("SELECT id FROM books WHERE id = %d AND ‸" % key)', "title = %(title)s"),
    ("db.execute(f\"SELECT id FROM books WHERE id = {row['id']} AND ‸\")", "title = {name!r}"),
    ('db.execute(f"SELECT ‸ FROM books WHERE id = 1 {more}")', "title"),
    ('db.execute("SELECT \\"soldAt\\",\\n\\t‸ FROM books")', "title"),
    ("db.execute(r\"SELECT ‸ FROM books WHERE id LIKE '\\d'\")", "title"),
    ('sa.text("INSERT INTO books (id, ‸) VALUES (:id, :x)")', "title"),
    ('Book.objects.raw("select ‸ from books")', "title"),
    ('pd.read_sql(sql="select ‸ from books", con=db)', "title"),
    ('QUERY = dedent("""\\\n    SELECT ‸ FROM books""")', "title"),
    ('KINDS = {"é": "SELECT \'é\', ‸ FROM books"}', "title"),
    ('q = "select id from books where ‸"', "title = @x"),
    ('sql = "SELECT id FROM books WHERE id > 0"\nif x:\n    sql += ‸', '" AND title = ?"'),
    ('sql = "SELECT id FROM books"\nsql = sql + " ORDER BY ‸"', "title"),
    ('db.execute(f"SELECT id FROM books WHERE id {operator} ? AND ‸")', "title = ?"),
    ('db.execute("SELECT id FROM books WHERE ‸" % (1, 2))', "title > %.2f AND id = %5d"),
    ('QUERY: Final[\n    str\n] = "SELECT ‸ FROM books"', "title"),
    ('q = "Select id from books where ‸"', "title = ?"),
    ('import duckdb\nduckdb.sql("SELECT ‸ FROM books")', "title"),
]
RUST_QUERIES = [
    ('client.query("select ‸ from books", &[]).await?;', "title"),
    ('sqlx::query!("SELECT b.‸ FROM books b").fetch_all(db).await?;', "title"),
    ('sqlx::query_as!(Book, r#"SELECT "soldAt", ‸ FROM books"#);', "title"),
    ('sqlx::query_as::<_, Book>("select ‸ from books");', "title"),
    ('sqlx::query!(r#"SELECT id as "id!: i64", ‸ FROM books"#);', "title"),
    ("let rows = ‸", 'db.prepare("SELECT title FROM books WHERE id = ?1")?;'),
    ('db.execute(\n"UPDATE books \\\n SET ‸\n WHERE id = $1",\n&[&id]);', "title = $2"),
    ('db.execute(&format!("SELECT ‸ FROM books WHERE id IN ({})", marks), []);', "title"),
    ('const Q: &str = concat!("SELECT ‸ ", "FROM books");', "title"),
    ('let mut q = String::from("SELECT id FROM books");\nq.push_str(" WHERE ‸");', "title = ?"),
    ('match kind { Kind::All => "SELECT ‸ FROM books", _ => "" };', "title"),
]
FUNCTION = "CREATE FUNCTION f(wanted text, OUT n int) LANGUAGE plpgsql AS $$\n{}\n$$;\n"
TRIGGER = "CREATE TRIGGER t BEFORE UPDATE ON books FOR EACH ROW EXECUTE FUNCTION f();\n"
ROUTINE_QUERIES = [
    (FUNCTION.format("BEGIN\n  UPDATE books SET ‸\nEND"), "title = wanted WHERE id = n;"),
    (FUNCTION.format("BEGIN\n  ‸\n  RETURN;\nEND"), "SELECT title INTO STRICT n FROM books;"),
    (
        FUNCTION.format("DECLARE name text;\nBEGIN\n  ‸\nEND"),
        "DELETE FROM books WHERE title = name;",
    ),
    (FUNCTION.format("BEGIN\n  ‸\nEND"), "IF EXISTS (SELECT title FROM books) THEN"),
    (FUNCTION.format("BEGIN\n  ‸\nEND"), "FOR r IN SELECT title FROM books LOOP"),
    (FUNCTION.format("BEGIN\n  ‸\nEND"), "PERFORM title FROM books WHERE id = f.n FOR UPDATE;"),
    (FUNCTION.format("BEGIN\n  RETURN QUERY SELECT ‸ FROM books;\nEND"), "title"),
    (FUNCTION.format("BEGIN\n  ‸\nEND"), "DELETE FROM books RETURNING title INTO n;"),
    (FUNCTION.format("BEGIN\n  ‸\nEND"), "UPDATE books SET title = TG_OP WHERE id = NEW.id;"),
    (FUNCTION.format("BEGIN\n  ‸\nEND") + TRIGGER, "NEW.title := lower(wanted);"),
    (FUNCTION.format("DECLARE b books%ROWTYPE;\nBEGIN\n  n := b.‸;\nEND"), "title"),
    ("CREATE FUNCTION f(int) RETURNS text AS $x$ ‸ $x$ LANGUAGE sql;", "SELECT title FROM books"),
    ("CREATE FUNCTION f() RETURNS text LANGUAGE sql ‸", "AS $$ SELECT title FROM books $$;"),
    ("SELECT 1;\nDO $$\nBEGIN\n  ‸", "UPDATE books SET title = '';"),
    (
        "DO $$ BEGIN\n  CREATE TEMP TABLE t (title text);\n  ‸\nEND $$;",
        "DELETE FROM t WHERE title;",
    ),
]


def in_function(body):
    return f"fn main() {{\n{body}\n}}\n"


@pytest.mark.parametrize(
    ("language", "snippet", "text"),
    [
        *(("python", *it) for it in PYTHON_QUERIES),
        *(("rust", in_function(snippet), text) for snippet, text in RUST_QUERIES),
        *(("sql", *it) for it in ROUTINE_QUERIES),
    ],
)
def test_a_real_column_passes_and_a_made_up_one_is_rejected(at, language, snippet, text):
    request = at(snippet, language)
    assert_free(request, text)
    assert follow(request, text)[0].outcome is Outcome.PASSED
    made_up = text.replace("title", "isbn", 1)
    verdict = follow(request, made_up)[0]
    assert verdict.outcome is Outcome.REJECTED, verdict
    assert verdict.byte_offset == made_up.index("isbn")


@pytest.mark.parametrize(
    ("snippet", "text"),
    [
        ('db.execute(f"SELECT ‸ FROM {table}")', "isbn"),
        ('db.execute("SELECT ‸ FROM %s" % table)', "isbn"),
        ('db.execute("SELECT ‸ FROM " + table)', "isbn"),
        ('db.execute(f"SELECT id FROM ‸")', "book{suffix}"),
        ('db.execute(f"SELECT b.‸ FROM books b")', "author_{kind}, b.{other}"),
        ("db.execute(f'SELECT id FROM ‸')", '"{table}"'),
        ('db.execute(f"SELECT {row.‸} FROM books")', "isbn"),
        ('db.execute(f"SELECT {columns} FROM books ORDER BY ‸")', "total"),
        ('db.execute(f"SELECT ‸ FROM books b {joins} WHERE b.id = 1")', "a.name"),
        ('db.execute(f"{ctes} SELECT id FROM ‸")', "recent"),
        ('db.execute(f"WITH {ctes} SELECT id FROM ‸")', "recent"),
        ('text("SELECT id FROM books WHERE id ‸")', "IN :ids"),
        ('db.execute("SELECT id FROM books WHERE title ‸")', "LIKE '%%sea%' AND id % 2 = 1"),
        ("db.execute(‸)", '"SELECT id FROM books WHERE " + " AND ".join(conditions)'),
        ('df.to_sql("staging", db)\npd.read_sql("SELECT ‸ FROM staging", db)', "isbn"),
        ("sql = ‸", '"SELECT a.name FROM books b "'),
        ("sql = ‸", '"SELECT id FROM books WHERE "'),
        ("parts.append(‸)", '"SELECT id FROM books WHERE id IN ("'),
        ('run("DELETE FROM authors; DROP TABLE books")\nrun("SELECT id FROM ‸")', "books"),
        ("db.execute(\n    ‸\n)", '"SELECT id, title, "'),
        ("db.execute(\n    ‸\n)", '"INSERT INTO books (id, title) VALUES ("'),
        ('sql = "SELECT 1 FROM books b"\nsql += joins\nsql += " WHERE ‸"', "a.name = 1"),
        (
            'sql = "SELECT 1 FROM books"\nif a:\n  sql += " WHERE id"\nelse:\n  sql += ‸',
            '" WHERE 1"',
        ),
        ('def a():\n  sql = "SELECT 1 FROM books"\ndef b(sql):\n  sql += " WHERE ‸"', "name = 1"),
        ('db.execute("SELECT ‸ FROM t")\ndb.execute("CREATE TEMP TABLE t (isbn text)")', "isbn"),
        ('db.execute("ALTER TABLE books ADD isbn")\ndb.execute("SELECT ‸ FROM books")', "isbn"),
        ('run("ALTER TABLE books DROP COLUMN isbn")\nrun("SELECT ‸ FROM books")', "isbn"),
        ('run("ALTER TABLE books RENAME title TO t")\nrun("SELECT ‸ FROM books")', "title, t"),
        ('run("ALTER TABLE books RENAME TO t")\nrun("SELECT t.title FROM t, ‸")', "books"),
        ('run(["CREATE TABLE t (id int,", "isbn text)"])\nrun("SELECT ‸ FROM t")', "isbn"),
        (
            'run(f"ALTER TABLE t ADD {c}")\nrun("CREATE TABLE t (id)")\nrun("SELECT ‸ FROM t")',
            "isbn",
        ),
        (
            'run("CREATE TABLE t (id)")\nrun(f"ALTER TABLE {t} ADD {c}")\nrun("SELECT ‸ FROM t")',
            "isbn",
        ),
        ('db.execute("DROP TABLE books")\ndb.execute("SELECT id FROM ‸")', "books"),
        ('db.execute(f"CREATE TABLE t (id int, {more})")\ndb.execute("SELECT ‸ FROM t")', "isbn"),
        ('db.execute("SELECT url FROM moz_places")\ndb.execute("SELECT id FROM ‸")', "moz_places"),
    ],
)
@pytest.mark.parametrize("dialect", ["auto", "sqlite", "postgres"])
def test_what_the_program_may_yet_supply_is_not_held_against_a_query(at, snippet, text, dialect):
    assert_free(at(snippet, **{"sql.dialect": dialect}), text)


@pytest.mark.parametrize(
    ("snippet", "text"),
    [
        ('sub = "SELECT 1 FROM authors a WHERE ‸"', "a.id = b.author_id AND a.id > 0"),
        ("RawSQL(‸, [])", '"SELECT name FROM authors WHERE id = books.author_id"'),
        ("sub = ‸", '"(SELECT name FROM authors WHERE id = author_id)"'),
    ],
)
def test_a_subquery_may_name_the_real_columns_of_an_outer_query(at, snippet, text):
    assert follow(at(snippet), text)[0].outcome is not Outcome.REJECTED
    assert follow(at(snippet), text.replace("author_id", "isbn"))[0].outcome is Outcome.REJECTED


def test_a_query_that_is_run_as_it_stands_has_no_outer_one(at):
    verdict, _ = follow(at("db.execute(‸)"), '"SELECT 1 FROM authors WHERE id = books.author_id"')
    assert verdict.outcome is Outcome.REJECTED


@pytest.mark.parametrize(
    ("line", "dialect", "is_rejected"),
    [
        ("import duckdb", "auto", False),
        ("from pyspark.sql import SparkSession", "sqlite", False),
        ("from google.cloud import bigquery", "auto", False),
        ("import os, sqlite3", "postgres", False),
        ("import sqlite3", "sqlite", True),
        ("import psycopg", "auto", True),
    ],
)
def test_a_file_that_imports_another_database_may_name_its_tables(at, line, dialect, is_rejected):
    request = at(f'{line}\ndb.execute("SELECT id FROM ‸")', **{"sql.dialect": dialect})
    assert (follow(request, "events")[0].outcome is Outcome.REJECTED) == is_rejected


def test_such_a_file_is_not_held_to_the_syntax_of_the_projects_dialect(at):
    text, settings = "id::text FROM books WHERE title ILIKE 'a'", {"sql.dialect": "sqlite"}
    assert follow(at('run("SELECT ‸")', **settings), text, "syntax")[1] < 0
    assert follow(at('import duckdb\nrun("SELECT ‸")', **settings), text, "syntax")[1] == 0


@pytest.mark.parametrize("table", ["_sqlx_migrations", "alembic_version", "schema_migrations"])
def test_a_migration_tools_own_table_is_not_rejected(at, table):
    assert follow(at('db.execute("SELECT * FROM ‸")'), table)[0].outcome is Outcome.ABSTAINED


def test_a_function_that_the_program_registers_may_be_called(at):
    snippet = 'db.execute("SELECT ‸ FROM books")'
    verdict, _ = follow(at(snippet, **{"sql.dialect": "sqlite"}), "slug(title)")
    assert verdict.outcome is not Outcome.REJECTED


def test_a_quoted_name_that_is_compared_with_a_parameter_is_a_column(at):
    request = at("db.execute('SELECT id FROM books WHERE ‸')")
    assert follow(request, '"soldAt" = :day')[0].outcome is Outcome.PASSED
    assert follow(request, '"boughtAt" = :day')[0].outcome is Outcome.REJECTED


@pytest.mark.parametrize(
    "text",
    [
        'label = "Select a book from the list"',
        'st.text("Select one from books")',
        'hint = "select a file from disk"',
        'query = "select your favourite from books"',
        'method = "DELETE"',
        'question = "Delete from cart?"',
        'status = "Update failed: could not set user_name"',
        'hint = "Select rows from table_name where possible"',
        'st.button("DELETE FROM FAVORITES")',
        'assert str(query) == "SELECT isbn FROM shelves"',
        'sql.startswith("SELECT isbn FROM shelves")',
        're.match(r"SELECT (.*) FROM (\\w+)", sql)',
        'graph.query("SELECT ?name WHERE { ?book dc:title ?name }")',
        'title = "UPDATE AVAILABLE"',
        'raise ValueError("SELECT isbn FROM books failed")',
        'log.info("DELETE FROM shelves took %s", seconds)',
        '"""SELECT isbn FROM books."""',
        'x = 1  # "SELECT isbn FROM books"',
        'tmux.execute("select-pane -t 1")',
        'note = "SELECT FOR UPDATE is not supported by this backend"',
    ],
)
def test_prose_is_not_sql(at, text):
    verdict, logw = follow(at("‸"), text)
    assert not verdict.is_relevant and logw == 0


@pytest.mark.parametrize(
    ("snippet", "text"),
    [
        ("CREATE FUNCTION f() RETURNS int AS $$\n‸\n$$ LANGUAGE plpython3u;", "select (isbn)"),
        ("SELECT $$‸$$;", "SELECT isbn FROM books"),
        (FUNCTION.format("BEGIN\n  ‸\nEND"), "EXECUTE 'SELECT isbn FROM books';"),
        (FUNCTION.format("BEGIN\n  ‸\nEND"), "RAISE NOTICE 'select %', wanted;"),
        (FUNCTION.format("BEGIN\n  ‸\nEND"), "NEW.isbn := 1;"),
        (FUNCTION.format("BEGIN\n  ‸\nEND"), "PERFORM pg_notify('a', row_to_json(NEW)::text);"),
        (FUNCTION.format("BEGIN\n  SELECT ‸ FROM new_rows;\nEND"), "isbn"),
        (
            FUNCTION.format("BEGIN\n  SELECT ‸ FROM fresh;\nEND")
            + TRIGGER.replace("FOR EACH ROW", "REFERENCING NEW TABLE AS fresh"),
            "isbn",
        ),
        (FUNCTION.format("BEGIN\n EXECUTE 'CREATE TEMP TABLE t (a)';\n ‸\nEND"), "DELETE FROM t;"),
        (FUNCTION.format("BEGIN\n  ‸\nEND"), "SELECT count(*), max(id) INTO n, wanted"),
        (FUNCTION.format("BEGIN\n  ‸\n  DELETE FROM books;\nEND"), "WITH old_books AS ("),
        (
            FUNCTION.format("BEGIN\n FOR r IN c LOOP\n ‸\n END LOOP;\nEND"),
            "DELETE FROM books WHERE r.x;",
        ),
    ],
)
def test_a_routine_is_judged_only_on_its_plain_sql(at, snippet, text):
    assert_free(at(snippet, "sql", **{"sql.dialect": "postgres"}), text)


@pytest.mark.parametrize(
    ("snippet", "text", "reason"),
    [
        ("db.execute(‸)", '"SELECT id FROM books WHERE AND id"', "in SQL, 'AND' cannot follow"),
        ("db.execute(‸)", '"SELECT id FROM books WHERE"', "in SQL, the statement ends at"),
        ('db.execute("SELECT ‸ FROM books")', "count(id", "in SQL, '(' is never closed"),
        ("db.execute(‸)", '"SELECT id FROM books" 1', "invalid syntax"),
    ],
)
def test_the_syntax_of_both_languages_is_checked(at, snippet, text, reason):
    verdict = follow(at(snippet), text, "syntax")[0]
    assert verdict.outcome is Outcome.REJECTED and reason in verdict.reason


def test_a_file_that_makes_its_own_tables_needs_no_other_schema(at, tmp_path):
    (tmp_path / "schema.sql").unlink()
    request = at('db.execute("CREATE TABLE t (" "isbn text)")\ndb.execute("SELECT ‸ FROM t")')
    assert follow(request, "isbn")[0].outcome is Outcome.PASSED
    assert follow(request, "title")[0].outcome is Outcome.REJECTED


def test_such_a_file_rules_out_no_other_table(at, tmp_path):
    (tmp_path / "schema.sql").unlink()
    request = at('run("CREATE TABLE a (id); CREATE TABLE b (id)")\nrun("SELECT id FROM ‸")')
    assert follow(request, "sessions")[0].outcome is Outcome.ABSTAINED


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (
            "db.py",
            'db.execute("CREATE TABLE loans (" "id int)")\nrun("""\n ALTER TABLE loans ADD due""")',
        ),
        (
            "db.py",
            '\ufeff# é\r\nDDL = """\r\nCREATE TABLE loans (id {key},\r\n due date);\r\n"""\r\n',
        ),
        ("db.py", 'run("CREATE TABLE loans (due)")\nrun("ALTER TABLE rebuilt RENAME TO loans")'),
        ("db.rs", 'const DDL: &str = r#"DROP TABLE loans; CREATE TABLE loans (due date)"#;'),
    ],
)
def test_tables_come_from_the_strings_of_other_files(at, tmp_path, file, text):
    (tmp_path / file).write_bytes(text.encode())
    request = at('db.execute("SELECT ‸ FROM loans")')
    assert follow(request, "due")[0].outcome is Outcome.PASSED
    assert follow(request, "title")[0].outcome is Outcome.REJECTED


def test_a_table_whose_columns_the_program_fills_in_may_have_any(at):
    request = at('db.execute(f"CREATE TABLE t (id, {more})")\ndb.execute("SELECT ‸ FROM t")')
    assert follow(request, "isbn")[0].outcome is Outcome.ABSTAINED


@pytest.mark.parametrize(
    ("snippet", "language"),
    [('db.execute("""\n  ‸\n""")\n', "python"), (FUNCTION.format("BEGIN\n  ‸\nEND"), "sql")],
)
@pytest.mark.parametrize(("column", "is_shown"), [("title", True), ("isbn", False)])
def test_the_next_lines_decide_on_a_column_before_its_table(
    at, snippet, language, column, is_shown
):
    request, query = at(snippet, language), f"SELECT {column}\n  FROM books;"
    model = Oracle(request.site.before, query + request.site.after, fills_middle=False)
    assert [it.text for it in suggest(model, request).suggestions] == [query] * is_shown


@pytest.mark.parametrize(
    ("snippet", "language", "spelling"),
    [
        ('db.execute("SELECT b.‸ FROM books b")', "python", b'\\"soldAt\\"'),
        ("db.execute('SELECT b.‸ FROM books b')", "python", b'"soldAt"'),
        (in_function('query!(r#"SELECT b.‸ FROM books b"#);'), "rust", b'"soldAt"'),
    ],
)
def test_names_are_proposed_as_the_string_must_spell_them(at, snippet, language, spelling):
    request = at(snippet, language)
    schema = request.language.constraints["schema"](request.site)
    assert {b"title", spelling} <= {*schema.proposals(schema.start())}


def test_the_search_is_steered_to_a_column_that_exists(at):
    table = {"": {"b.": 1}, "b.": {"isbn": 0.999, "title": 0.001}}
    model = TableModel(table | {it: {" FROM": 1} for it in ("isbn", "title")})
    [best] = suggest(
        model, at('db.execute("SELECT b.‸ FROM books b")', **{"inline.width": 1})
    ).suggestions
    assert (best.text, best.checks) == ("title", ("syntax", "schema"))


@pytest.mark.parametrize("trigger", [Trigger.TYPING, Trigger.TYPING_WHOLE_LINES])
@pytest.mark.parametrize(
    ("snippet", "following", "shown"),
    [
        ('db.execute("SELECT ‸")\n', 'title FROM books")\n', "title FROM books"),
        ('db.execute("SELECT ‸\n', 'title FROM books")\n', 'title FROM books")'),
        ('db.execute("""\n  SELECT id\n  ‸\n""")\n', 'FROM books\n""")\n', "FROM books"),
        ('db.execute("""\n  SELECT\n    ‸\n""")\n', 'title,\n    id""")\n', "title,\n    id"),
        ('run(f"""\n  SELECT id\n  ‸\n  {where}""")\n', "FROM books\n", "FROM books"),
        ('db.execute("SELECT count(‸) FROM books")\n', 'title) FROM books")\n', "title"),
    ],
)
def test_someone_who_types_a_query_gets_suggestions(at, trigger, snippet, following, shown):
    request = at(snippet, trigger=trigger, **{"inline.budget_ms": 600_000})
    completion = suggest(Oracle(request.site.before, following, fills_middle=False), request)
    assert [it.text for it in completion.suggestions] == [shown]


@pytest.mark.parametrize(
    "following", ["title, max(id)\n  FROM books", "b.title\n  FROM authors\n  JOIN books b ON true"]
)
def test_a_suggestion_goes_on_until_its_columns_have_their_tables(at, following):
    request = at('db.execute("""\n  SELECT ‸\n""")\n', **{"inline.budget_ms": 600_000})

    def shown(text):
        model = Oracle(request.site.before, f'{text}\n""")\n', fills_middle=False)
        return [it.text for it in suggest(model, request).suggestions]

    assert shown(following) == [following]
    assert shown(following.replace("title", "isbn")) == []


@pytest.mark.parametrize(("column", "is_shown"), [("title", True), ("isbn", False)])
def test_a_first_line_is_dropped_if_the_next_ones_refute_it(at, tmp_path, column, is_shown):
    (tmp_path / "schema.sql").unlink()  # With a partial schema, no name is unexpected.
    (tmp_path / "setup.py").write_text(f"run({SCHEMA!r})", encoding="utf-8")
    request = at('db.execute("""\n  SELECT ‸\n""")\n', **{"inline.budget_ms": 600_000})
    following = f'b.{column},\n    b.id\n  FROM books b\n""")\n'
    completion = suggest(Oracle(request.site.before, following, fills_middle=False), request)
    assert bool(completion.suggestions) == is_shown


@pytest.mark.parametrize(
    ("bodies", "message"),
    [
        ({'return db.execute("SELECT title FROM books")': 0.2}, "Passed syntax, schema."),
        ({"return []": 0.2}, "Passed syntax."),
    ],
)
def test_deep_mode_passes_over_a_body_with_a_made_up_column(at, tmp_path, bodies, message):
    model = writer("\n    ", {'return db.execute("SELECT isbn FROM books")': 0.8, **bodies})
    configuration = configure([tmp_path], {"test": {"deep.constraints": ["syntax", "schema"]}})
    cursor = Cursor("def titles(db):\n    pass", "\n", tmp_path / "store.py")
    result = implement(model, cursor, configuration, seed=0)
    assert ([it.text for it in result.suggestions], result.message) == ([*bodies], message)
