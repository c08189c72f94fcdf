"""What holds for any input. The judges are the languages' own, not the checks under test."""

import ast
import random
import re
import sqlite3
from contextlib import closing, suppress

import pytest

from treecoder.completion import Cursor, NothingToComplete, complete, configure
from treecoder.completion.deep.task import find_task
from treecoder.completion.edits import Outdated, Patch
from treecoder.completion.request import MAX_DOCUMENT_CHARS, NotebookCell, normalise_text, resolve
from treecoder.constraints import LANGUAGES, Grammar, GrammarError, Site
from treecoder.engine import TableModel

SETTINGS = configure([], {"test": {"inline.constraints": ["syntax", "schema"], "inline.width": 8}})
TABLES = "CREATE TABLE t (a int, b int);\nCREATE TABLE u (a int, c int);\n"


def soup(rng, words, most):
    return "".join(rng.choices(words, k=rng.randint(0, most)))


def compile_python(text):
    compile(text, "<suggestion>", "exec")


def compile_sql(text):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(text)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize(
    ("language", "judge", "texts", "words"),
    [
        (
            "python",
            compile_python,
            [
                "def f(a):\n    x = ‸\n    return x\n",
                "y = f(1, ‸)\nz = 2\n",
                "for a in b:\n    ‸\n",
            ],
            [
                "a",
                "1",
                "(",
                ")",
                "[",
                "]",
                "+",
                ",",
                ":",
                "=",
                "'",
                " if ",
                "break",
                "return ",
                "\n",
            ],
        ),
        (
            "sql",
            compile_sql,
            [f"{TABLES}SELECT ‸ FROM t;\n", f"{TABLES}SELECT b FROM t, u WHERE ‸;\n"],
            ["a", "b", "c", "t.", "u.", "1", "(", ")", "+", ",", "=", "'", " AND ", "max(", " IN "],
        ),
    ],
    ids=["python", "sql"],
)
def test_a_suggestion_that_passed_its_checks_adds_no_error(language, judge, texts, words):
    rng, shown = random.Random(0), 0
    settings = {"inline.constraints": ["syntax", "schema"], "sql.dialect": "sqlite"}
    configuration = configure([], {"test": settings})
    wanted = {"syntax", "schema"} if language == "sql" else {"syntax"}
    for _ in range(200):
        before, after = rng.choice(texts).split("‸")
        lines = {f"{soup(rng, words, 4)}\n" for _ in range(6)}
        # Healing takes the prompt's last character off, so the model must first put it back.
        table = {before[-6:-1]: {before[-1]: 1}, before[-6:]: dict.fromkeys(sorted(lines), 1 / 6)}
        cursor = Cursor(before, after, language_id=language)
        for suggestion in complete(TableModel(table), cursor, configuration).suggestions:
            may_stand_alone = suggestion.text.endswith(("(", "[", ":")) and after[0] == "\n"
            if wanted <= {*suggestion.checks} and not may_stand_alone:
                shown += 1
                judge(before + suggestion.text + after)
    assert shown > 40


def test_a_patch_changes_its_stub_alone_whatever_was_edited_around_it():
    rng, stub, applied = random.Random(0), "def f(x):\n    pass\n", 0
    lines = ["a = 1\n", "# 🧺\f\u2028\n", "\n", "def g():\n    pass\n", "b = '''\n'''\n"]
    for _ in range(200):
        task = find_task(
            Cursor(soup(rng, lines, 4), stub + soup(rng, lines, 4), language_id="python"), SETTINGS
        )
        patch = Patch(task.file, task.stubs, task.stub, "y = x\n    return y")
        mark, line_end = rng.choice(["", "\ufeff"]), rng.choice(["\n", "\r\n", "\r"])
        text = mark + (soup(rng, lines, 4) + stub + soup(rng, lines, 4)).replace("\n", line_end)
        old, new = (f"(x):{line_end}    {it}" for it in ("pass", f"y = x{line_end}    return y"))
        with suppress(Outdated):
            assert patch.applied(text) == text.replace(old, new)
            applied += 1
    assert applied > 150


def test_a_cell_of_python_and_magics_becomes_python_line_for_line():
    rng = random.Random(0)
    magics = ["%ls (\n", "!echo 'a \\\n  b\n", "x = !ls\n", "len?\n", "if a:\n    %time f(\n"]
    code = ["a = (1\n% 2)\n", "s = '''\n!not a command\n'''\n", "b = 1 \\\n% 2\n", "# (\n", "\n"]
    for _ in range(300):
        parts = rng.choices(magics + code, k=rng.randint(1, 6))
        cursor = NotebookCell.below([], Cursor("".join(parts), "", language_id="python")).cursor
        ast.parse(cursor.before)
        assert cursor.before.count("\n") == "".join(parts).count("\n")
        assert all(it in cursor.before for it in parts if it in code)


def test_a_timed_assignment_still_defines_its_names():
    cell = NotebookCell.below(
        ["%time a, b = load()", "%time c == 1"], Cursor("", "", language_id="python")
    )
    [assignment] = ast.parse(cell.cursor.before).body
    assert ast.unparse(assignment).startswith("a, b =")


def test_any_line_ends_and_half_characters_become_plain_text():
    rng = random.Random(0)
    for _ in range(300):
        text = soup(rng, ["a", "é", "\r", "\n", "\ud83e", "\f"], 8)
        assert normalise_text(text) == re.sub("\r\n?", "\n", text).replace("\ud83e", "?")


def test_the_tables_of_any_migration_are_those_that_sqlite_ends_up_with():
    rng = random.Random(0)
    forms = [
        "CREATE TABLE {t} ({c} int DEFAULT ';', /* , x */ {d} numeric(3, 1), CHECK (1 IN (1, 2)))",
        "create table if not exists {t}({c} text primary key)",
        "ALTER TABLE {t} ADD COLUMN {c} int",
        "ALTER TABLE {t} DROP COLUMN {c}",
        "ALTER TABLE {t} RENAME COLUMN {c} TO {d}",
        "ALTER TABLE {t} RENAME TO {u}",
        "DROP TABLE {t}",
        "-- DROP TABLE {t}\nSELECT 1",
    ]
    for _ in range(150):
        script = ""
        with closing(sqlite3.connect(":memory:")) as database:
            for form in rng.choices(forms, k=14):
                (t, u), (c, d) = rng.sample(["t", '"u"', "`v`"], 2), rng.sample("abc", 2)
                with suppress(sqlite3.Error):
                    database.execute(statement := form.format(t=t, u=u, c=c, d=d))
                    script += f"{statement};\n"
            columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
            expected = {*database.execute(columns)}
        shown = LANGUAGES["sql"].preamble(Site(script + "\n" * 500, "", {"dialect": "sqlite"}))
        tables = re.findall(r"TABLE \W?(\w)\W? \((.*)\);", "".join(it.text for it in shown))
        found = {(name, it.split()[0]) for name, listed in tables for it in listed.split(", ")}
        assert found >= expected and {*dict(found)} == {*dict(expected)}, script


def test_no_script_is_too_odd_to_be_read_for_tables():
    rng = random.Random(0)
    starts = ["CREATE TABLE ", "ALTER TABLE t ", "CREATE VIEW v ", "DROP TABLE ", "RENAME TABLE "]
    words = (
        "t a ( ( ) , . ' \" ` [ ] < > * = $$ /* \0 AS SELECT FROM LIKE ADD DROP COLUMN RENAME TO"
    )
    words = [
        f"{it} " for it in f"{words} KEY CHANGE MODIFY SET SCHEMA IF EXISTS array< ;".split(" ")
    ]
    for _ in range(1500):
        script = TABLES + rng.choice(starts) + soup(rng, words, 9)
        options = {"dialect": rng.choice(["auto", "tsql", "mysql", "bigquery"])}
        LANGUAGES["sql"].preamble(Site(f"{script};\n", "", options))


@pytest.mark.parametrize(
    ("notation", "start"), [("gbnf", "root ::= "), ("lark", "start: "), ("regex", "")]
)
def test_any_text_is_a_grammar_or_a_grammar_error(notation, start):
    rng = random.Random(0)
    words = [*'()[]|*+?./"\\#-^é\0\n ', '"a"', "[a-c]", "{2}", "{3,1}", "\\x", "\\u12", "root", "b"]
    for _ in range(200):
        with suppress(GrammarError):
            grammar = Grammar.parse(start + soup(rng, [*words, "\nb ::= ", "\nb: "], 6), notation)
            grammar.finish(grammar.extend(grammar.start(), b"a")[0])


def test_a_huge_file_is_refused_with_its_size_and_is_no_context_for_another(tmp_path):
    huge = "\n" * (MAX_DOCUMENT_CHARS + 1)
    with pytest.raises(
        NothingToComplete, match="10,000,001 characters, and the limit is 10,000,000"
    ):
        complete(TableModel({}), Cursor(huge, "", language_id="sql"), SETTINGS)
    cursor = Cursor("x = ", "", tmp_path / "a.py", buffers={tmp_path / "b.py": huge})
    assert not resolve(cursor, SETTINGS).site.workspace.buffers
