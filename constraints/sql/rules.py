"""Neighbouring tokens that no dialect of SQL allows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

# A qualified name, a parameter and a run of operator signs are each one token.
_TOKEN = re.compile(
    r'(?i)(?:group|order|partition)\s+by\b|(?:[@:$#]*\w[\w$#]*|"~*"?)(?:\.+(?:\w+|"~*"?|\*))*'
    r"|[-+*/<>=!|&%^~@#?:]+|\S"
)
_COMPARISONS = {"=", "<>", "!=", "<=", ">=", "||", "/"}
_CLAUSES = {"where", "group by", "order by", "having", "union"}
_CONJUNCTIONS = {"and", "or"}
_WANTS_OPERAND = {
    *("from", "where", "group by", "order by", "partition by", "having", "join", "when"),
    *("between", *_CONJUNCTIONS, *_COMPARISONS),
}
_NO_OPERAND = {"from", "join", "then", ",", ")", ";", *_CLAUSES, *_CONJUNCTIONS, *_COMPARISONS}
_NEVER_LAST = {*_WANTS_OPERAND - {"/"}, ",", "select", "union", "in", "not", "like", "is", "into"}
_NEVER_LAST |= {"case", "group", "order", "inner", "<", "+", "-", "."}
_NEVER_TWICE = {"select", "distinct", "in", "into", "like", "limit", "insert", "on", "by", "is"}
_NEVER_FIRST = {"where", "group by", "order by", "having", "union", "join", "and", "or", "limit"}
_NEVER_AFTER = {
    **dict.fromkeys(_WANTS_OPERAND, _NO_OPERAND),
    ",": _NO_OPERAND - {"from", ")", ";", *_CLAUSES},
    "(": {",", ";", "and", "or", "having", "union", *_COMPARISONS},
    "select": {",", *_CONJUNCTIONS, *_COMPARISONS},
    "in": _NO_OPERAND - {"from"},
    "like": _NO_OPERAND,
    "not": _NO_OPERAND - {"=", ",", ")"},
    "as": {",", ")", ";", "as", *_COMPARISONS},
    ";": _NEVER_FIRST | {",", ")"},
}
_ALLOWED = {("/", ";"), ("/", "/")}  # Oracle ends a block with a slash.


@dataclass(frozen=True)
class Clash:
    first: str
    second: str
    start: int
    second_start: int
    end: int

    @property
    def reason(self) -> str:
        if self.second == ";":
            return f"the statement ends at '{self.first.upper()}'"
        return f"'{self.second.upper()}' cannot follow '{self.first.upper()}'"


def clashes(code: str, start: int, *, allows_trailing_comma: bool) -> Iterator[Clash]:
    """The impossible pairs of tokens in masked code, from the offset `start` on."""
    for left, right in pairwise(_TOKEN.finditer(code, start)):
        first, second = _spelling(left), _spelling(right)
        is_clash = (
            second in _NEVER_AFTER.get(first, ())
            or (first == second and first in _NEVER_TWICE)
            or (second == ";" and first in _NEVER_LAST - {","})
            or (first == "," and second in _NO_OPERAND and not allows_trailing_comma)
        )
        if is_clash and (first, second) not in _ALLOWED:
            yield Clash(first, second, left.start(), right.start(), right.end())


def dangling_word(code: str) -> str | None:
    """The last token, if no statement can end in it."""
    tokens = list(_TOKEN.finditer(code, max(0, len(code.rstrip()) - 200)))
    return last.upper() if tokens and (last := _spelling(tokens[-1])) in _NEVER_LAST else None


def _spelling(token: re.Match[str]) -> str:
    return " ".join(token[0].lower().split())
