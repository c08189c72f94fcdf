"""Where in a statement each query can still be given tables. This needs no parser."""

import re
from dataclasses import dataclass, field

_TOKEN = re.compile(r'(?i)\b(?:group|order)\s+by\b|(?:[\w@#$]+|"~*"?|\.)+|\S')
_VERBS = ("select", "update", "delete", "insert", "merge")
_NO_VERB_AFTER = ("for", "do", "key", "then", "on")
_AFTER_FROM = ("where", "group", "order", "having", "limit", "qualify", "returning")


@dataclass(eq=False)
class Query:
    start: int
    outer: "Query | None"
    has_from: bool
    """True from the start for a statement that names its table first."""
    tables: list[range] = field(default_factory=list)
    """The span of each name in FROM's list and after JOIN, with its alias."""
    sealed_at: int | None = None
    """The offset of what ends its FROM clause, or rules one out."""
    end: int | None = None

    @property
    def is_settled(self) -> bool:
        """Are all the tables known that a column in it may come from?"""
        return self.sealed_at is not None and (self.outer is None or self.outer.is_settled)

    def close(self, offset: int) -> None:
        self.end = offset
        if self.sealed_at is None:
            self.sealed_at = offset


def queries_in(code: str) -> list[Query]:
    """Those of one masked statement, in the order in which they start."""
    found: list[Query] = []
    nest: list[Query | None] = [None]  # For each open bracket, the query that it holds.
    previous, tables_from = "", None
    for token in _TOKEN.finditer(code):
        word, at, query = token[0].lower().split()[0], token.start(), nest[-1]
        if word == "(":
            nest.append(None)
        elif word in (")", ";"):
            for ended in filter(None, nest[-1:] if word == ")" else nest):
                ended.close(at)
            nest = (nest[:-1] if word == ")" else []) or [None]
        elif word == "select" or (word in _VERBS and previous not in _NO_VERB_AFTER):
            if query:
                query.close(at)
            outer = next(filter(None, reversed(nest[:-1])), None)
            found.append(Query(at, outer, has_from=word != "select"))
            nest[-1] = found[-1]
        elif query and query.sealed_at is None:
            if word == "from" and previous != "distinct":
                query.has_from = True
            if word in _AFTER_FROM and query.has_from and previous != "for":
                query.sealed_at = at
            elif query.has_from and previous in ("from", "join", ","):
                query.tables.append(range(at, token.end()))
                tables_from = at
            elif tables_from is not None and word not in ("on", "using") and query.tables:
                query.tables[-1] = range(tables_from, token.end())
        if word in ("on", "using", "join", "(", ")", ","):
            tables_from = None
        previous = word
    return found


def query_at(queries: list[Query], offset: int) -> Query | None:
    """The innermost."""
    around = (
        it for it in queries[::-1] if it.start <= offset and (it.end is None or offset <= it.end)
    )
    return next(around, None)
