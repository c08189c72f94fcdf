"""The names that fit at one place in a statement, and what to make of a word that is none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from ..catalog import Name, fold
from .findings import columns_of
from .knowledge import Knowledge
from .lookalikes import BUILT_IN_COLUMNS, is_reserved
from .parsing import OPAQUE
from .scopes import Scopes

MAX_PROPOSALS = 400

_WRITERS = exp.Insert | exp.Update | exp.Delete
_OTHER_SOURCES = (
    *("lateral", "only", "table", "select", "values", "with", "unnest", "generate_", "json"),
    *("open", "read_", "string_", "regexp_", "flatten", "explode", "information_schema", "sys"),
    *("sqlite_", "pragma_", "pg_", "dual", "public", "dbo", "main", "temp", "replace"),
)
"""How the usual things start that may follow FROM and are not in a catalog."""


@dataclass(frozen=True)
class Expectation:
    kind: Literal["table", "column", "member"]
    """A member is a column after a dot."""
    names: dict[str, str]
    """Their spellings, by key."""
    knowledge: Knowledge
    is_complete: bool
    """No other name fits, unless the statement takes an unusual turn."""
    is_certain: bool = False
    """No other name fits, whatever follows."""
    has_sources: bool = False
    """The query's FROM clause has been seen."""

    def admits(self, word: str, next_char: str) -> bool:
        """With no `next_char`, the word may grow."""
        key = word.lower()
        if key in self.names or not self.is_complete or next_char in ("(", "'", '"'):
            return True
        if self.kind == "member":
            keys = [*self.names, *BUILT_IN_COLUMNS]
            return key in keys if next_char else any(it.startswith(key) for it in keys)
        if self.kind == "table":
            return self._admits_table(key, next_char)
        if next_char == ".":  # Before FROM, an alias is whatever the writer has in mind.
            is_like_alias = re.fullmatch(r"\w\d?", key) or key in self.knowledge.catalog.tables
            return not (self.has_sources and is_like_alias)
        is_users = key in self.knowledge.words and key not in self.knowledge.columns
        return not next_char or is_users or is_reserved(key)

    def rests(self, typed: str) -> Iterator[str]:
        """What is left of each name that starts with `typed`."""
        for spelling in self.names.values() if len(self.names) <= MAX_PROPOSALS else ():
            if spelling.lower().startswith(typed.lower()) and (rest := spelling[len(typed) :]):
                yield rest
                if spelling.isidentifier():
                    yield rest.lower()

    def _admits_table(self, key: str, next_char: str) -> bool:
        if (
            next_char == "."
            or key.startswith(_OTHER_SOURCES)
            or self.knowledge.vouches_for(Name(key))
        ):
            return True
        namespaces = (
            part for it in self.knowledge.namespaces | self.knowledge.others for part in it
        )
        known = [*self.names, *self.knowledge.strangers, *namespaces, *_OTHER_SOURCES]
        return not next_char and any(it.startswith(key) for it in known)


def expect(node: exp.Expr, scopes: Scopes, knowledge: Knowledge) -> Expectation | None:
    """`node` is what the parser made of a name that was put at the place."""
    is_whole = not knowledge.is_partial
    if isinstance(node, exp.Table) and isinstance(node.parent, exp.From | exp.Join | _WRITERS):
        return _tables(node, knowledge)
    if isinstance(node, exp.Schema) and isinstance(node.parent, exp.Insert):
        table = scopes.source(node.this).table
        return Expectation("member", columns_of([table]), knowledge, is_complete=not table.is_open)
    if not isinstance(node, exp.Column) or node.db or not (around := scopes.around(node)):
        return None

    sources = [source for scope in around for source in scope.sources]
    tables, has_sources = [it.table for it in sources], bool(around[0].sources)
    if not node.table:
        tables += [] if has_sources else knowledge.catalog
        aliases = [*(it.alias for it in sources), *(key for it in around for key in it.aliases)]
        names = columns_of(tables) | {fold(it): it for it in aliases if it and OPAQUE not in it}
        is_complete = (has_sources or is_whole) and not any(it.is_open for it in tables)
        return Expectation("column", names, knowledge, is_complete, has_sources=has_sources)

    key = node.table.lower()
    if key in columns_of(tables):
        return None  # The fields of a column are not in the catalog.
    if named := [it.table for it in sources if fold(it.alias) == key]:
        is_complete = not any(it.is_open for it in named)
        is_own = any(fold(it.alias) == key for it in around[0].sources)
        return Expectation("member", columns_of(named), knowledge, is_complete, is_certain=is_own)
    namesake = knowledge.catalog.find(Name(key))
    tables = [namesake] if namesake else list(knowledge.catalog)
    is_like_alias = bool(namesake) or re.fullmatch(r"\w\d?", key) is not None
    is_complete = is_whole and is_like_alias and not any(it.is_open for it in tables)
    return Expectation("member", columns_of(tables), knowledge, is_complete)


def _tables(node: exp.Table, knowledge: Knowledge) -> Expectation:
    if node.db:
        namespace = Name.of([node.db, ""]).namespace
        inside = [it.name for it in knowledge.catalog if it.name.namespace[-1:] == namespace]
        return Expectation("table", {it.key: it.spelling for it in inside}, knowledge, False)
    names = {it.name.key: str(it.name) for it in knowledge.catalog}
    names |= {it.alias.lower(): it.alias for it in node.root().find_all(exp.CTE)}
    may_be_alias = isinstance(node.parent, exp.Update) and knowledge.dialect in ("auto", "tsql")
    return Expectation("table", names, knowledge, not (knowledge.is_partial or may_be_alias))
