"""The schema in the prompt of a Python or Rust file."""

import subprocess
import sys

import pytest

from tests.completion.prompt.test_stable import QWEN, Editor, Reader

FILES = {"db/schema.sql": "CREATE TABLE books (id int, title text);\n"}
LISTED = "# CREATE TABLE books (id int, title text);\n"
HEAD = "def titles(db):\n    "


@pytest.fixture(params=[(), QWEN], ids=["plain", "fim"])
def editor(tmp_path, request):
    return Editor(tmp_path, Reader(request.param), FILES, "store.py")


@pytest.mark.parametrize(
    "before",
    [
        HEAD + 'db.execute("',
        HEAD + 'sql = """\n        SELECT id,\n        ',
        'def count(db):\n    return db.execute("SELECT count(*) FROM books")\n\n\n' + HEAD,
        "def titles(db: sqlite3.Connection):\n    ",
    ],
)
def test_the_schema_is_shown_where_queries_are_written(editor, before):
    assert LISTED in editor.text(before)


@pytest.mark.parametrize(
    "before",
    [
        HEAD,
        HEAD + '"""Select a book from books."""\n    ',
        HEAD + 'print("Select ',
        'db.execute("SELECT id FROM books")\n' + "x = 1\n" * 400 + HEAD,
    ],
)
def test_it_is_not_shown_elsewhere(editor, before):
    assert "CREATE TABLE" not in editor.text(before)


def test_rust_has_it_in_its_own_comments(tmp_path):
    editor = Editor(tmp_path, Reader(), FILES, "store.rs")
    assert LISTED.replace("#", "//") in editor.text('fn f() {\n    sqlx::query!("', '")\n}\n')


def test_an_excluded_schema_is_not_shown(editor):
    assert "CREATE TABLE" not in editor.text(HEAD + 'db.execute("', exclude=["db/"])


def test_it_joins_the_prompt_once_and_then_typing_only_appends(editor):
    typed = 'rows = db.execute("SELECT title FROM books")\n    return rows'
    prompts = [editor.text(HEAD + typed[:size]) for size in range(len(typed) + 1)]
    rereads = [n for n in range(len(typed)) if not prompts[n + 1].startswith(prompts[n])]
    assert rereads == [typed.index('"')]
    assert LISTED in prompts[-1]


def test_code_without_sql_reads_no_schema(tmp_path):
    (tmp_path / "schema.sql").write_text(FILES["db/schema.sql"])
    script = """
import sys
from pathlib import Path
from treecoder.completion import Cursor, complete, configure
from treecoder.engine import TableModel

opened = []
sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
model = TableModel({"": {"x=": 1}, "x=": {'"Select one"': 1}, '"Select one"': {"\\n": 1}})
configuration = configure([Path.cwd()], {"test": {"inline.constraints": ["syntax", "schema"]}})
found = complete(model, Cursor("x=", "\\n", Path.cwd() / "a.py"), configuration)
print(found.suggestions[0].text, "sqlglot" in sys.modules, any(".sql" == it[-4:] for it in opened))
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout == '"Select one" False False\n', run.stderr
