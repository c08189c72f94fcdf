"""Parse a Rust file for the function under test and the functions that use it."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass

from tree_sitter import Node, Parser

from ...execution.constraint import lines_of
from ...language import Site
from ...nodes import comments_and_attributes, text_of
from ..parser import GRAMMAR

_TEST_ATTRIBUTE = re.compile(r"#\[\s*(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b")


@dataclass(frozen=True)
class FunctionItem:
    name: str
    lines: range
    """Counted from 1, with its documentation and attributes."""
    names: frozenset[str]
    """Its name and, for a trait's method, the type: tests call those by operators and macros."""
    is_test: bool
    words: frozenset[str]
    body_start: int
    """The byte offset just inside its brace."""


FunctionUnderTest = FunctionItem
"""The function that holds the cursor."""


def parses(source: str) -> bool:
    return not _parse(source).has_error


def baseline_sources(site: Site) -> list[str]:
    """The file with its stub, or with a neutral line for the half-typed one, likeliest first."""
    if site.stub:
        return [site.before + site.stub + site.after]
    above, newline, _ = site.before.rpartition("\n")
    below = "\n" + site.after.partition("\n")[2]
    sources = [above + newline + line + below for line in ("todo!();", "", "if todo!() {")]
    sources.append(site.before + "todo!()" + site.after)
    return list(filter(parses, sources)) or [site.before + site.after]


def function_at(source: str, line: int) -> FunctionItem | None:
    return next((it for it in functions_in(source) if line in it.lines), None)


def function_under_test(site: Site, source: str) -> FunctionUnderTest | None:
    return function_at(source, lines_of(site, "").start)


def users_of(names: Set[str], source: str) -> list[FunctionItem]:
    """The functions that mention one of the names, an alias of one, or another such function."""
    aliases = re.findall(r"\b(\w+)\s+as\s+(\w+)", source)
    known = {*names, *(alias for name, alias in aliases if name in names)}
    functions = list(functions_in(source))
    while more := {it.name for it in functions if it.words & known and not it.is_test} - known:
        known |= more
    return [it for it in functions if it.words & known]


def _parse(source: str) -> Node:
    return Parser(GRAMMAR).parse(source.encode(errors="replace")).root_node


def functions_in(source: str) -> Iterator[FunctionItem]:
    """Every function but those inside another, which no test can name."""
    stack = [(_parse(source), "")]  # Not by recursion: each term of a sum is one level deeper.
    while stack:
        node, implements_for = stack.pop()
        body = node.child_by_field_name("body")
        if node.type == "function_item" and body:
            prelude = list(comments_and_attributes(node))
            name = text_of(node.child_by_field_name("name")).removeprefix("r#")
            yield FunctionItem(
                name,
                range([node, *prelude][-1].start_point.row + 1, node.end_point.row + 2),
                frozenset({name, implements_for} - {""}),
                any(_TEST_ATTRIBUTE.match(text_of(it)) for it in prelude),
                frozenset(re.findall(r"\w+", text_of(body))),
                body.start_byte + 1,
            )
        elif node.type == "impl_item" and node.child_by_field_name("trait"):
            owner = re.search(r"(\w+)(?:<.*)?$", text_of(node.child_by_field_name("type")), re.S)
            stack += [(it, owner[1] if owner else "") for it in reversed(node.named_children)]
        elif node.type != "token_tree":
            stack += [(it, implements_for) for it in reversed(node.named_children)]
