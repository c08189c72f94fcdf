"""Rust's outline: functions, types, `use` declarations and constants."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node, Parser

from ..lexical.indentation import indent_at
from ..nodes import text_of
from ..outline import Definition, Kind, Source
from .parser import GRAMMAR
from .syntax import LEXICON

MAX_NESTED_MODULES = 20

_MODIFIERS = r'(?:(?:pub(?: *\([\w :]+\))?|default|const|async|unsafe|safe|extern|"~*")\s+)*'
_KEYWORD = r"(fn|struct|enum|union|trait|type|impl|mod|use|const|static|crate)\b"
_ITEM = re.compile(rf"{_MODIFIERS}{_KEYWORD}\s*(?:mut\s+)?((?:r#)?\w[\w:]*(?<!:))?")
_ITEM_LINE = re.compile(rf"\n[ \t]*{_MODIFIERS}(?:fn|struct|impl) \w+[(< ]")
_ATTRIBUTE = re.compile(r"#(!?)\s*\[")
_CODE = re.compile(r"[^\s;}]")
_FOREIGN_BLOCK = re.compile(rf"{_MODIFIERS}\{{")
_KINDS: dict[str, Kind] = {
    "fn": "function",
    **dict.fromkeys(("struct", "enum", "union", "trait", "type"), "class"),
    **dict.fromkeys(("use", "crate"), "import"),
    **dict.fromkeys(("const", "static"), "statement"),
}


def outline(text: str) -> list[Definition]:
    source = Source(text, LEXICON, _ITEM_LINE)
    return [*_definitions(source, 0, len(source.code), "", 0)]


def _definitions(
    source: Source, at: int, end: int, parent: str, depth: int
) -> Iterator[Definition]:
    """The definitions in a file, a module, an `impl` or a trait."""
    code = source.code
    lacks_brace = code.count("{", at, end) != code.count("}", at, end)
    previous_end, first = at, None
    while found := _CODE.search(code, at, end):
        start = found.start()
        first = start if first is None else first
        if attribute := _ATTRIBUTE.match(code, start):
            at = _bracket_end(code, start, end, "[]", len(indent_at(code, start)))
            if attribute[1]:  # It belongs to the module.
                previous_end, first = at, None
            continue
        item = _ITEM.match(code, start, end)
        keyword, name = (item[1], item[2] or "") if item else ("", "")
        brace, at = _extent(code, start, end, keyword, lacks_brace=lacks_brace)
        kind = _KINDS.get(keyword)
        if kind and (name or kind == "import") and (kind == "function" or not parent):
            yield Definition(
                kind,
                name,
                parent,
                source.line_with_comment(previous_end, first),
                source.line_after(start, at if brace is None else brace + 1),
                source.line_after(start, at),
                kind == "function" and (brace is None or not _CODE.search(code, brace + 1, at)),
            )
        if brace is not None and depth < MAX_NESTED_MODULES:
            inside = brace + 1, at - (code[at - 1] == "}")
            if keyword == "impl":
                yield from _definitions(source, *inside, _type_of(code[start:brace]), depth + 1)
            elif keyword == "trait":
                yield from _definitions(source, *inside, name, depth + 1)
            elif keyword == "mod" or _FOREIGN_BLOCK.match(code, start):
                yield from _definitions(source, *inside, "", depth + 1)
        previous_end, first = at, None


def _extent(
    code: str, start: int, end: int, keyword: str, *, lacks_brace: bool
) -> tuple[int | None, int]:
    """The offset of the brace that opens an item's body, if any, and of the item's end."""
    has_body, depth = keyword not in ("use", "const", "static", "type"), 0
    indent = len(indent_at(code, start))
    for mark in _marks("()[]{};", indent).finditer(code, start, end):
        if mark["next_item"]:
            return None, _code_end(code, start, mark.start())
        if depth <= 0 and mark[0] == ";":
            return None, mark.end()
        if depth <= 0 and mark[0] == "{" and has_body:
            doubted = indent if lacks_brace else None
            return mark.start(), _bracket_end(code, mark.start(), end, "{}", doubted)
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
    return None, end


def _bracket_end(code: str, start: int, end: int, pair: str, indent: int | None) -> int:
    """The offset after the first pair of brackets. With `indent`, the next item ends it too."""
    depth = 0
    for mark in _marks(pair, indent).finditer(code, start, end):
        if mark[0] not in pair:
            return _code_end(code, start, mark.start())
        depth += 1 if mark[0] == pair[0] else -1
        if depth <= 0:
            return mark.end()
    return end


def _code_end(code: str, start: int, end: int) -> int:
    """Step back over blanks and comments, which belong to the next item."""
    return start + len(code[start:end].rstrip())


@lru_cache(maxsize=128)
def _marks(chars: str, indent: int | None) -> re.Pattern[str]:
    """Matches one of the characters, or a line that an item at `indent` cannot hold."""
    pattern = f"[{re.escape(chars)}]"
    if indent is not None:
        item = rf"[ \t]{{0,{indent}}}(?:#\[|{_MODIFIERS}{_KEYWORD})"
        outer_closer = rf"|[ \t]{{0,{indent - 1}}}\}}" if indent else ""
        pattern += rf"|\n(?P<next_item>{item}{outer_closer})"
    return re.compile(pattern)


def _type_of(header: str) -> str:
    """The name of the type in an `impl` header: `Cart` in `impl<T> From<T> for &shop::Cart<T>`."""
    root = Parser(GRAMMAR).parse(f"{header}{{}}".encode(errors="replace")).root_node
    node: Node | None = root.children[0]
    while node and node.child_count:
        field = node.child_by_field_name
        node = field("type") or field("name") or field("trait") or field("element")
    return text_of(node)
