"""Have SQLite compile a statement, which also finds misused aggregates and mismatched unions.

It is compiled under EXPLAIN, against empty tables in memory. Nothing is run.
"""

import re
import sqlite3

from ....engine import Verdict
from ...brackets import closing, unpaired
from ..catalog import Name
from ..parsers import scratch_database
from ..statement import doubt
from .knowledge import Knowledge
from .parsing import OPAQUE
from .statement import Statement

_IS_QUERY = re.compile(r"(?i)[\s(]*(?:select|with|insert|replace|update|delete)\b")
_NOT_ITS_FAULT = re.compile(
    r"syntax error|unrecognized token|incomplete input|bindings|not authorized|too many|too large"
    r"|no such (?:table|index|collation|module)|ON CONFLICT|values were supplied|unable to use"
    r"|is not a function|stack overflow|one statement"
)
"""Left to other checks, or due to what the empty tables lack."""
_COUNTS = re.compile(r"same number of|returns \d+ columns|\d+ values? for|columns assigned")
_OPTIONAL_FUNCTIONS = re.compile(
    r"(?i)no such function: (?:jsonb?_|concat|string_agg|unhex|unistr|octet_length|timediff|if$"
    r"|regexp|match$|unixepoch|format$|median|percentile|soundex|(?:ceil|floor|sqrt|pow|exp|l[no]))"
)
"""These come with a newer SQLite, or with some builds."""


def sqlite_verdict(statement: Statement, knowledge: Knowledge) -> Verdict:
    """A pass means only that SQLite has no objection."""
    if not _IS_QUERY.match(statement.code):
        return Verdict.passed()
    with scratch_database() as database:
        if not _copy_tables(statement.source, knowledge, database):
            return Verdict.passed()
        error = _error(database, statement.opaque)
        if error is None:
            return Verdict.passed()
        function = error.partition("no such function: ")[2].lower()
        if function in knowledge.functions or _was_there(error, statement, database):
            return Verdict.abstained(f"the file had this error already ({error})")
    may_be_mended = statement.is_in_progress and not statement.is_terminated and not function
    if may_be_mended or _OPTIONAL_FUNCTIONS.match(error):
        return doubt(error)
    return Verdict.rejected(error)


def _copy_tables(source: str, knowledge: Knowledge, database: sqlite3.Connection) -> bool:
    """Make the tables that the statement may name. False if one's columns are not all known."""
    lower = source.lower()
    for key in (key for key in knowledge.catalog.tables if key in lower):
        table = knowledge.catalog.find(Name(_quoted(key)))
        if table and table.is_open and re.search(rf"\b{re.escape(key)}\b", lower):
            return False
        if table and table.columns and not key.startswith("sqlite_"):
            database.execute(
                f"CREATE TABLE {_quoted(key)} ({', '.join(map(_quoted, table.columns))})"
            )
    return True


def _was_there(error: str, statement: Statement, database: sqlite3.Connection) -> bool:
    """Does the same error come with a bland text in place of the suggestion?"""
    typed = re.sub(r'[\w."]+\Z', "", statement.opaque[: max(0, statement.cursor)])
    rest, rest_code = statement.opaque[statement.end :], statement.code[statement.end :]
    openers = unpaired(statement.code[: len(typed)] + rest_code)[1]
    clause = re.findall(r"(?i)\b(?:select|values|from|where|by|having|on)\b|^", typed)[-1].lower()
    if "no such column" in error and not rest_code.strip("; \n") and clause in ("select", "from"):
        return False
    if _COUNTS.search(error) and clause in ("select", "values"):
        return False  # How many columns there are is up to the suggestion.
    heads = typed, statement.opaque[: max(0, statement.cursor)]
    fillers = ("", " NULL ", " NULL AND NULL ", "' ")
    trials = (f"{it}{filler}{closing(openers)}{rest}" for it in heads for filler in fillers)
    return any(_error(database, trial) == error for trial in trials)


def _error(database: sqlite3.Connection, statement: str) -> str | None:
    try:
        database.execute("EXPLAIN " + re.sub(rf"{OPAQUE}+", "?", statement))
    except sqlite3.Error as error:
        return None if _NOT_ITS_FAULT.search(str(error)) else str(error)
    return None


def _quoted(key: str) -> str:
    return '"' + key.replace('"', '""') + '"'
