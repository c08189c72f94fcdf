"""Python's outline: functions, classes, imports and module-level assignments."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Parser

from ..lexical.brackets import outermost
from ..nodes import text_of
from ..outline import Definition, Kind, Source
from .syntax.layout import LEXICON
from .syntax.lowering import GRAMMAR

MAX_NESTED_CLASSES = 20
MAX_OPEN_BRACKETS = 64

_CODE_LINE = re.compile(r"(?m)^([ \t]*)\S")
_HEADER = re.compile(r"\n[ \t]*(?:(?:async +)?def \w+[(\[]|class \w+[(\[:])")
_NEVER_IN_BRACKETS = re.compile(
    r"[ \t]*(?:@\w|(?:async +def|def|class|import|from +\S+ +import)\b)"
)
_HEAD = re.compile(
    r"(?P<keyword>async|def|class|import|from)\b[^(\[{:=\n]{0,200}[(\[:]?"
    r"|type +\w{1,200}(?=[ \t]*[\[=])|\w{1,200}[ \t]*[:=]"
)
_COMPLETIONS = {"(": "): 0", "[": "T](): 0", ":": " 0", "=": " 0"}
_DOCSTRING = re.compile(r'(?:\s*[rRuU]?"~*")*\s*')
_KEYWORDS: dict[str, Kind] = {"def": "function", "class": "class"}


def outline(text: str) -> list[Definition]:
    source = Source(text, LEXICON, _HEADER)
    return [*_definitions(source, 0, len(source.code), ())]


def _definitions(
    source: Source, at: int, end: int, classes: tuple[str, ...]
) -> Iterator[Definition]:
    """The definitions in a module or a class, those under an `if` or a `try` included."""
    code, parent, decorated = source.code, classes[-1] if classes else "", None
    while line := _CODE_LINE.search(code, at, end):
        start, indent = line.end(1), len(line[1])
        at = header_end = _statement_end(code, start, end, indent, with_block=False)
        if code[start] == "@":
            decorated = start if decorated is None else decorated
            continue
        first, decorated = start if decorated is None else decorated, None
        head = _HEAD.match(code, start, at)
        if not head or (parent and not head["keyword"]):
            continue
        kind, name = _read_head(head[0])
        if kind is None:
            continue
        is_unwritten = False
        if kind in ("function", "class"):
            at = _statement_end(code, start, end, indent, with_block=True)
        if kind == "function" and _DOCSTRING.fullmatch(code, header_end, at):
            colon = next(outermost(code, ":", start, header_end), header_end)
            is_unwritten = bool(_DOCSTRING.fullmatch(code, min(colon + 1, at), at))
        lines = source.line_after(start, header_end), source.line_after(start, at)
        yield Definition(kind, name, parent, source.line_at(first), *lines, is_unwritten)
        if kind == "class" and len(classes) < MAX_NESTED_CLASSES:
            yield from _definitions(source, header_end, at, (*classes, name))


def _statement_end(code: str, start: int, end: int, indent: int, *, with_block: bool) -> int:
    """Where the next statement's line starts. If a bracket stays open, indentation decides."""
    depth, counted, line_breaks = 0, start, _line_breaks(indent if with_block else None)
    while True:
        line = line_breaks.search(code, counted, end)
        following = line.end() if line else end
        count, counted = code[counted:following].count, following
        depth += count("(") + count("[") + count("{") - count(")") - count("]") - count("}")
        if depth <= 0:
            return counted
        if not line or depth > MAX_OPEN_BRACKETS or _NEVER_IN_BRACKETS.match(code, counted):
            break
    dedent = _line_breaks(indent).search(code, start, end)
    return min(dedent.end(), counted) if dedent else counted


@lru_cache(maxsize=64)
def _line_breaks(indent: int | None) -> re.Pattern[str]:
    """Matches a break that no backslash undoes. With `indent`, only before code no deeper."""
    following = "" if indent is None else rf"(?=[ \t]{{0,{indent}}}[^\s)\]}}])"
    return re.compile(rf"\n(?<!\\\n){following}")


@lru_cache(maxsize=4096)
def _read_head(head: str) -> tuple[Kind | None, str]:
    """What a statement defines, from its text up to the first bracket, colon or equals sign."""
    statement = head + _COMPLETIONS.get(head[-1:], "")
    if head.startswith("from "):
        statement = head.partition(" import")[0] + " import a"
    elif re.fullmatch(r"type +\w+", head):
        statement = head + " = 0"
    root = Parser(GRAMMAR).parse(statement.encode(errors="replace")).root_node
    if not root.child_count:
        return None, ""
    node = root if root.is_error else root.children[0]
    if node.type in ("import_statement", "import_from_statement", "future_import_statement"):
        return "import", text_of(node.children[1]).partition(" ")[0]
    if node.type == "type_alias_statement":
        return "statement", text_of(node.children[1])
    if node.type == "expression_statement" and node.children[0].type == "assignment":
        target = node.children[0].children[0]
        return ("statement", text_of(target)) if target.type == "identifier" else (None, "")
    # A header that is half typed is an error node, with the same first children.
    match [it for it in node.children[:3] if it.type != "async"]:
        case [keyword, name, *_] if name.type == "identifier" and text_of(keyword) in _KEYWORDS:
            return _KEYWORDS[text_of(keyword)], text_of(name)
    return None, ""
