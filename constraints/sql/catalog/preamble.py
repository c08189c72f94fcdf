"""The schema as the model reads it: a line for each table, the most relevant first."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

from ...language import Site, Snippet
from ..dialects import dialect_of
from .ddl import read_ddl
from .sources import catalog_at
from .tables import Catalog, Create, Name, SchemaUnreadable, Table

MAX_TABLES, MAX_COLUMNS = 40, 32
CLOSE_CHARS, NEAR_CHARS = 300, 3000
VISIBLE_CHARS = 400
"""The prompt holds about this much of the text above the cursor in any case."""


def preamble(site: Site) -> tuple[Snippet, ...]:
    """List the tables. The cursor's line is ignored, so typing leaves the prompt's start alone."""
    above, below = site.before[: site.before.rfind("\n") + 1], site.after.partition("\n")[2]
    try:
        catalog = catalog_at(replace(site, before=above, after=""))
    except SchemaUnreadable:  # The constraint tells the user.
        return ()
    return _listing(catalog, above[-NEAR_CHARS:], below[:NEAR_CHARS], dialect_of(site))


@lru_cache(maxsize=4)  # To rank thousands of tables takes a tenth of a second.
def _listing(catalog: Catalog, above: str, below: str, dialect: str) -> tuple[Snippet, ...]:
    changes = read_ddl(above[-VISIBLE_CHARS:], dialect).changes
    visible = {it.table.name.key for it in changes if isinstance(it, Create)}
    head, tail = above[-CLOSE_CHARS:].rpartition(";")[2], below[:CLOSE_CHARS].partition(";")[0]
    close, near = _stems(f"{head} {tail}"), _stems(f"{above} {below}")
    tables = [it for it in catalog if it.columns and it.name.key not in visible]
    tables.sort(key=lambda it: -(3 * _relevance(it, close) + _relevance(it, near)))
    return tuple(_snippet(it, catalog) for it in tables[:MAX_TABLES])


def _stems(text: str) -> set[str]:
    """Whole names and their parts, so that a comment on "the singers' ages" finds singer.age."""
    return set(map(_stem, re.findall(r"\w+", text) + re.findall(r"[^\W_]+", text)))


def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(?:ies|es|s|e|y)$", "", word.lower())


def _relevance(table: Table, stems: Collection[str]) -> float:
    """Score a table by the stems that match its name, then its name's parts, then its columns."""
    parts = [_stem(part) in stems for part in table.name.key.split("_")]
    columns = sum(key in stems or key[:-1] in stems for key in table.columns)
    return 2 * (_stem(table.name.key) in stems) + 2 * sum(parts) / len(parts) + min(columns, 4) / 2


def _shortest_name(name: Name, catalog: Catalog) -> str:
    """The name as a query at the cursor must write it, given the search path."""
    namesakes = catalog.tables[name.key]
    first = next((it for it in catalog.search_path if it in namesakes), None)
    if first == name.namespace or (first is None and len(namesakes) == 1):
        return name.spelling if first is not None else str(name)
    return ".".join([*(name.namespace or (() if first is None else ["public"])), name.spelling])


def _snippet(table: Table, catalog: Catalog) -> Snippet:
    columns = list(table.columns.values())[:MAX_COLUMNS]
    listed = ", ".join(f"{it.spelling} {it.type}".strip() for it in columns)
    line = " ".join(f"CREATE TABLE {_shortest_name(table.name, catalog)} ({listed});".split())
    return Snippet(f"{line}\n", table.files, is_names_only=True)
