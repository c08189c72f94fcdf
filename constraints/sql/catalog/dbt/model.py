"""Work out the columns that a dbt model selects. Its Jinja is read, and never run."""

import re
from dataclasses import replace

from ...dialects import KEYWORDS, lexicon_of
from ...schema.parsing import OPAQUE, made_opaque, parse
from ...schema.scopes import UNKNOWN, Scopes
from ..tables import Catalog, Column, Name, Table
from .relations import STAR, is_relation

MAX_MODEL_CHARS = 200_000

_TAG = re.compile(r"(?s)\{#.*?#\}|\{%[-+]?\s*(\w+)(.*?)%\}")
_HIDING = {"macro", "call", "filter", "docs"}
_MACRO_BEFORE_NAME = re.compile(rf"(?i)(?<!\w){OPAQUE}+\s+(\w+)\s*(?:,|from\b)")
_NOT_ONE_QUERY = re.compile(r"(?i)\{%-?\s*(?:elif|call|filter|snapshot)\b|\balter\s+table\b")
"""What gives a table columns that neither the first branches nor the last ones select."""


class _Upstream(Catalog):
    """Has every relation, with one column that stands for all of its own."""

    def find(self, name: Name) -> Table | None:
        return Table(name).adding(Column(STAR + name.key)) if is_relation(name) else None


def selected_by(text: str, dialect: str) -> Table:
    """The model's result. A column that starts with `STAR` stands for all of that relation's."""
    if len(text) > MAX_MODEL_CHARS:
        return UNKNOWN
    first, last = (_rendered(text, takes_else=it) for it in (False, True))
    table = _result(first, dialect)
    table = table if first == last else table.joining(_result(last, dialect))
    return replace(table, is_open=True) if _NOT_ONE_QUERY.search(text) else table


def _rendered(text: str, *, takes_else: bool) -> str:
    """The SQL with each loop run once, and with the first or the last branch of each `if`."""
    kept, shown, end = list[str](), list[bool](), 0
    for tag in _TAG.finditer(text):
        kept += [text[end : tag.start()]] * all(shown)
        end, word, rest = tag.end(), tag[1] or "", tag[2] or ""
        if word == "if":
            is_separator = re.search(r"not\s+loop\.|loop\.index", rest)
            shown.append(not (takes_else or is_separator))
        elif word in ("else", "elif") and shown:
            shown[-1] = word == "else" and not shown[-1] and takes_else
        elif word in ("for", "snapshot", "raw", *_HIDING) or (word == "set" and "=" not in rest):
            shown.append(word not in ("set", *_HIDING))
        elif word.startswith("end") and shown:
            shown.pop()
    return "".join(kept) + text[end:]


def _result(sql: str, dialect: str) -> Table:
    query = made_opaque(sql, lexicon_of(dialect).mask(sql).code)
    try:
        table = Scopes(_Upstream()).result(parse(query.strip().removesuffix(";"), dialect))
    except RecursionError:
        return UNKNOWN
    # In `{{ more_columns() }} total`, the name looks like an alias, and may be the last of many.
    names = (it.lower() for it in _MACRO_BEFORE_NAME.findall(query))
    return table if KEYWORDS.issuperset(names) else replace(table, is_open=True)
