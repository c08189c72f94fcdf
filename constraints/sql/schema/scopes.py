"""Which tables and aliases can be seen from a place in a statement.

Where dialects differ, this takes the widest view. sqlglot's own scopes leave out most DML, and
cannot say that a table's columns are unknown.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlglot import exp

from ..catalog import Column, Name, Table, fold
from .knowledge import Knowledge
from .parsing import OPAQUE, spelling

UNKNOWN = Table(Name(""), is_open=True)

OWNERS = (exp.Select, exp.Update, exp.Delete, exp.Merge, exp.Insert, exp.Index)
_OWN_RULES = (exp.Pivot, exp.MatchRecognize, exp.Hint, exp.Lock, exp.Lambda, exp.Comprehension)
"""The names in these are not, or not all, the columns of tables."""


@dataclass(frozen=True)
class Source:
    """An item of a FROM clause."""

    alias: str
    """As spelt. The table's own name if it has no other."""
    table: Table


@dataclass(frozen=True)
class Scope:
    owner: exp.Expr
    sources: list[Source]
    aliases: list[str]
    """The keys of the names that the query gives its results."""


def name_of(table: exp.Table) -> Name:
    parts = [spelling(part) for part in table.parts]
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
    """A CTE and an INSERT's query cannot see the statement's tables. MySQL's VALUES can."""
    if isinstance(owner, exp.Insert) and clause.arg_key == "expression":
        return isinstance(clause, exp.Values)
    return clause.arg_key != "with_" and not isinstance(owner.parent, exp.When)


def _names_rows(insert: exp.Expr) -> bool:
    rows = insert.expression
    return isinstance(rows, exp.Query) or bool(rows and rows.alias)


def _alias_of(result: exp.Expr) -> str:
    """T-SQL may put it first, as in `total = a + b`."""
    return result.this.name if isinstance(result, exp.EQ) and result.this else result.alias


class Scopes:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._results: dict[int, Table] = {}
        self._sources: dict[int, list[tuple[exp.Expr, Source]]] = {}
        self._aliases: dict[int, list[tuple[exp.Expr, str]]] = {}

    def around(self, node: exp.Expr) -> list[Scope]:
        """Innermost first. Empty where names follow rules that we do not know."""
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
            elif isinstance(owner, OWNERS) and _sees(child, owner):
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
                    return self._renamed(self._result(cte.this), cte)
                if inside is not cte or isinstance(cte.this, exp.SetOperation):
                    return UNKNOWN  # A later one, or a recursive one, in those that allow it.
            path.append(owner)
        return None

    def source(self, node: exp.Expr) -> Source:
        table = UNKNOWN
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            table = self.cte(node) or self._knowledge.table(name_of(node))
        elif isinstance(node, exp.Subquery):
            table = self._result(node.unnest())
        alias = node.args.get("alias")
        name = (alias.this if alias else None) or node.this
        is_pivoted = any(it and it.args.get("pivots") for it in (node, node.parent))
        is_open = is_pivoted or OPAQUE in node.alias  # That alias may be a macro full of joins.
        table = self._renamed(replace(table, is_open=True) if is_open else table, node)
        return Source(spelling(name) if isinstance(name, exp.Identifier) else "", table)

    def _scope(self, owner: exp.Expr, path: list[exp.Expr]) -> Scope:
        """Nothing can refer to the subquery or the alias that it is a part of."""
        within = {id(it) for it in path}
        sources = [
            source
            for node, source in self._sources_of(owner)
            if not (isinstance(node, exp.Subquery) and id(node.this) in within)
        ]
        is_unread = isinstance(owner, exp.Delete) and not owner.this  # BigQuery needs no FROM.
        conflict = owner.args.get("conflict")
        sees_new_rows = conflict and conflict.args.get("duplicate")  # MySQL's, by any alias.
        if owner.args.get("match") or is_unread or (sees_new_rows and _names_rows(owner)):
            sources.append(Source("", UNKNOWN))
        aliases = [key for result, key in self._aliases_of(owner) if id(result) not in within]
        return Scope(owner, sources, aliases)

    def _sources_of(self, owner: exp.Expr) -> list[tuple[exp.Expr, Source]]:
        """Kept, like the aliases, since each column of the query asks for them."""
        if id(owner) not in self._sources:
            self._sources[id(owner)] = [(it, self.source(it)) for it in source_nodes(owner)]
        return self._sources[id(owner)]

    def _aliases_of(self, owner: exp.Expr) -> list[tuple[exp.Expr, str]]:
        if id(owner) not in self._aliases:
            results = owner.expressions if isinstance(owner, exp.Select) else ()
            self._aliases[id(owner)] = [
                (it, key) for it in results if (key := _alias_of(it).lower())
            ]
        return self._aliases[id(owner)]

    def _result(self, query: exp.Expr | None) -> Table:
        """The columns that a query gives."""
        while isinstance(query, exp.SetOperation | exp.Subquery) and not query.args.get("by_name"):
            query = query.this
        if not isinstance(query, exp.Select):
            return UNKNOWN
        if id(query) not in self._results:
            table = Table(Name(""))
            for result in query.expressions:
                table = table.joining(self._selected(result, query))
            self._results[id(query)] = table
        return self._results[id(query)]

    def _selected(self, result: exp.Expr, query: exp.Select) -> Table:
        name = result.args.get("alias") or (result.this if type(result) is exp.Column else result)
        if isinstance(name, exp.Identifier) and OPAQUE not in name.name:
            return Table(Name("")).adding(Column(spelling(name)))
        if not isinstance(name, exp.Star) or name.args.get("rename") or query.args.get("match"):
            return UNKNOWN  # Each database has its own name for an expression.
        wanted = result.text("table").lower()
        sources = [self.source(it) for it in source_nodes(query)]
        table, *others = [it.table for it in sources if wanted in ("", fold(it.alias))] or [UNKNOWN]
        for other in others:
            table = table.joining(other)
        return table

    @staticmethod
    def _renamed(table: Table, node: exp.Expr) -> Table:
        """With the column names after its alias, as in `t (a, b)`."""
        alias = node.args.get("alias")
        names = alias.args.get("columns") or () if alias else ()
        return table.adding(*(Column(spelling(it)) for it in names)) if names else table
