"""How a Python function gives its results."""

from tree_sitter import Node

from ..nodes import parts_of
from ..results import ResultSyntax
from .syntax.lowering import GRAMMAR


def _branches(node: Node) -> list[Node] | None:
    parts = parts_of(node)
    choices = {"block": [], "parenthesized_expression": parts, "conditional_expression": parts[::2]}
    return choices.get(node.type)


def _binding(statement: Node) -> tuple[Node | None, Node | None]:
    assignment = statement.children[0] if statement.children else statement
    variable, value = map(assignment.child_by_field_name, ("left", "right"))
    is_local = assignment.type == "assignment" and variable and variable.type == "identifier"
    return (variable, value) if is_local else (None, None)


def _own_parameters(function: Node) -> list[Node]:
    """A base class, a decorator or the taker of a callback may prescribe a function's."""
    parameters = function.child_by_field_name("parameters")
    if not (parameters and function.parent and function.parent.type == "module"):
        return []
    names = (it.children[0] if it.children else it for it in parts_of(parameters))
    return [it for it in names if it.type == "identifier"]


RESULT_SYNTAX = ResultSyntax(
    GRAMMAR,
    functions={"function_definition", "lambda"},
    exits={"return_statement", "yield", "await"},
    branches=_branches,
    binding=_binding,
    constructors={
        *("bool", "dict", "float", "frozenset", "int", "list", "set", "str", "tuple"),
        *("Decimal", "Fraction", "date", "datetime", "timedelta"),
    },
    own_parameters=_own_parameters,
)
