"""Look up every name in a statement: its tables here, and its columns in `columns`."""

from sqlglot import exp

from .columns import check_column
from .findings import Findings, fault_at, hint
from .knowledge import Knowledge
from .lookalikes import is_no_column
from .parsing import OPAQUE
from .scopes import OWNERS, is_target, name_of, source_nodes


def review(tree: exp.Expr, knowledge: Knowledge, *, is_whole: bool = True) -> Findings:
    """Unless it `is_whole`, the statement may yet go on."""
    findings = Findings(knowledge)
    for node in tree.walk():
        alters_table = isinstance(node, exp.Alter) and node.text("kind").upper() == "TABLE"
        if (isinstance(node, OWNERS) or alters_table) and not node.args.get("exists"):
            _check_sources(node, findings, is_whole=is_whole)
            _check_column_lists(node, findings)
        elif type(node) is exp.Column and not is_no_column(node, knowledge.dialect):
            check_column(node, findings)
    return findings


def _check_sources(owner: exp.Expr, findings: Findings, *, is_whole: bool) -> None:
    for node in source_nodes(owner):
        if not (isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)):
            findings.is_thorough &= isinstance(node, exp.Subquery)
        elif not findings.scopes.cte(node):
            may_come = not is_whole and bool(is_target(node) or node.find_ancestor(exp.CTE))
            _check_table(node, findings, may_come=may_come)


def _check_table(node: exp.Table, findings: Findings, *, may_come: bool) -> None:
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


def _check_column_lists(owner: exp.Expr, findings: Findings) -> None:
    """Those of `JOIN t USING (a)` and of `INSERT INTO t (a)`."""
    lists = [(join.this, join.args.get("using")) for join in owner.args.get("joins") or ()]
    if isinstance(owner, exp.Insert) and isinstance(owner.this, exp.Schema):
        lists.append((owner.this.this, owner.this.expressions))
    for node, names in lists:
        for name in names or ():
            findings.check_member(name, [findings.scopes.source(node).table], node.alias_or_name)
