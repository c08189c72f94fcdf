"""Foresee whether SQLite could compile a statement in bounded time and memory.

It copies a subquery's expression to each place that names it. So forty common table expressions
that each use a column twice fill any memory, and nothing can interrupt that.
"""

import re
from collections import Counter

from .statement import Statement

MAX_COPIES = 200_000

_TOKEN = re.compile(r'(?i)(?P<query>\(\s*(?:select|with|values)\b)|[()]|"~*"|[\w$]+')
_NO_NAMES = {"select", "from", "where", "as", "on", "and", "or", "not", "in", "is", "null"}
_NO_NAMES |= {"case", "when", "then", "else", "join", "union", "all", "group", "order"}
"""SQLite reserves these. Most other keywords can name a column."""


def is_explosive(statement: Statement) -> bool:
    """At worst, each subquery multiplies the copies by the uses of its most frequent name."""
    copies = 1
    names: list[str] = []
    open_queries: list[int | None] = []  # For each bracket that holds one, its first name.
    for token in _TOKEN.finditer(statement.code):
        word = statement.source[token.start() : token.end()].lower()
        if token[0][0] == "(":
            open_queries.append(len(names) if token["query"] else None)
        elif token[0] == ")":
            if open_queries and (first := open_queries.pop()) is not None:
                copies *= max(Counter(names[first:]).values(), default=1)
        elif word not in _NO_NAMES and not word[0].isdigit():
            names.append(word.strip("\"`[]'"))
    return copies > MAX_COPIES
