"""Look up every name in a statement, and see that its aggregates stand where they may."""

from sqlglot import exp

from .aggregates import AGGREGATES, check_aggregate
from .columns import check_column, check_container
from .findings import Findings
from .knowledge import Knowledge
from .lookalikes import is_no_column
from .scopes import OWNERS
from .tables import check_definition, check_sources

MAX_COLUMNS = 1000
"""Mentions in one statement. The time that they take grows with the square."""


class TooComplex(Exception):
    """The statement is past a limit, which the message names."""


def review(tree: exp.Expr, knowledge: Knowledge, *, is_whole: bool = True) -> Findings:
    """Unless it `is_whole`, the statement may yet go on. Raises `TooComplex`."""
    if len([*tree.find_all(exp.Column)]) > MAX_COLUMNS:
        raise TooComplex(f"the statement mentions over {MAX_COLUMNS:,} columns")
    try:
        return _findings(tree, knowledge, is_whole=is_whole)
    except RecursionError:
        raise TooComplex("the statement's queries are nested too deeply") from None


def _findings(tree: exp.Expr, knowledge: Knowledge, *, is_whole: bool) -> Findings:
    findings = Findings(knowledge)
    if is_whole:
        check_definition(tree, findings)
    for node in tree.walk():
        alters_table = isinstance(node, exp.Alter) and node.text("kind") == "TABLE"
        if (isinstance(node, OWNERS) or alters_table) and not node.args.get("exists"):
            check_sources(node, findings, is_whole=is_whole)
        elif type(node) is exp.Column and not is_no_column(node, knowledge.dialect):
            check_column(node, findings)
        elif type(node) is exp.Column and _is_container(node):
            check_container(node, findings)
        elif isinstance(node, AGGREGATES):
            check_aggregate(node, findings)
    return findings


def _is_container(node: exp.Column) -> bool:
    is_after_in = node.arg_key == "field" and isinstance(node.parent, exp.In)
    return is_after_in and node.find_ancestor(exp.Pivot) is None
