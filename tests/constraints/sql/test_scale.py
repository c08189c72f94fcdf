"""Reading a large schema holds up no request, and is not done twice."""

import threading
from dataclasses import replace

import pytest

from treecoder.completion import Cursor, configure
from treecoder.completion.request import resolve
from treecoder.constraints import LANGUAGES
from treecoder.constraints.sql.catalog import catalog_at, files, sources
from treecoder.constraints.sql.catalog.tables import Catalog

SQL = LANGUAGES["sql"]


@pytest.fixture
def migrations(project, monkeypatch):
    monkeypatch.setattr(files, "_CLOCK_TICK_S", 0)
    monkeypatch.setattr(sources, "MAX_WAIT_S", 600)
    script = "CREATE TABLE t{0} (id int, c{0} int);".format
    project.write({f"migrations/{n}_t.sql": script(n) for n in range(500)})
    return project


def test_a_request_goes_on_while_the_schema_is_read(migrations, monkeypatch, verdict_on):
    may_read, read_text = threading.Event(), files.read_text
    monkeypatch.setattr(files, "read_text", lambda *it: may_read.wait() and read_text(*it))
    cursor = Cursor("", "", migrations.root / "query.sql")
    site = resolve(cursor, configure([migrations.root], {}), budget_ms=20).site
    try:
        assert "still being read" in verdict_on(site, "SELECT c1 FROM t2;").reason
        assert not SQL.preamble(replace(site, stop=lambda: pytest.fail("it waited again")))
    finally:
        may_read.set()
    assert migrations.judge("SELECT c1 FROM t2;") == "rejected"


def test_only_the_script_that_changed_is_read_again(migrations, monkeypatch):
    assert len([*catalog_at(migrations.site())]) == 500
    read, read_text = [], files.read_text
    monkeypatch.setattr(files, "read_text", lambda at, n: read.append(at.name) or read_text(at, n))
    monkeypatch.setattr(sources, "FOLDER_REST_S", 0)
    migrations.write({"migrations/7_t.sql": "CREATE TABLE t7 (id int, added int);"})
    assert migrations.judge("SELECT added FROM t7;") == "passed"
    assert len([*catalog_at(migrations.site(file="migrations/100_t.sql"))]) == 100
    assert read == ["7_t.sql"]


def test_a_request_looks_at_few_of_the_tables(migrations, monkeypatch):
    catalog_at(migrations.site())
    seen, tables_of = [], Catalog.__iter__
    monkeypatch.setattr(
        Catalog, "__iter__", lambda self: (seen.append(it) or it for it in tables_of(self))
    )
    before = "CREATE TABLE own (a int);\n-- Each c499\n"
    assert next(iter(migrations.tables(before=before))) == "t499"
    assert migrations.judge("SELECT c499, a FROM t499, own;", before) == "passed"
    assert len(seen) < 20
