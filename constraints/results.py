"""Read from a function's syntax tree what it may return, and which of that is constant."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Language, Node

from .nodes import descendants, parts_of, text_of

_LITERAL = re.compile("string_content|integer|float")
_TRUTH_OR_VARIANT = re.compile(r"\b(?:[Tt]rue|[Ff]alse|None|Ok|Err)\b")
_CALL = ("argument_list", "arguments", "token_tree", "!", "::")
"""What follows a name that is called, and so is not a variable of that name."""
_PATTERNS = ("case_pattern", "match_pattern")


@dataclass(frozen=True)
class ResultSyntax:
    """How a language's functions give their results. Types are those of tree-sitter's nodes."""

    grammar: Language
    functions: Collection[str]
    """The types of functions, named or not."""
    exits: Collection[str]
    """The types that may leave a function with their operand, as `return` does."""
    branches: Callable[[Node], Sequence[Node] | None]
    """The values among which a body or an expression chooses. None if it is a value itself."""
    binding: Callable[[Node], tuple[Node | None, Node | None]]
    """The variable and the value of a statement that only sets a local one."""
    constructors: Collection[str]
    """The names that make a constant out of constants."""
    own_parameters: Callable[[Node], Sequence[Node]]
    """The names of a function's parameters, unless an interface may prescribe them."""


class Body:
    """The body of a function. Those of the functions inside it do not count."""

    def __init__(self, syntax: ResultSyntax, block: Node) -> None:
        self._syntax = syntax
        self._nodes = list(descendants(block, skipped=syntax.functions))
        self.statements = [it for it in block.named_children if not _is_declaration(it)]
        exits = [it for it in self._nodes if it.type in syntax.exits]
        operands = [next(iter(parts_of(it)), it) for it in exits]
        self._returned = list(self._alternatives([block, *operands]))
        self.results = list(map(self._passed_on, self._returned))
        self.constant_results = list(filter(self._is_constant, self.results))

    @property
    def ends_with_a_constant(self) -> bool:
        """Whether it does no more than set variables, and then give a constant."""
        if not len(self.results) == len(self.constant_results) == 1:
            return False
        *others, last = self.statements
        [value] = self._returned
        end = value.parent if value.parent and value.parent.type in self._syntax.exits else value
        variables = (self._syntax.binding(it)[0] for it in others)
        is_plain = all(it and not text_of(it).startswith("_") for it in variables)
        return is_plain and end.start_byte == last.start_byte

    @property
    def sets_only_constants(self) -> bool:
        values = (self._syntax.binding(it)[1] for it in self.statements)
        return all(self._is_constant(it) for it in values if it)

    def compared_constants(self) -> Iterator[Node]:
        """The constants that it looks for, by `==` or as a pattern."""
        for node in self._nodes:
            if node.type in _PATTERNS or any(it.type == "==" for it in node.children):
                yield from filter(self._is_constant, parts_of(node))

    def _alternatives(self, stack: list[Node]) -> Iterator[Node]:
        while stack:
            if (branches := self._syntax.branches(node := stack.pop())) is None:
                yield node
            else:
                stack += [it for it in branches if it.type not in self._syntax.exits]  # Counted.

    def _passed_on(self, result: Node) -> Node:
        """The value of a variable that is only set and returned, or else the result itself."""
        for variable, value in map(self._syntax.binding, self.statements):
            if variable and value and variable.text == result.text:
                uses = (it for it in self._nodes if it.type == "identifier")
                return value if sum(it.text == result.text for it in uses) == 2 else result
        return result

    def _is_constant(self, value: Node) -> bool:
        return not any(map(self._may_vary, descendants(value)))

    def _may_vary(self, node: Node) -> bool:
        """Whether it names a variable or a function, if only inside a format string."""
        if node.type == "string_content":
            return bool(re.search(r"\{\w+[:}]|\w\$", text_of(node)))
        if node.type not in ("identifier", "self") or node.text == b"None":
            return False
        is_member = node.prev_sibling and node.prev_sibling.type in (".", "::")
        following = node.next_sibling.type if node.next_sibling else ""
        is_constructor = following in _CALL and text_of(node) in self._syntax.constructors
        return not (is_member or is_constructor or following == "=")  # Or a keyword argument.


def literals_of(constant: Node) -> list[str]:
    """Its texts and numbers, less blanks and zeros, which any function might need."""
    texts = (text_of(it).strip() for it in descendants(constant) if _LITERAL.match(it.type))
    return [it for it in texts if it not in ("", "0", "0.0")]


def is_empty(constant: Node) -> bool:
    """Whether it is a zero, or an empty text or collection."""
    return not (literals_of(constant) or _TRUTH_OR_VARIANT.search(text_of(constant)))


def _is_declaration(statement: Node) -> bool:
    """Whether it does nothing: an import, an attribute, a comment or a docstring."""
    is_docstring = [it.type for it in statement.children] == ["string"]
    return is_docstring or bool(re.search("import|^use_|attribute_item|comment", statement.type))
