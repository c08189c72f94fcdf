"""Which tables and aliases can be seen from a place in a statement.

Where dialects differ, this takes the widest view. sqlglot's own scopes leave out most DML, and
cannot say that a table's columns are unknown.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

from sqlglot import exp

from ..catalog.dbt.relations import relation
from ..catalog.tables import Catalog, Column, Name, Table, fold
from .parsing import OPAQUE, spelling

UNKNOWN = Table(Name(""), is_open=True)

SCOPE_OWNERS = (exp.Select, exp.Update, exp.Delete, exp.Merge, exp.Insert, exp.Index)
_OWN_RULES = (exp.Pivot, exp.MatchRecognize, exp.Hint, exp.Lock, exp.Lambda, exp.Comprehension)
"""Constructs whose names are not, or not all, the columns of tables."""


@dataclass(frozen=True)
class Source:
    """An item of a FROM clause."""

    alias: str
    """The alias as spelt, or else the table's own name."""
    table: Table


@dataclass(frozen=True)
class Scope:
    owner: exp.Expr
    sources: list[Source]
    aliases: list[str]
    """The keys of the names that the query gives its results."""


def name_of(table: exp.Table) -> Name:
    parts = [spelling(part) for part in table.parts]
    match [it for it in parts[0].split(OPAQUE) if it]:
        case ["ref" | "source" as function, *arguments] if arguments and len(parts) == 1:
            return relation(function, *arguments)
    is_temporary = table.this.args.get("temporary") or table.this.args.get("global_")
    return Name(f"#{parts[-1]}") if is_temporary else Name.of(parts)


def source_nodes(owner: exp.Expr) -> list[exp.Expr]:
    """The tables, subqueries and functions that a statement reads or writes."""
    nodes: list[exp.Expr] = []
    for key in ("this", "table", "from_", "using", "joins", "laterals"):
        value = owner.args.get(key)
        for node in value if isinstance(value, list) else [value]:
            if isinstance(node, exp.Expr) and not isinstance(node, exp.Identifier | exp.Tuple):
                nodes += _joined(node)
    # T-SQL and MySQL name the target by an alias that a later clause defines.
    aliases = {it.alias.lower() for it in nodes if not is_target(it)}
    return [it for it in nodes if not (is_target(it) and it.name.lower() in aliases)]


def is_target(node: exp.Expr) -> bool:
    return node.arg_key == "this" and isinstance(node.parent, exp.Update | exp.Delete)


def _joined(node: exp.Expr) -> Iterator[exp.Expr]:
    is_bracket = isinstance(node, exp.Subquery) and isinstance(node.unnest(), exp.Table)
    if is_bracket or isinstance(node, exp.From | exp.Join | exp.Schema):
        yield from _joined(node.this) if node.this else ()
    if not isinstance(node, exp.From | exp.Join | exp.Schema) and (node.alias or not is_bracket):
        yield node
    for join in node.args.get("joins") or ():
        yield from _joined(join)


def _sees(clause: exp.Expr, owner: exp.Expr) -> bool:
    """Can the clause see the statement's tables? A CTE and an INSERT's query cannot; VALUES can."""
    if isinstance(owner, exp.Insert) and clause.arg_key == "expression":
        return isinstance(clause, exp.Values)
    return clause.arg_key != "with_" and not isinstance(owner.parent, exp.When)


def _alias_of(result: exp.Expr) -> str:
    """A result's alias, which T-SQL may put first, as in `total = a + b`."""
    return result.this.name if isinstance(result, exp.EQ) and result.this else result.alias


class Scopes:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._results: dict[int, Table] = {}
        self._sources: dict[int, list[tuple[exp.Expr, Source]]] = {}
        self._aliases: dict[int, list[tuple[exp.Expr, str]]] = {}

    def around(self, node: exp.Expr) -> list[Scope]:
        """The scopes around a node, innermost first. Empty where we do not know the rules."""
        scopes: list[Scope] = []
        path = [node]
        while owner := path[-1].parent:
            child = path[-1]
            is_table_option = isinstance(owner, exp.Table) and child.arg_key != "joins"
            if isinstance(owner, _OWN_RULES) or is_table_option:
                return []
            if isinstance(owner, exp.SetOperation | exp.Subquery) and child.arg_key == "order":
                selects = owner.find_all(exp.Select)
                scopes += [self._scope(select, path) for select in selects]
                scopes = scopes or [Scope(owner, [Source("", UNKNOWN)], [])]
            elif isinstance(owner, SCOPE_OWNERS) and _sees(child, owner):
                scopes.append(self._scope(owner, path))
            path.append(owner)
        return scopes

    def cte(self, table: exp.Table) -> Table | None:
        """The common table expression that a name refers to, if any."""
        path: list[exp.Expr] = [table]
        while not table.db and (owner := path[-1].parent):
            clause = owner if isinstance(owner, exp.With) else owner.args.get("with_")
            for cte in clause.expressions if clause else ():
                if cte.alias.lower() != table.name.lower():
                    continue
                inside = next((it for it in path if it.parent is clause), None)
                if inside is None or (inside.index or 0) > cte.index:
                    return self.defined_by(cte)
                if inside is not cte or isinstance(cte.this, exp.SetOperation):
                    return UNKNOWN  # A later one, or a recursive one, in those that allow it.
            path.append(owner)
        return None

    def defined_by(self, cte: exp.CTE) -> Table:
        return self._renamed(self.result(cte.this), cte)

    def source(self, node: exp.Expr) -> Source:
        table = UNKNOWN
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            table = self.cte(node) or self._catalog.find(name_of(node)) or UNKNOWN
        elif isinstance(node, exp.Subquery):
            table = self.result(node.unnest())
        alias = node.args.get("alias")
        name = (alias.this if alias else None) or node.this
        is_pivoted = any(it and it.args.get("pivots") for it in (node, node.parent))
        is_open = is_pivoted or OPAQUE in node.alias  # That alias may be a macro full of joins.
        table = self._renamed(replace(table, is_open=True) if is_open else table, node)
        return Source(spelling(name) if isinstance(name, exp.Identifier) else "", table)

    def _scope(self, owner: exp.Expr, path: list[exp.Expr]) -> Scope:
        """The scope of `owner`, less the subquery or alias that the node at `path` is inside."""
        if id(owner) not in self._sources:  # Cached, since each column of the query asks.
            self._sources[id(owner)] = [(it, self.source(it)) for it in source_nodes(owner)]
            results = owner.expressions if isinstance(owner, exp.Select) else ()
            self._aliases[id(owner)] = [(it, _alias_of(it).lower()) for it in results]
        within = {id(it) for it in path}
        sources = [
            source
            for node, source in self._sources[id(owner)]
            if not (isinstance(node, exp.Subquery) and id(node.this) in within)
        ]
        is_unread = isinstance(owner, exp.Delete) and not owner.this  # BigQuery needs no FROM.
        conflict, rows = owner.args.get("conflict"), owner.expression
        sees_new_rows = conflict and conflict.args.get("duplicate")  # MySQL's, by any alias.
        names_rows = sees_new_rows and (isinstance(rows, exp.Query) or (rows and rows.alias))
        sees_results = isinstance(owner, exp.Select) and path[-1].arg_key in ("order", "group")
        has_any_alias = sees_results and any(OPAQUE in it.name for it in owner.expressions)
        if owner.args.get("match") or is_unread or names_rows or has_any_alias:
            sources.append(Source("", UNKNOWN))
        aliases = [key for it, key in self._aliases[id(owner)] if key and id(it) not in within]
        return Scope(owner, sources, aliases)

    def result(self, query: exp.Expr | None) -> Table:
        """The table that a query returns."""
        while isinstance(query, exp.SetOperation | exp.Subquery) and not query.args.get("by_name"):
            query = query.this
        if not isinstance(query, exp.Select):
            return UNKNOWN
        if id(query) not in self._results:
            results = [self._selected(it, query) for it in query.expressions]
            self._results[id(query)] = reduce(Table.joining, results, Table(Name("")))
        return self._results[id(query)]

    def _selected(self, result: exp.Expr, query: exp.Select) -> Table:
        name = result.args.get("alias") or (result.this if type(result) is exp.Column else result)
        if isinstance(name, exp.Identifier) and OPAQUE not in name.name:
            return Table(Name("")).adding(Column(spelling(name)))
        if not isinstance(name, exp.Star) or name.args.get("rename") or query.args.get("match"):
            return UNKNOWN  # Each database has its own name for an expression.
        wanted = result.text("table").lower()
        sources = [self.source(it) for it in source_nodes(query)]
        tables = [it.table for it in sources if wanted in ("", fold(it.alias))]
        return reduce(Table.joining, tables or [UNKNOWN])

    @staticmethod
    def _renamed(table: Table, node: exp.Expr) -> Table:
        """Add the column names that follow an alias, as in `t (a, b)`."""
        alias = node.args.get("alias")
        names = alias.args.get("columns") or () if alias else ()
        return table.adding(*(Column(spelling(it)) for it in names)) if names else table
