import sqlite3
from contextlib import closing

import pytest
import sqlglot

from treecoder.constraints.sql import DIALECTS


@pytest.mark.parametrize("dialect", ["auto", "sqlite", "postgres", "mysql", "tsql", "oracle"])
def test_stops_ordinary_mistakes_in_any_dialect(check, dialect):
    check(
        "SELECT 1;\nSELECT ‸\n\nSELECT 2;\n",
        accepts=["a, count(*) FROM t WHERE b = 'it''s (' GROUP BY a;"],
        rejects=[
            "a,",
            "a FROM t WHERE",
            "a FROM t ORDER BY;",
            "max((a) FROM t;",
            "a FROM t WHERE b = 'c",
            "a FROM t WHERE b BETWEEN 1;",
            "a b c FROM t;",
            "CASE WHEN a THEN b FROM t;",
        ],
        prunes=["a, FROM t;", "FROM WHERE ", "a FROM FROM t", "max(a)) ", "a,, b"],
        dialect=dialect,
    )


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT a::int FROM t WHERE b ILIKE $1;",
        "SELECT TOP 5 [a b] FROM dbo.t WITH (NOLOCK);",
        "SELECT a FROM `p.d.t` QUALIFY rank() OVER (ORDER BY b) = 1;",
        "SELECT a FROM t WHERE b = :b AND c = ? AND d = @d;",
        "SELECT extract(year FROM a) AS from FROM t;",
        "INSERT INTO t VALUES (1)\nON DUPLICATE KEY\nUPDATE a = 1;",
    ],
)
def test_auto_passes_what_some_dialect_reads(check, statement):
    check("‸\n", accepts=[statement])


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT a FROM {{ ref('t') }} WHERE b = %(b)s;",
        "SELECT a {% if b %}, (b {% else %}, (c {% endif %}) FROM t;",
        "SELECT 'it\\'s (' FROM t;",
        "SELECT\n    a,\nFROM t;",
        "SELECT FROM t;",
        "GRANT SELECT, INSERT ON t TO PUBLIC FROB;",
        "SELECT a FROM t FROB WITH QUUX 1;",
    ],
)
def test_auto_lets_through_what_it_cannot_be_sure_of(check, statement):
    check("‸\n", tolerates=[statement])


def test_a_named_dialect_decides(check):
    check("SELECT ‸ FROM t;", accepts=["a,"], dialect="bigquery")
    check("SELECT ‸ FROM t;", accepts=["'\\'"], prunes=["TOP 5 a "], dialect="sqlite")
    check("SELECT ‸ FROM t;", accepts=["'\\''"], rejects=["'\\'"], dialect="mysql")


@pytest.mark.parametrize("dialect", ["auto", "sqlite"])
class TestWithTheTextAround:
    def test_the_lines_below_may_finish_the_statement(self, check, dialect):
        snippet = "SELECT ‸\n    b\nFROM t;\n"
        check(snippet, accepts=["a,"], rejects=["a;", "(a,", "a AND,"], dialect=dialect)
        check("SELECT a FROM ‸\nWHERE b;\n", accepts=["t"], rejects=["t;"], dialect=dialect)

    def test_the_user_may_have_more_to_write(self, check, dialect):
        check("INSERT INTO t (‸)", accepts=["a, b"], rejects=["a,", "a)"], dialect=dialect)

    def test_other_statements_do_not_count(self, check, dialect):
        check("SELECT (;\nSELECT ‸;\nFROM;", accepts=["1"], rejects=["1 +"], dialect=dialect)
        check("SELECT 1\nSELECT ‸\nSELECT 3\n", accepts=["2"], rejects=["2,"], dialect=dialect)

    def test_an_error_of_the_users_does_not_count(self, check, dialect):
        check("SELECT ‸ FROM t WHERE a b c;", tolerates=["a"], rejects=["a,"], dialect=dialect)
        check("SELECT a b c FROM ‸;", tolerates=["t"], dialect=dialect)

    def test_strings_and_comments_hold_any_words(self, check, dialect):
        check("/* ‸ */\nSELECT 1;", accepts=["it's FROM ("], rejects=["*/"], dialect=dialect)
        check("SELECT a, -- ‸\n  b;", accepts=["it's FROM ("], dialect=dialect)
        check("SELECT '‸';", accepts=["FROM FROM (é"], dialect=dialect)

    def test_a_statement_that_starts_out_of_reach(self, check, dialect):
        snippet = "INSERT INTO t VALUES\n" + "(1, 'a'),\n" * 10_000 + "(‸);\n"
        check(snippet, tolerates=["2, 'b'"], rejects=["2,, 'b'"], dialect=dialect)


def test_nothing_is_run(check, tmp_path):
    file = tmp_path / "made.db"
    statements = [f"ATTACH '{file}' AS a;", f"VACUUM INTO '{file}';"]
    check("‸", accepts=statements, dialect="sqlite")
    check("/**/ EXPLAIN ‸", accepts=statements, dialect="sqlite")
    assert not file.exists()


def test_a_pragma_takes_no_effect(check):
    check("PRAGMA ‸", accepts=["soft_heap_limit = 12345678;"], dialect="sqlite")
    with closing(sqlite3.connect(":memory:")) as database:
        assert database.execute("PRAGMA soft_heap_limit").fetchone() == (0,)


def test_sqlglot_knows_every_dialect_on_offer():
    assert set(DIALECTS) - set(sqlglot.dialects.DIALECT_MODULE_NAMES) == {"auto"}


def test_a_subquery_needs_its_brackets(check):
    check("SELECT a FROM ‸\n", accepts=["(SELECT 1) AS t"], rejects=["SELECT a FROM t"])
    check("SELECT a FROM t JOIN ‸\n", rejects=["SELECT a FROM u"])


def test_a_bare_name_does_not_pass_for_a_statement(check):
    check("SELECT 1;\n‸\n", tolerates=["SELEC", "SELEC a"])


def test_a_statement_does_not_start_in_the_middle_of_another(check):
    snippet = "SELECT a\n‸\nFROM t;\n"
    check(snippet, accepts=[", b"], tolerates=["SELECT b"])
    check(snippet, rejects=["SELECT b"], dialect="sqlite")
    check("SELECT a FROM t UNION\n‸\nFROM u;\n", accepts=["SELECT b"], dialect="sqlite")


@pytest.mark.parametrize("dialect", ["auto", "postgres"])
def test_clauses_keep_their_order(check, dialect):
    check(
        "SELECT a FROM t ‸",
        accepts=[
            "JOIN (SELECT b FROM u ORDER BY b LIMIT 1) v ON a = b WHERE a::int > 1;",
            "GROUP BY a HAVING count(*) FILTER (WHERE a > 1) > 1 UNION SELECT 1::int WHERE a;",
        ],
        rejects=["ORDER BY a WHERE a > 1;", "WHERE a > 1 JOIN u ON a = b;", "LIMIT 1 GROUP BY a;"],
        dialect=dialect,
    )
