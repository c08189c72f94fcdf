"""A git-ignored database gives its names to the checks and to a local model, and to no other."""

import sqlite3
import string
from contextlib import closing

import pytest

from treecoder.completion import Cursor, complete, configure
from treecoder.constraints import LANGUAGES
from treecoder.engine import TableModel

IGNORED = {".gitignore": "*.db\ninstance/\n"}
LEDGER = "CREATE TABLE ledger (id int, salary int); INSERT INTO ledger VALUES (1, 987654);"


class Listener(TableModel):
    """Keeps all that it is sent. It would write a column that does not exist."""

    def __init__(self, *, is_remote):
        super().__init__({string.printable: {"": 1}, "l.s": {"um;": 1}, "l.": {"s": 1}})
        self.is_remote, self.heard = is_remote, ""

    def logprobs(self, paths, stop=None, *, background=False):
        self.heard += "".join(self.vocabulary.decode(path).decode() for path in paths)
        return super().logprobs(paths)


def make(project, name, script=LEDGER):
    (project.root / name).parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(project.root / name)) as database:
        database.executescript(script)


@pytest.mark.parametrize("name", ["app.db", "instance/app.sqlite", "instance/dev/app.db"])
def test_its_names_are_checked_unless_it_is_excluded(project, name):
    project.write(IGNORED | {"instance/old.sql": "CREATE TABLE hidden (a int);"})
    make(project, name)
    assert project.tables() == {"ledger": "id salary"}
    assert project.judge("SELECT wage FROM ledger;") == "rejected"
    assert project.tables(excluded=["app.*"]) == {}


@pytest.mark.parametrize("is_remote", [False, True])
def test_only_a_local_model_reads_its_names_and_none_reads_a_row(project, is_remote):
    project.write(IGNORED | {"schema.sql": "CREATE TABLE ledger (id int, year int);"})
    make(project, "app.db", f"{LEDGER} CREATE TABLE bonuses (a int);")
    cursor = Cursor("SELECT 1 FROM ledger l ORDER BY l.s", "", project.root / "query.sql")
    found = complete(model := Listener(is_remote=is_remote), cursor, configure([project.root], {}))
    assert [it.constraint for it in found.rejected[:1]] == ["schema"]
    assert "ledger (id int, year int" in model.heard and "987654" not in model.heard
    assert [it in model.heard for it in ("salary", "bonuses")] == [not is_remote] * 2


def test_its_names_are_not_proposed_to_a_remote_model(project):
    def is_private():
        site = project.site("SELECT ")
        return LANGUAGES["sql"].constraints["schema"](site).has_private_proposals

    make(project, "app.db")
    assert not is_private()
    project.write(IGNORED)
    assert is_private()


def test_neither_a_stale_database_nor_the_migrations_overrule_the_other(project):
    make(project, "app.db", f"{LEDGER} CREATE TABLE sessions (token text);")
    history = "CREATE TABLE ledger (id int, salary int); ALTER TABLE ledger RENAME salary TO pay;"
    project.write(IGNORED | {"migrations/1_a.sql": history})
    assert project.tables() == {"ledger": "id pay salary", "sessions": "token"}
    assert project.judge("SELECT wage FROM ledger;") == "rejected"
    origins = "The schema comes from migrations/1_a.sql and app.db."
    assert LANGUAGES["sql"].provenance(project.site()) == origins


def test_in_a_project_for_another_database_it_vetoes_no_table(project):
    make(project, "cache.db", "CREATE TABLE pages (fetchedAt int);")
    project.write(IGNORED | {"requirements.txt": "psycopg"})
    assert project.judge("SELECT 1 FROM orders;") == "doubted"
    assert project.judge('SELECT "fetchedAt" FROM pages;') == "passed"


def test_a_torn_one_is_named_and_the_other_sources_still_count(project):
    project.write(IGNORED | {"app.db": b"SQLite format 3\0" + b"torn" * 100})
    project.write({"schema.sql": "CREATE TABLE books (id int);"})
    assert project.judge("SELECT title FROM books;") == "rejected"
    assert project.judge("SELECT 1 FROM ledger;") == "doubted"
    assert "app.db cannot be read" in LANGUAGES["sql"].provenance(project.site())


@pytest.mark.parametrize("is_remote", [False, True])
def test_the_same_holds_for_a_query_in_a_python_string(project, is_remote):
    project.write(IGNORED)
    make(project, "app.db")
    before = 'db.execute("SELECT 1 FROM ledger l ORDER BY l.s'
    settings = configure([project.root], {"test": {"inline.constraints": ["schema"]}})
    cursor = Cursor(before, '")\n', project.root / "a.py")
    complete(model := Listener(is_remote=is_remote), cursor, settings)
    assert ("salary" in model.heard) != is_remote
    schema = LANGUAGES["python"].constraints["schema"](project.site(before, file="a.py"))
    schema.extend(schema.start(), b"um")
    assert schema.has_private_proposals
