"""Look up one reference to a column in the scopes around it."""

from sqlglot import exp

from ..catalog import fold
from .findings import Findings, columns_of, fault_at, hint
from .lookalikes import BUILT_IN_COLUMNS, ROW_NAMES
from .parsing import OPAQUE
from .scopes import Scope, Source

_NO_FIELDS = ("sqlite", "mysql")
_NO_WHOLE_ROWS = (*_NO_FIELDS, "tsql")
_SEE_RESULTS = (exp.Group, exp.Having, exp.Order, exp.Qualify, exp.Distinct, exp.Star)


def check_column(node: exp.Column, findings: Findings) -> None:
    scopes, parts = findings.scopes.around(node), node.parts
    first, *others = keys = [part.name.lower() for part in parts]
    if not scopes or OPAQUE in "".join(keys):
        return
    sources = [source for scope in scopes for source in scope.sources]
    for at, key in enumerate(keys[:-1]):  # A table may have its schema before it.
        named = [it.table for it in sources if fold(it.alias) == key]
        if named and not (
            _is_field(first, sources, findings) and keys[at + 1] not in columns_of(named)
        ):
            own = [it for it in scopes[0].sources if fold(it.alias) == key]
            findings.check_member(parts[at + 1], named, parts[at].name, is_final=bool(own))
            if len(keys) == 2:
                _check_ambiguity(node, Scope(scopes[0].owner, own, []), findings)
            return
    if any(first in scope.aliases for scope in scopes):
        return
    spellings = [it.table.columns[first].spelling for it in sources if first in it.table.columns]
    if spellings and not others:
        findings.check_case(parts[0], spellings)
        _check_ambiguity(node, scopes[0], findings)
    elif not _is_field(first, sources, findings):
        _check_stray(node, sources, findings)


def _is_field(first: str, sources: list[Source], findings: Findings) -> bool:
    """In `address.city`, the first part may be a column, whose fields the catalog lacks."""
    has_fields = findings.knowledge.dialect not in _NO_FIELDS
    return has_fields and any(first in it.table.columns for it in sources)


def _check_stray(node: exp.Column, sources: list[Source], findings: Findings) -> None:
    """A name that starts with neither a table of the query nor a known column of one."""
    knowledge, first = findings.knowledge, node.parts[0]
    key, aliases = first.name.lower(), [it.alias for it in sources]
    if node.table:
        is_built_in = key in ROW_NAMES or node.name.lower() in ("nextval", "currval")
    else:
        is_row = key in map(fold, aliases) and knowledge.dialect not in _NO_WHOLE_ROWS
        is_built_in = key in BUILT_IN_COLUMNS or is_row
        if is_row and knowledge.dialect == "auto":
            findings.guesses += fault_at(first, f"{first.name} is a table, not a column")
    if is_built_in:
        return
    is_parameter = any(key == it.name.lower() for it in node.root().find_all(exp.ColumnDef))
    if is_parameter or key in knowledge.variables or any(it.table.is_open for it in sources):
        findings.is_thorough = False
    elif node.table:
        reason = f"no such table or alias in the query: {first.name}{hint(key, aliases)}"
        findings.faults += fault_at(first, reason)
    else:
        known = columns_of(it.table for it in sources).values()
        reason = f"no such column: {first.name}{hint(key, known)}"
        findings.faults += fault_at(first, reason, is_curable=key in knowledge.columns)


def check_container(node: exp.Column, findings: Findings) -> None:
    """After an IN with no brackets comes a table in SQLite, and a list in DuckDB."""
    knowledge, key, root = findings.knowledge, node.name.lower(), node.root()
    known = {*knowledge.catalog.tables, *(it.alias.lower() for it in root.find_all(exp.CTE))}
    if knowledge.dialect != "sqlite":
        known |= {it.alias.lower() for it in root.find_all(exp.Alias)}
        known |= knowledge.columns | knowledge.variables
    if OPAQUE not in key and key not in known:
        findings.guesses += fault_at(node.this, f"no such table: {node.name}")


def _check_ambiguity(node: exp.Column, scope: Scope, findings: Findings) -> None:
    select, key = scope.owner, node.name.lower()
    having = [it.alias for it in scope.sources if key in it.table.columns]
    if len(having) < 2 or not isinstance(select, exp.Select):
        return
    is_merged = findings.knowledge.dialect == "clickhouse" or any(
        join.method or join.args.get("using") or join.kind in ("SEMI", "ANTI")
        for join in select.find_all(exp.Join)
    )
    clause = node.find_ancestor(exp.Select, exp.Join, *_SEE_RESULTS)
    is_result = select.is_star or key in map(str.lower, select.named_selects)
    is_narrower = isinstance(clause, _SEE_RESULTS) and is_result
    if isinstance(clause, exp.Join):  # It sees only the tables before it, back to a comma.
        joins = select.args.get("joins") or []
        is_narrower = joins[-1:] != [clause] or not all(it.args.get("on") for it in joins)
    if not (is_merged or is_narrower):
        reason = f"the column {node.name} is ambiguous: it is in {' and '.join(having)}"
        findings.faults += fault_at(node.this, reason)
