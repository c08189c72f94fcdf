"""Read the expression that builds a string: its literals, the gaps between them, and its use.

tree-sitter parses only the statement around a literal, and as masked code. So the cost does not
grow with the file, and an error elsewhere does not matter.
"""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache

from tree_sitter import Language, Node, Parser

from .lexical.brackets import CLOSERS, OPENERS, unpaired
from .lexical.lexicon import Lexicon
from .nodes import parts_of, text_of

MAX_STATEMENT_CHARS = 8000
"""How much of a statement is read on either side of a literal."""

_MASKED_STRING = re.compile(r'(?:\b[a-zA-Z]{1,2}#*)?"~*"')
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_LITERALS = ("string", "string_literal")
_OPERATIONS = ("binary_operator", "binary_expression")
_WRAPPERS = ("concatenated_string", "parenthesized_expression", "reference_expression")
_CALLS = ("call", "call_expression")
_ARGUMENTS = ("argument_list", "arguments")
_BINDINGS = (
    *("assignment", "keyword_argument", "default_parameter", "named_expression"),
    *("assignment_expression", "let_declaration", "const_item", "static_item"),
)
_APPENDINGS = ("augmented_assignment", "compound_assignment_expr")

_KEEP_RECEIVER = re.compile(r"format(?:_map)?|[lr]?strip|trim|to_string|to_owned|into|as_str")
_KEEP_ARGUMENT = re.compile(r"dedent|cleandoc|format|formatdoc|indoc|from|SQL")
"""The methods and the functions whose result is the text that they are given, more or less."""
_APPENDING_METHODS = ("push_str", "push")


@dataclass(frozen=True, eq=False)
class StringSyntax:
    """What differs between languages in how strings are found."""

    grammar: Language
    lexicon: Lexicon
    boundary: str
    """A pattern for what parts two statements, outside brackets."""
    header: str
    """A pattern for the start of a function's definition."""
    has_docstrings: bool = False


@dataclass(frozen=True)
class Part:
    """A literal's content, or an operand whose value is not known."""

    start: int
    end: int
    is_literal: bool = False
    is_raw: bool = False


class Use(Enum):
    ARGUMENT = auto()
    ASSIGNED = auto()
    APPENDED = auto()
    COMPARED = auto()
    DOCSTRING = auto()
    OTHER = auto()


@dataclass(frozen=True)
class StringExpression:
    start: int
    end: int
    parts: tuple[Part, ...]
    use: Use
    name: str
    """The function that it is passed to, as it is written, or the variable that takes it."""


def expression_at(
    syntax: StringSyntax, source: str, code: str, offset: int
) -> StringExpression | None:
    """The expression around the literal that opens at `offset`. `code` is `source` masked."""
    start, end = _statement_span(syntax, code, offset)
    found = _read(syntax, source[start:end], code[start:end], offset - start)
    if found is None:
        return None
    parts = tuple(replace(it, start=it.start + start, end=it.end + start) for it in found.parts)
    return replace(found, start=found.start + start, end=found.end + start, parts=parts)


def _statement_span(syntax: StringSyntax, code: str, offset: int) -> tuple[int, int]:
    first = max(0, offset - MAX_STATEMENT_CHARS)
    if barrier := re.compile(rf"(?s).*(?={syntax.lexicon.barrier})").match(code, first, offset):
        first = barrier.end()
    openers = unpaired(code, first, offset)[1]
    if re.fullmatch(syntax.boundary, "{"):  # It opens a block, and so statements start within it.
        blocks = [at for at, it in enumerate(openers) if it.char == "{"]
        openers = openers[max(blocks, default=-1) + 1 :]
    outermost = openers[0].offset if openers else offset
    last = min(len(code), offset + MAX_STATEMENT_CHARS)
    marks = re.compile(rf"({syntax.boundary})|[()\[\]{{}}]")
    above = _boundary(reversed([*marks.finditer(code, first, outermost)]), 0, inward=CLOSERS)
    below = _boundary(marks.finditer(code, offset, last), len(openers), inward=OPENERS)
    return above.end() if above else first, below.start() if below else last


def _boundary(
    marks: Iterable[re.Match[str]], depth: int, *, inward: Container[str]
) -> re.Match[str] | None:
    """The first boundary outside all brackets, among marks that start `depth` brackets deep."""
    for mark in marks:
        if mark[1] and depth <= 0:
            return mark
        if mark[0] in (*OPENERS, *CLOSERS):
            depth += 1 if mark[0] in inward else -1
    return None


@lru_cache(maxsize=512)
def _read(syntax: StringSyntax, source: str, code: str, offset: int) -> StringExpression | None:
    root = Parser(syntax.grammar).parse(_simplified(code)).root_node
    node = root.descendant_for_byte_range(offset, offset + 1)
    while node and node.type not in _LITERALS:
        node = node.parent
    if node is None:
        return None
    while outer := next((it for it in _ancestors(node) if node in _operands(it)), None):
        node = outer
    parts = [*_parts(node, source, code, syntax.lexicon)]
    use, name = _use(node, syntax)
    if use is Use.ASSIGNED and parts[1:] and source[parts[0].start : parts[0].end] == name:
        use, parts = Use.APPENDED, parts[1:]
    return StringExpression(node.start_byte, node.end_byte, tuple(parts), use, name)


def _simplified(code: str) -> bytes:
    """One byte for each character, with plain strings, and with macros as calls."""
    code = _MASKED_STRING.sub(lambda it: it[0][it[0].index('"') :].rjust(len(it[0])), code)
    return _NOT_ASCII.sub("x", code).replace("!(", " (").encode() + b";"


def _ancestors(node: Node) -> Iterator[Node]:
    """Those that may have it as an operand. A call is two levels above its receiver or argument."""
    if parent := node.parent:
        yield from filter(None, (parent, parent.parent))


def _operands(node: Node) -> list[Node]:
    """The expressions whose texts make up the node's, in order. Empty if that is not known."""
    children = parts_of(node)
    if node.type in _WRAPPERS:
        return children
    if node.type in _OPERATIONS:
        return {"+": children, "%": children[:1]}.get(_field(node, "operator"), [])
    if node.type not in _CALLS:
        return []
    function, arguments = children[0], children[-1].named_children
    name = re.findall(r"\w*\Z", text_of(function))[0]
    if _KEEP_RECEIVER.fullmatch(name) and function.type in ("attribute", "field_expression"):
        return function.named_children[:1]
    if name == "concat":
        return arguments
    return arguments[:1] if _KEEP_ARGUMENT.fullmatch(name) else []


def _parts(node: Node, source: str, code: str, lexicon: Lexicon) -> Iterator[Part]:
    pending = [node]
    while pending:
        node = pending.pop()
        start, end = node.start_byte, node.end_byte
        at, literal = next(lexicon.literals_in(source, start), (None, None))
        if operands := _operands(node):
            pending += reversed(operands)
        elif node.type in _LITERALS and literal and at == start:
            is_raw = bool(re.search(r"(?i)\b(?:[a-z]?r|r[a-z])#*\Z", code[:start][-8:]))
            yield Part(start + len(literal.opener), end - len(literal.closer), True, is_raw)
        else:
            yield Part(start, end)


def _use(node: Node, syntax: StringSyntax) -> tuple[Use, str]:
    parent = node.parent
    if parent is None:
        return Use.OTHER, ""
    if parent.type in _ARGUMENTS and parent.parent:
        function = re.sub(r"\s|::<.*>", "", _field(parent.parent, "function"))
        receiver, _, method = function.rpartition(".")
        is_appended = receiver and method in _APPENDING_METHODS
        return (Use.APPENDED, receiver) if is_appended else (Use.ARGUMENT, function)
    if parent.type in (*_BINDINGS, *_APPENDINGS):
        name = _field(parent, "left") or _field(parent, "name") or _field(parent, "pattern")
        return Use.ASSIGNED if parent.type in _BINDINGS else Use.APPENDED, name
    if parent.type == "comparison_operator" or _field(parent, "operator") in ("==", "!="):
        return Use.COMPARED, ""
    is_alone = parent.type == "expression_statement" and parent.named_child_count == 1
    return Use.DOCSTRING if is_alone and syntax.has_docstrings else Use.OTHER, ""


def _field(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))
