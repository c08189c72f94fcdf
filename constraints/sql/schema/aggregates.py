"""An aggregate in a statement's own WHERE is wrong in every dialect, whatever follows it."""

from sqlglot import exp

from .findings import Findings, fault_at

AGGREGATES = (exp.Count, exp.Sum, exp.Avg)
"""Not MIN and MAX, which SQLite takes for plain functions if a second argument follows."""


def check_aggregate(call: exp.Expr, findings: Findings) -> None:
    """A subquery's WHERE is left alone: it may use an aggregate of the query around it."""
    clause = call.find_ancestor(exp.Where, exp.Query, exp.Dot)
    if isinstance(clause, exp.Where) and clause.parent is call.root():
        reason = f"{call.key.upper()} is an aggregate, which belongs in HAVING and not in WHERE"
        findings.faults += fault_at(call, reason, is_final=True, is_curable=False)
