"""Proving that some grammars have no text in common, which a search may never find out.

In general that is undecidable. So each grammar is widened to a regular language, by letting any
text stand where a rule comes back to itself, and llguidance intersects those.
"""

import re
from functools import lru_cache

from .errors import GrammarError, Unsatisfiable
from .notations import compile_grammar

MAX_RULES = 200
MAX_SIZE = 10_000
"""In characters, with each rule written out where it is used."""

_ANY_TEXT = "/(?s:.*)/"
_PART = re.compile(
    r"""(?P<space>\s+|//.*|\#.*)
    |[?!]?(?P<head>[A-Za-z_][\w-]*)[ \t]*:
    |(?P<name>[A-Za-z_][\w-]*)
    |(?P<text>"(?:\\.|[^"\\\n])*"i?|/(?:\\.|[^/\\\n])+/[imslux]*)
    |(?P<mark>[()\[\]|*+?]|\.\.|\{[\d, ]+})
    |(?P<other>.)""",
    re.VERBOSE,
)


@lru_cache(maxsize=16)
def have_no_common_match(*larks: str) -> bool:
    """False if unsure."""
    widened = {f"G{n}_START": _widened(lark, f"G{n}_") for n, lark in enumerate(larks)}
    known = {start: terminals for start, terminals in widened.items() if terminals}
    if len(known) < 2:
        return False
    lines = ["start: ALL", f"ALL: {' & '.join(known)}", *known.values()]
    try:
        compile_grammar("\n".join(lines), "lark")
    except GrammarError as error:
        return isinstance(error, Unsatisfiable)
    return False


def _widened(lark: str, prefix: str) -> str:
    """The rules as terminals. Empty if the grammar is large, or has more to it than plain rules."""
    rules = _rules(lark)
    if "start" not in rules or len(rules) > MAX_RULES:
        return ""
    names = {name: f"{prefix}{n}" for n, name in enumerate(rules)} | {"start": f"{prefix}START"}
    terminals: dict[str, str] = {}
    sizes: dict[str, int] = {}

    def spelt(item: str, callers: frozenset[str]) -> str:
        if item in callers:
            return _ANY_TEXT
        if item in rules and item not in terminals:
            terminals[item] = " ".join([spelt(it, callers | {item}) for it in rules[item]])
            sizes[item] = sum(sizes.get(it, len(it)) for it in rules[item])
        return names.get(item, item)

    spelt("start", frozenset())
    if sizes["start"] > MAX_SIZE:
        return ""
    return "\n".join(f"{names[name]}: {body}" for name, body in terminals.items())


def _rules(lark: str) -> dict[str, list[str]]:
    rules: dict[str, list[str]] = {}
    items: list[str] = []
    for part in _PART.finditer(lark):
        if part["other"]:
            return {}
        if part["head"]:
            items = rules[part["head"]] = []
        elif not part["space"]:
            items.append(part[0])
    return rules
