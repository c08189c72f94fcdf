"""The schema for the prompt of a Python or Rust file, as comments, where queries are written."""

import re
from dataclasses import replace
from functools import lru_cache

from ...language import Site, Snippet
from ...lexical.cursor_context import cursor_context
from ...strings import StringSyntax
from ..catalog import preamble, sql_site
from .recognition import OPEN_RUNNER
from .strings import Strings, statements_in

NEAR_CHARS = 1500
"""A query this close to the cursor suggests that another is about to be written."""
MAX_TABLES = 8
RANKING_CHARS = 280

_CONNECTION = re.compile(
    r"\b(?:(?:sqlite3|aiosqlite|psycopg2?|asyncpg|duckdb|pymysql)\.\w*(?:Connection|Cursor|Pool)"
    r"|(?:Pg|Sqlite|MySql)(?:Pool|Connection)|rusqlite::Connection)\b"
)


def schema_comments(syntax: StringSyntax, comment: str, site: Site) -> list[Snippet]:
    """The tables that best match the code around the cursor. None unless that code has SQL."""
    if not _is_near_sql(syntax, site.before, site.after):
        return []
    around = site.before[-RANKING_CHARS:] + site.after[: RANKING_CHARS // 4]
    words = " ".join(re.findall(r"\w+", around))
    # Padded, since a table is not listed if its definition seems to be in view already.
    above = f"{Strings(syntax, site).other_statements}-- {words:>{2 * RANKING_CHARS}}\n"
    tables = preamble(sql_site(site, above))[:MAX_TABLES]
    return [replace(it, text=f"{comment} {it.text}") for it in tables]


@lru_cache(maxsize=8)
def _is_near_sql(syntax: StringSyntax, before: str, after: str) -> bool:
    """Whether a query is close by or being typed, or the function has a database connection."""
    site = Site(before, after)
    near = cursor_context(syntax.lexicon, site)
    if OPEN_RUNNER.search(near.before[-200:]) or Strings(syntax, site).queries(""):
        return True
    headers = re.finditer(rf"(?m)^[ \t]*(?:{syntax.header})", near.code)
    if _CONNECTION.search(near.code, max((it.start() for it in headers), default=len(near.code))):
        return True
    first = syntax.lexicon.code_start(near.before, max(0, len(near.before) - NEAR_CHARS))
    return bool(
        statements_in(syntax, near.before[first:] + near.after[:NEAR_CHARS], slice(None))[1]
    )
