"""Faults of a Lark grammar that llguidance lets through."""

import re

from .errors import GrammarError, Unsatisfiable

MAX_PASSES = 50

_TEXT_OR_COMMENT = re.compile(r'(//.*|#.*)|"(?:\\.|[^"\\\n])*"i?|/(?:\\.|[^/\\\n])+/[imslux]*')
_BY_TOKENS = re.compile(r"<[^<>\s]+>|\b(?:stop|max_tokens)(?=\s*=)")
_RULE = re.compile(r"^[ \t]*[?!]*(_?[a-z][\w-]*)[ \t]*:(.*(?:\n\s*\|.*)*)", re.MULTILINE)
_ITEM = re.compile(r"\{\s*0?\s*[,}]|~\s*0|->\s*\w+|[\w-]+|[()\[\]|*?]")


def vet(lark: str) -> None:
    """Raises `GrammarError`."""
    code = _TEXT_OR_COMMENT.sub(lambda it: "" if it[1] else " TEXT ", lark)
    if found := _BY_TOKENS.search(code):
        problem = f"{found[0]} is not supported, since a grammar here describes text, not tokens"
        raise GrammarError(problem, code.count("\n", 0, found.start()) + 1)
    if "%lark" not in code and (rule := _endless(code)):
        problem = "no text matches, since a rule never stops calling itself. Give it a way out"
        raise Unsatisfiable(problem, code.count("\n", 0, rule.start()) + 1)


def _endless(code: str) -> re.Match[str] | None:
    """The start rule, if it is certain that no derivation from it ends."""
    rules = {rule[1]: rule for rule in _RULE.finditer(code)}
    doubtful = {name: _ITEM.findall(rule[2]) for name, rule in reversed(rules.items())}
    for _ in range(MAX_PASSES):
        count = len(doubtful)
        for name in list(doubtful):
            if _can_end(doubtful[name], doubtful):
                del doubtful[name]
        if "start" not in doubtful:
            return None
        if len(doubtful) == count:
            return rules["start"]
    return None


def _can_end(items: list[str], doubtful: dict[str, list[str]]) -> bool:
    groups: list[list[list[bool]]] = [[[]]]  # Open brackets, their alternatives, and their items.
    for item in items:
        if item in "([":
            groups.append([[]])
        elif item in ")]" and len(groups) > 1:
            ends = any(map(all, groups.pop()))
            groups[-1][-1].append(ends or item == "]")
        elif item == "|":
            groups[-1].append([])
        elif item[0] in "*?{~":
            groups[-1][-1][-1:] = [True]
        else:
            groups[-1][-1].append(item not in doubtful)
    return any(map(all, groups[0]))
