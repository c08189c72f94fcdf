"""Find the errors in an unfinished statement that no ending can mend, and the names expected next.

A made-up name is put at the end and the brackets are closed. Where the parser puts that name
tells what belongs there.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from sqlglot import exp

from ...lexical.brackets import closing, unpaired
from ..catalog.tables import Name, fold
from .name_resolution import NameResolver, SemanticError, TooComplex, columns_of
from .parsing import OPAQUE, Query, made_opaque, parse_prefix, queries_in, query_at, span
from .pseudo_columns import SYSTEM_COLUMNS, is_reserved, may_have_fields
from .scopes import Scopes
from .symbol_table import SymbolTable

MAX_PROPOSALS = 400
_WRITERS = exp.Insert | exp.Update | exp.Delete
_OTHER_SOURCES = (
    *("lateral", "only", "table", "select", "values", "with", "unnest", "generate_", "json"),
    *("open", "read_", "string_", "regexp_", "flatten", "explode", "information_schema", "sys"),
    *("sqlite_", "pragma_", "pg_", "dual", "public", "dbo", "main", "temp", "replace"),
)
"""How the usual things start that may follow FROM and are not in a catalog."""

LONG_CHARS = 1500
"""A longer statement is parsed only where a table or a table's column comes next."""

_NAME_IS_NEXT = r"""[\w"\]]\.|(?<![\w.])(?:from|join)"""
_BEFORE_NAME = re.compile(
    rf"(?i)(?:{_NAME_IS_NEXT}|[,(=<>+/|]|(?<![\w.])(?:select|distinct|into|update|set|where|on"
    r"|and|or|not|by|having|when|then|else|like|in|between|as|limit|union|intersect))\Z"
)
"""A token that ends the name before it, and may be followed by another."""
_Masked = tuple[str, str]


@dataclass(frozen=True)
class ExpectedNames:
    kind: Literal["table", "column", "member"]
    """A member is a column after a dot."""
    names: Mapping[str, str]
    symbols: SymbolTable
    is_complete: bool
    """No other name fits, unless the statement takes an unusual turn."""
    is_certain: bool = False
    """No other name fits, whatever follows."""
    has_sources: bool = False
    """The FROM clauses of the query and of those around it have been seen."""

    def admits(self, word: str, next_char: str) -> bool:
        """Does the word fit here? With no `next_char`, it may still grow."""
        key = word.lower()
        if key in self.names or not self.is_complete or next_char in ("(", "'", '"'):
            return True
        if self.kind == "member":
            keys = [*self.names, *SYSTEM_COLUMNS]
            return key in keys if next_char else any(it.startswith(key) for it in keys)
        if self.kind == "table":
            return self._admits_table(key, next_char)
        if next_char == ".":  # Before FROM, an alias is whatever the writer has in mind.
            is_like_alias = re.fullmatch(r"\w\d?", key) or key in self.symbols.catalog.tables
            return not (self.has_sources and is_like_alias)
        is_users = key in self.symbols.words and key not in self.symbols.columns
        return not next_char or is_users or is_reserved(key)

    def suffixes(self, typed: str) -> Iterator[str]:
        """What is left of each name that starts with `typed`."""
        for spelling in self.names.values() if len(self.names) <= MAX_PROPOSALS else ():
            if spelling.lower().startswith(typed.lower()) and (rest := spelling[len(typed) :]):
                yield rest
                if spelling.isidentifier():
                    yield rest.lower()

    def _admits_table(self, key: str, next_char: str) -> bool:
        is_external = key.startswith(_OTHER_SOURCES) or self.symbols.has_evidence_of(Name(key))
        if next_char == "." or is_external:
            return True
        paths = self.symbols.namespaces | self.symbols.unknown_namespaces
        namespaces = (part for path in paths for part in path)
        used = self.symbols.unknown_tables | self.symbols.catalog.external
        known = [*self.names, *used, *namespaces, *_OTHER_SOURCES]
        return not next_char and any(it.startswith(key) for it in known)


def _expected_names(node: exp.Expr, scopes: Scopes, symbols: SymbolTable) -> ExpectedNames | None:
    """Work out which names fit where the parser put the made-up name, which is in `node`."""
    is_closed = not (symbols.is_partial or symbols.names.has_open_table)
    if isinstance(node, exp.Table) and isinstance(node.parent, exp.From | exp.Join | _WRITERS):
        return _tables(node, symbols)
    if isinstance(node, exp.Schema) and isinstance(node.parent, exp.Insert):
        table = scopes.source(node.this).table
        return ExpectedNames("member", columns_of([table]), symbols, is_complete=not table.is_open)
    if not isinstance(node, exp.Column) or node.db or not (around := scopes.around(node)):
        return None

    sources = [source for scope in around for source in scope.sources]
    tables, has_sources = [it.table for it in sources], all(it.sources for it in around)
    if not node.table:
        aliases = [*(it.alias for it in sources), *(key for it in around for key in it.aliases)]
        names = columns_of(tables) | {fold(it): it for it in aliases if it and OPAQUE not in it}
        names = names if has_sources else _with_all_columns(names, symbols)
        is_complete = (has_sources or is_closed) and not any(it.is_open for it in tables)
        return ExpectedNames("column", names, symbols, is_complete, has_sources=has_sources)

    key = node.table.lower()
    if OPAQUE in key or may_have_fields(key, tables):
        return None  # The fields of a column are not in the catalog.
    if named := [it.table for it in sources if fold(it.alias) == key]:
        is_complete = not any(it.is_open for it in named)
        is_own = any(fold(it.alias) == key for it in around[0].sources)
        return ExpectedNames("member", columns_of(named), symbols, is_complete, is_certain=is_own)
    namesake = symbols.catalog.find(Name(key))
    if namesake:
        is_complete = not (symbols.is_partial or namesake.is_open)
        return ExpectedNames("member", columns_of([namesake]), symbols, is_complete)
    ctes = map(scopes.defined_by, node.root().find_all(exp.CTE))  # The alias may be for one.
    is_complete = is_closed and re.fullmatch(r"\w\d?", key) is not None
    return ExpectedNames(
        "member", _with_all_columns(columns_of(ctes), symbols), symbols, is_complete
    )


def _with_all_columns(names: Mapping[str, str], symbols: SymbolTable) -> Mapping[str, str]:
    return {**symbols.names.columns, **names} if names else symbols.names.columns


def _tables(node: exp.Table, symbols: SymbolTable) -> ExpectedNames:
    if node.db:
        namespace = Name.of([node.db, ""]).namespace
        inside = [it.name for it in symbols.catalog if it.name.namespace[-1:] == namespace]
        return ExpectedNames("table", {it.key: it.spelling for it in inside}, symbols, False)
    names = dict(symbols.names.tables)
    names |= {it.alias.lower(): it.alias for it in node.root().find_all(exp.CTE)}
    may_be_alias = isinstance(node.parent, exp.Update) and symbols.dialect in ("auto", "tsql")
    return ExpectedNames("table", names, symbols, not (symbols.is_partial or may_be_alias))


@dataclass(frozen=True)
class PrefixAnalysis:
    errors: list[SemanticError] = field(default_factory=list)
    expected: ExpectedNames | None = None


def precedes_name(code: str) -> bool:
    """May a name come next in the masked text, so that a prefix analysis is worth its time?"""
    tail = code[-12:]
    is_worth_it = len(code) < LONG_CHARS or re.search(rf"(?i)(?:{_NAME_IS_NEXT})\Z", tail)
    return bool(is_worth_it and _BEFORE_NAME.search(tail))


def analyze_prefix(prefix: _Masked, rest: _Masked, symbols: SymbolTable) -> PrefixAnalysis:
    """Analyze `prefix`, with `rest` after the cursor. Each is a source and its masked code."""
    probe = OPAQUE if prefix[1].endswith(".") else f" {OPAQUE}"
    source, code = prefix[0] + probe, prefix[1] + probe
    at, queries = len(source) - 1, queries_in(code)
    query = query_at(queries, at)
    # A select list takes its tables from the FROM clause after the cursor, if it has one.
    looks_ahead = query is not None and not query.has_from and "from" in rest[1].lower()
    after, code_after = (f" {it}" if looks_ahead else "" for it in rest)
    closers = closing(unpaired(code + code_after)[1])
    whole = made_opaque(source + closers + after, code + closers + code_after)
    tree, first_error = parse_prefix(whole, symbols.dialect)
    if tree is None or first_error < at:
        return PrefixAnalysis()
    names = (it for it in tree.find_all(exp.Identifier) if span(it) == (at, at + 1))
    node = next((it.parent for it in names), None)
    try:
        resolved = NameResolver(tree, symbols, is_whole=False)
        expected = node and _expected_names(node, resolved.scopes, symbols)
    except (TooComplex, RecursionError):
        return PrefixAnalysis()
    errors = [it for it in resolved.errors if not looks_ahead and _is_permanent(it, queries, code)]
    if expected and looks_ahead:  # The suggestion could still bring a FROM clause of its own.
        expected = replace(expected, is_certain=False)
    return PrefixAnalysis(errors, expected)


def _is_permanent(error: SemanticError, queries: list[Query], code: str) -> bool:
    query = query_at(queries, error.start)
    if error.is_final:  # Though an alias may yet be followed by new names for its columns.
        return not code[:-1].rstrip().endswith("(")
    # In `f(x, `, the x may turn out to be a lambda's parameter.
    is_in_call = query and any(query.start < it.offset < error.start for it in unpaired(code)[1])
    return query is not None and query.has_all_tables and not is_in_call
