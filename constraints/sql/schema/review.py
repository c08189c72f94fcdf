"""Look up every name in a statement, and see that its aggregates stand where they may."""

from sqlglot import exp

from .aggregates import AGGREGATES, check_aggregate
from .columns import check_column
from .findings import Findings
from .knowledge import Knowledge
from .lookalikes import is_no_column
from .scopes import OWNERS
from .tables import check_definition, check_sources


def review(tree: exp.Expr, knowledge: Knowledge, *, is_whole: bool = True) -> Findings:
    """Unless it `is_whole`, the statement may yet go on."""
    findings = Findings(knowledge)
    if is_whole:
        check_definition(tree, findings)
    for node in tree.walk():
        alters_table = isinstance(node, exp.Alter) and node.text("kind") == "TABLE"
        if (isinstance(node, OWNERS) or alters_table) and not node.args.get("exists"):
            check_sources(node, findings, is_whole=is_whole)
        elif type(node) is exp.Column and not is_no_column(node, knowledge.dialect):
            check_column(node, findings)
        elif isinstance(node, AGGREGATES):
            check_aggregate(node, findings)
    return findings
