"""The user is told where the schema comes from, and when it cannot be had."""

import socket
import string

import pytest

from treecoder.completion import Cursor, configure, implement
from treecoder.constraints import LANGUAGES
from treecoder.engine import TableModel

QUERY = "SELECT 1 FROM books;"


def write_query(project, query, **settings):
    model = TableModel({string.printable: {"": 1}, "-- All": {"\n": 1}, "-- All\n": {query: 1}})
    cursor = Cursor("-- All", "\n", project.root / "query.sql")
    settings = {"test": {"deep.max_expansions": 5, **settings}}
    return implement(model, cursor, configure([project.root], settings)).message


def test_deep_mode_names_the_sources(project):
    project.write({f"db/migrations/{n}_a.sql": "CREATE TABLE books (id int);" for n in (1, 2)})
    assert write_query(project, QUERY) == (
        "Passed syntax, no-comments, schema, compiles. "
        "Nothing else passed, so none confirms it on further inputs. "
        "The schema comes from SQL scripts in db/migrations/."
    )


@pytest.mark.parametrize("query", [QUERY, "SELECT 1 FROM books);"])
def test_deep_mode_tells_of_a_database_that_cannot_be_reached(project, query):
    pytest.importorskip("psycopg")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}/shop"
        url = f"postgresql+psycopg://ada:hunter2@{place}"
        message = write_query(project, query, **{"sql.schema": [url]})
    assert message.count(f"The schema at postgresql://{place} cannot be read") == 1
    assert "Check that the server is up" in message and "hunter2" not in message


def test_in_python_it_is_told_only_within_a_query(project):
    project.write({"schema.sql": "CREATE TABLE books (id int);"})
    sites = (project.site(it, file="a.py") for it in ('db.execute("SELECT id FROM ', "total = "))
    told = [LANGUAGES["python"].provenance(it) for it in sites]
    assert told == ["The schema comes from schema.sql.", ""]
