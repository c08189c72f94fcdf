"""How a Rust function gives its results."""

from tree_sitter import Node

from ..nodes import parts_of
from ..results import ResultSyntax
from .parser import GRAMMAR


def _branches(node: Node) -> list[Node] | None:
    parts = parts_of(node)
    match node.type:
        case "expression_statement" | "let_declaration" if node.children[-1].type == ";":
            return []
        case "if_expression" | "match_expression":
            return parts[1:]
        case "match_block":
            return parts
        case "block" | "else_clause" | "match_arm" | "expression_statement":
            return parts[-1:]
    return None


def _binding(statement: Node) -> tuple[Node | None, Node | None]:
    variable, value = map(statement.child_by_field_name, ("pattern", "value"))
    return (variable, value) if statement.type == "let_declaration" else (None, None)


def _own_parameters(function: Node) -> list[Node]:
    """Even a trait's method has its own, since rustc asks for `_` before one that is unused."""
    parameters = function.child_by_field_name("parameters")
    patterns = (
        [it.child_by_field_name("pattern") for it in parameters.children] if parameters else []
    )
    return [it for it in patterns if it and it.type == "identifier"]


RESULT_SYNTAX = ResultSyntax(
    GRAMMAR,
    functions={"function_item", "closure_expression"},
    exits={"return_expression", "try_expression", "await_expression"},
    branches=_branches,
    binding=_binding,
    constructors={"Box", "Err", "Ok", "Some", "String", "Vec", "format", "vec"},
    own_parameters=_own_parameters,
)
