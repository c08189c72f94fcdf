"""Look up the tables that a statement names, and the lists of columns that go with one."""

from collections.abc import Iterator

from sqlglot import exp

from .findings import Findings, fault_at, hint
from .parsing import OPAQUE
from .scopes import is_target, name_of, source_nodes


def check_sources(owner: exp.Expr, findings: Findings, *, is_whole: bool) -> None:
    nodes = source_nodes(owner)
    for node in nodes:
        if not _is_named(node):
            findings.is_thorough &= isinstance(node, exp.Subquery)
        elif isinstance(node, exp.Table) and not findings.scopes.cte(node):
            may_come = not is_whole and bool(is_target(node) or node.find_ancestor(exp.CTE))
            _check_table(node, findings, may_come=may_come)
    for at, node in enumerate(nodes):
        for name in (node.parent and node.arg_key == "this" and _listed(node.parent)) or ():
            findings.check_member(name, [findings.scopes.source(node).table], node.alias_or_name)
            if isinstance(node.parent, exp.Join):
                earlier = [findings.scopes.source(it).table for it in nodes[:at]]
                findings.check_member(name, earlier, "the left side of the join")


def check_definition(tree: exp.Expr, findings: Findings) -> None:
    """What a whole CREATE, ALTER, DROP or TRUNCATE takes to exist."""
    subject = tree.find(exp.Table)
    if subject is None or not _is_named(subject) or tree.args.get("exists"):
        return
    if isinstance(tree, exp.Drop | exp.TruncateTable) and not tree.args.get("is_database"):
        for node in tree.find_all(exp.Table) if tree.text("kind") in ("TABLE", "") else ():
            _check_table(node, findings)
    for reference in tree.find_all(exp.Reference):
        node = reference.find(exp.Table)
        if node and _is_named(node) and name_of(node).key != name_of(subject).key:
            _check_table(node, findings)
            for name in reference.this.expressions:
                findings.check_member(name, [findings.scopes.source(node).table], node.name)
    if isinstance(tree, exp.Alter) and tree.text("kind") == "TABLE":
        added = {it.name.lower() for it in tree.find_all(exp.ColumnDef)}
        for name in (it for it in _altered(tree) if it.name.lower() not in added):
            findings.check_member(name, [findings.scopes.source(subject).table], subject.name)


def _is_named(node: exp.Expr) -> bool:
    return isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)


def _check_table(node: exp.Table, findings: Findings, *, may_come: bool = False) -> None:
    """A name that `may_come` could be defined further on."""
    name, knowledge = name_of(node), findings.knowledge
    if table := knowledge.catalog.find(name):
        findings.names_a_table = True
        findings.check_case(node.this, [table.name.spelling])
        return
    findings.is_thorough = False
    is_array = isinstance(node.parent, exp.Join) and node.parent.kind == "ARRAY"
    if not (may_come or is_array or OPAQUE in str(name) or knowledge.vouches_for(name)):
        known = (it.name.spelling for it in knowledge.catalog)
        reason = f"no such table: {name}{hint(name.key, known)}"
        found = findings.faults if knowledge.rules_out(name) else findings.guesses
        found += fault_at(node.this, reason, is_final=True, is_curable=False)


def _listed(clause: exp.Expr) -> list[exp.Expr] | None:
    """The columns of `JOIN t USING (a)` and of `INSERT INTO t (a)`."""
    is_inserted = isinstance(clause, exp.Schema) and isinstance(clause.parent, exp.Insert)
    if isinstance(clause, exp.Join):
        return clause.args.get("using")
    return clause.expressions if is_inserted else None


def _altered(alter: exp.Alter) -> Iterator[exp.Expr]:
    """The columns that it drops, renames, changes or makes a foreign key of."""
    for action in alter.find_all(exp.Drop, exp.RenameColumn, exp.AlterColumn, exp.ForeignKey):
        if isinstance(action, exp.ForeignKey):
            yield from action.expressions
        elif action.text("kind") in ("COLUMN", "") and not action.args.get("exists"):
            yield from filter(None, [action.find(exp.Identifier)])
