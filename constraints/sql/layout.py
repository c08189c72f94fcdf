"""Where SQL statements begin and end, with or without semicolons."""

import re

from ..block import Layout
from ..vicinity import Vicinity
from .rules import dangling_word

_STARTER = re.compile(
    r"\s*(select|with|insert|update|delete|merge|create|alter|drop|truncate|grant|revoke|begin"
    r"|commit|rollback|declare|exec|execute|call|explain|pragma|go)\b(?!\s*\()",
    re.IGNORECASE,
)
_MAIN_VERB = re.compile(r"\b(?:select|values|update|delete|insert|merge)\b", re.IGNORECASE)


def statement_starts(code: str) -> list[int]:
    """After each semicolon, and at each unindented keyword that the code above has no use for."""
    starts = [0]
    for mark in re.finditer(r";|\n(?=[A-Za-z])", code):
        line = code[mark.end() : mark.end() + 40]
        if mark[0] == ";" or not carries_on(code[starts[-1] : mark.start()], line):
            starts.append(mark.end())
    return starts


def carries_on(code: str, line: str) -> bool:
    """Does `line` belong to the last statement of `code`?"""
    starter = _STARTER.match(line)
    statement = code[code.rfind(";") + 1 :].strip().lower()
    if not starter or not statement:
        return bool(statement)
    if statement.count("(") > statement.count(")"):
        return True
    if statement.startswith(("alter", "merge", "create trigger", "explain", "grant", "revoke")):
        return not statement.startswith("alter") or starter[1].lower() in ("alter", "drop", "with")
    if re.search(r"\b(?:union|intersect|except|all|distinct|as|do|for|on|then)$", statement[-12:]):
        return True
    while (outer := re.sub(r"\([^()]*\)", "", statement)) != statement:
        statement = outer
    awaits_query = statement.startswith(("with", "insert", "replace"))
    return awaits_query and not _MAIN_VERB.search(statement.replace("insert", ""))


def _is_finished(here: Vicinity) -> bool:
    code = here.code.rstrip()
    if code.endswith(";") or re.fullmatch(r'\s*"~*"', code[here.line_start :]):
        return True
    if ";" in code or ";" in here.code_after or dangling_word(code):
        return False
    statement = code[statement_starts(code)[-1] :]
    return bool(re.search(r"(?i)\b(?:from|values|set)\b|\)$", statement))


LAYOUT = Layout(_is_finished, carries_on)
