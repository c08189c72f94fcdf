"""Names that parse as columns, though no table needs to have them: ROWID, SYSDATE, YEAR."""

import re
from collections.abc import Iterable

from sqlglot import Parser, exp

from ..catalog.tables import Table
from ..dialects import OPAQUE
from ..syntax.parsers import keywords

SYSTEM_COLUMNS = frozenset({
    *("rowid", "_rowid_", "_rowid", "oid", "ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"),
    *("rownum", "ora_rowscn", "connect_by_isleaf", "connect_by_iscycle", "_metadata"),
    *("_partitiontime", "_partitiondate", "_table_suffix", "_file_name", "_part"),
})  # fmt: skip
ROW_NAMES = frozenset({"new", "old", "excluded", "inserted", "deleted"})

_VALUES = {
    *("default", "user", "session_user", "system_user", "sysdate", "systimestamp", "localtime"),
    *("localtimestamp", "utc_date", "utc_time", "utc_timestamp", "unknown", "all", "identitycol"),
}
_UNITS = {
    *("year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "max"),
    *("microsecond", "nanosecond", "isoweek", "isoyear", "dayofyear", "dayofweek", "weekday"),
    *("epoch", "yy", "yyyy", "qq", "q", "mm", "m", "wk", "ww", "dd", "d", "dw", "dy", "hh", "mi"),
    *("n", "ss", "s", "ms", "sunday", "monday", "nfc", "nfd", "nfkc", "nfkd", "both", "leading"),
}
_QUOTES_STRINGS_DOUBLY = ("auto", "sqlite")
_NAMES_RESULTS_BY_FUNCTION = ("auto", "postgres", "redshift", "materialize", "risingwave")
_PLAIN_TYPE = re.compile(r"(?i)(?:text|n?(?:var)?char|(?:big|small)?(?:int|integer|serial)|uuid)\b")
_ORDINARY_CALLS = (exp.AggFunc, exp.Connector, exp.Case, exp.If)


def is_pseudo_column(node: exp.Column, dialect: str) -> bool:
    """Is it really a keyword, a string, or a name that is being defined?"""
    if node.table:
        return False
    key, parent = node.name.lower(), node.parent
    if node.this.args.get("quoted"):
        is_wordless = not any(map(str.isalpha, key))
        if dialect in _QUOTES_STRINGS_DOUBLY and (is_wordless or _stands_as_value(node)):
            return True
    elif key in _VALUES or key.startswith(("current_", "$", "#")):
        return dialect != "sqlite"
    elif key == "level" and (select := node.parent_select) and select.args.get("connect"):
        return True
    is_argument = isinstance(parent, exp.Func) and not isinstance(parent, _ORDINARY_CALLS)
    if is_argument and dialect != "sqlite" and (key in _UNITS or key in keywords()):
        return True
    if isinstance(parent, exp.Anonymous) and parent.name.lower() == "raise" and node.index == 0:
        return True  # SQLite's `RAISE(ABORT, ...)`.
    if dialect in _NAMES_RESULTS_BY_FUNCTION and _names_a_call(node):
        return True
    is_left = node.arg_key == "this"
    if is_left and isinstance(parent, exp.EQ) and isinstance(parent.parent, exp.Select):
        return dialect == "auto"  # T-SQL's `SELECT alias = value`.
    if is_left and isinstance(parent, exp.Kwarg | exp.PropertyEQ | exp.NextValueFor):
        return True
    is_keyword = key in ("normalized", "nfc", "nfd", "nfkc", "nfkd", "document")
    return (is_keyword and node.find_ancestor(exp.Is) is not None) or node.arg_key == "field"


def may_have_fields(key: str, tables: Iterable[Table]) -> bool:
    """Is it a column of one of the tables, and of a type that is not known to be plain?"""
    return any(key in it.columns and not _PLAIN_TYPE.match(it.columns[key].type) for it in tables)


def is_reserved(key: str) -> bool:
    """Does some dialect give the word a meaning of its own?"""
    words = keywords(), SYSTEM_COLUMNS, ROW_NAMES, _VALUES, _UNITS
    return key.upper() in Parser.FUNCTIONS or any(key in it for it in words)


def _names_a_call(node: exp.Column) -> bool:
    """Does it name a result by its function, as in `SELECT count(*) ... ORDER BY count`?"""
    select = node.parent_select if isinstance(node.parent, exp.Ordered | exp.Group) else None
    results = select.expressions if select else ()
    calls = filter(None, (it.find(exp.Func) for it in results if not it.alias))
    names = (it.name if isinstance(it, exp.Anonymous) else it.sql_name() for it in calls)
    return node.name.lower() in map(str.lower, names)


def _stands_as_value(node: exp.Column) -> bool:
    """Could a string stand here? SQLite and MySQL read "text" as one."""
    parent = node.parent
    if isinstance(parent, exp.Select | exp.Ordered | exp.Group | exp.Distinct | exp.AggFunc):
        return node.arg_key == "separator"
    if isinstance(parent, exp.Predicate) and node.arg_key == "this":
        other = parent.args.get("expression")
        is_column = isinstance(other, exp.Column) and OPAQUE not in other.name
        return bool(other and is_column and not other.this.args.get("quoted"))
    return True
