"""The members that code gives to objects: by assignment, or as annotations of a query's rows."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable

MAX_CALL_CHARS = 5000
ANY_OWNER = ""
RESULT_ROW = "()"
"""The owner of a label in SQLAlchemy: a tuple of columns, and never a model."""

Addition = tuple[str, str]
"""The variable that is given a member, or `ANY_OWNER`, and the member's name."""

_ACCESS = r"(\b\w++|[)\]])\.(\w++)"
_ASSIGNED = re.compile(rf"{_ACCESS}\s*(?::[^=\n]{{1,200}})?=(?!=)")
_TARGETS = re.compile(r"(?m)^[ \t(]*+(?:[\w.]++, *)++[\w.]+\)? *=(?!=)|\bas +\w+\.\w+")
_NAMED = re.compile(
    r"""(?:\b(?:related_name|to_attr|backref)\s*=\s*|\b(?:backref|add_to_class)\(\s*"""
    r"""|\bcontribute_to_class\([^,()]*,\s*|\b__dict__\[)["'](\w+)["']"""
)
_LABEL = re.compile(r"""\blabel\(\s*["'](\w+)["']""")
_BY_STRING = re.compile(r"""\b(?:[gs]et|has)attr\([^,]{0,200}?(\w*)\s*,\s*["'](\w+)["']""")
_ANNOTATING = re.compile(r"\.(?:annotate|alias|extra|raw)\(")
_CALL_PART = re.compile(r"[()]")


class Names:
    """A set of names that can be searched by their start."""

    def __init__(self, names: Iterable[str]) -> None:
        self._sorted = sorted(set(names))

    def has(self, name: str, *, is_growing: bool) -> bool:
        at = bisect_left(self._sorted, name)
        found = self._sorted[at : at + 1]
        return bool(found) and (found[0].startswith(name) if is_growing else found[0] == name)


class Additions:
    def __init__(self, additions: Iterable[Addition]) -> None:
        self._owners: dict[str, set[str]] = {}
        for owner, name in additions:
            self._owners.setdefault(name, set()).add(owner)
        self.names = Names(self._owners)

    def owners_of(self, name: str) -> Collection[str]:
        return self._owners.get(name, ())


def additions_in(text: str) -> set[Addition]:
    """What this code may give to objects that are not its own `self`."""
    targets = (it for each in _TARGETS.findall(text) for it in re.findall(_ACCESS, each))
    assigned = {it for it in (*_ASSIGNED.findall(text), *targets) if it[0] != "self"}
    assigned.update(_BY_STRING.findall(text))
    names = set(_NAMED.findall(text))
    for call in _ANNOTATING.finditer(text):
        arguments = _arguments(text, call.end())
        if call[0] in (".extra(", ".raw(") or "**" in arguments:
            names.update(re.findall(r"\w+", arguments))
        if spread := re.search(r"\*\*\s*(\w+)\s*(?:,|\Z)", arguments):
            names.update(_keys_of(spread[1], text))
        names.update(re.findall(r"\b(\w++)\s*=(?!=)", arguments))
        aggregates = re.findall(r"""\b(\w++)\(\s*["'](\w+)["']""", arguments)
        names.update(f"{field}__{function.lower()}" for function, field in aggregates)
    assigned.update((RESULT_ROW, it) for it in _LABEL.findall(text))
    return assigned | {(ANY_OWNER, it) for it in names}


def _keys_of(variable: str, text: str) -> set[str]:
    """The words in each statement that fills a dict of this name."""
    starts = re.finditer(rf"\b{variable}(?:\[|\.update\(| = )", text)
    return {word for it in starts for word in re.findall(r"\w+", text[it.end() : it.end() + 1000])}


def _arguments(text: str, start: int) -> str:
    """The text from an opening bracket to its closing one."""
    depth, end = 1, start + MAX_CALL_CHARS
    for bracket in _CALL_PART.finditer(text, start, end):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return text[start : bracket.start()]
    return text[start:end]
