"""Judge the SQL statement at the cursor, as strictly as what is known of its dialect allows."""

import re
from itertools import pairwise

from ...engine import Outcome, Verdict
from ..brackets import unpaired
from ..language import Site
from ..syntax import fault, fillers, imbalance
from ..vicinity import advance, vicinity
from .dialects import dialect_of, is_lexed_exactly, lexicon_for
from .layout import statement_starts
from .parsers import Objection, sqlglot_reads, sqlite_objection, sqlite_prefix_objection
from .rules import clashes, dangling_word

DOUBT_LOGW = -2.0
"""For a statement that no parser here reads, though its own database might."""

_TRAILING_COMMA_DIALECTS = ("bigquery", "duckdb", "snowflake", "clickhouse", "databricks", "tsql")
_PLACEHOLDER = re.compile(r"\{|%s\b|%\(|&\w|:['\"]")
_UNSURE_LEXING = re.compile(r"""\\['"]|'''|\"\"\"|#(?![\w>#-])|\[[^\]\n]*['(]|\b[qQ]'|//|\$\w*\$""")
_COMMON_CLAUSES = ("", "where", "group", "having", "select", "and", "or", "then", "else", "when")
_UNSURE = Verdict.abstained("the dialect or a template decides how this reads")


class SqlWindow:
    def __init__(self, site: Site) -> None:
        self.near = near = vicinity(lexicon_for(site), site)
        self._dialect = dialect_of(site)
        self._start = statement_starts(near.code)[-1]
        self.head = near.before[self._start :]
        self._has_start = self._start > 0 or not near.is_cut_above
        self._is_sqlite = (
            self._dialect == "sqlite" and self._has_start and not self._prefix_objection("")
        )

    def judge_prefix(self, text: str) -> Verdict:
        masked = self.near.lexicon.mask(self.head + text)
        if self._is_unsure(self.head + text):
            return _UNSURE
        if verdict := self._broken_rule(masked.code[: masked.settled], text):
            return verdict
        if self._is_sqlite and (objection := self._prefix_objection(text)):
            return _reject(objection, text)
        return Verdict.passed()

    def judge(self, text: str) -> Verdict:
        near, here = self.near, advance(self.near, text)
        source = self.head + text + near.after
        code = here.code[self._start :] + here.code_after
        end = len(self.head + text)
        bounds = pairwise([*statement_starts(code), len(code)])
        spans = [(a, b) for a, b in bounds if a <= end and b >= len(self.head)]
        if self._is_unsure(source[: spans[-1][1]]):
            return _UNSURE
        if why := imbalance(near, text):
            return fault(why, text, len(text))
        if verdict := self._broken_rule(code[: spans[-1][1]], text):
            return verdict
        if code[:end].rstrip().endswith(";") and text.strip() and self._is_cut_short():
            return fault("the statement goes on after the ';'", text, len(text))
        if not here.code[len(near.code) :].strip() and text.strip():
            return Verdict.passed()  # A comment changes nothing.
        if not self._has_start or (near.is_cut_below and spans[-1][1] == len(code)):
            return Verdict.abstained("the statement is too long to parse")
        verdicts = [
            self._judge_statement(source[a:b], code[a:b], end - a, text)
            for a, b in spans
            if code[a:b].strip(" \t\n;") and a < max(end, len(self.head) + 1)
        ]
        return min(verdicts, key=lambda verdict: verdict.logw, default=Verdict.passed())

    def _judge_statement(self, statement: str, code: str, end: int, text: str) -> Verdict:
        """`end` is where `text` ends in the statement."""
        is_users_end = bool(code[end:].strip()) and not code.rstrip().endswith(";")
        if not is_users_end and (word := dangling_word(code)):
            return fault(f"the statement ends at '{word}'", text, len(text))
        objection = sqlite_objection(statement.rstrip().removesuffix(";"))
        if objection is None or (is_users_end and not objection.token and self._is_unfinished()):
            return Verdict.passed()
        if _PLACEHOLDER.search(statement):
            return _UNSURE
        if self._is_sqlite:
            return self._blame(objection, code[end:], text)
        is_read = sqlglot_reads(statement, self._dialect)
        if is_read is not False:
            return Verdict.passed() if is_read else _UNSURE
        is_query = re.match(r"(?i)\s*(?:select|with|insert|update|delete)\b", code)
        if is_query and objection.token.lower() in _COMMON_CLAUSES and "[" not in code:
            return self._blame(objection, code[end:], text)
        return Verdict(Outcome.ABSTAINED, DOUBT_LOGW, objection.reason)

    def _blame(self, objection: Objection, code_after: str, text: str) -> Verdict:
        """Reject, unless the fault is in what the user wrote, before the cursor or after it."""
        joint = re.match(r'\s*(?:"~*"|\w+|[^\s;])', code_after)
        fits = joint and not self._prefix_objection(f"{text}{self.near.after[: joint.end()]} ")
        if self._prefix_objection("") or (fits and all(self._filler_objections())):
            return Verdict.abstained("the statement has an error of its own")
        return _reject(objection, text)

    def _filler_objections(self) -> list[Objection | None]:
        near = self.near
        ends = statement_starts(near.code[self._start :] + near.code_after)[1:]
        rest = near.after[: ends[0] - len(self.head)] if ends else near.after
        words = fillers(near, " x ", " x, ", " x = x ", " x FROM x ", "SELECT x ")
        return [sqlite_objection(self.head + it + rest.rstrip().removesuffix(";")) for it in words]

    def _is_unfinished(self) -> bool:
        """Has the user yet to finish the text after the cursor, whatever is written here?"""
        return all(self._filler_objections())

    def _is_cut_short(self) -> bool:
        """Does the text after the cursor continue this statement, and not start another?"""
        near = self.near
        if near.code_after.partition("\n")[0].strip().startswith((";", ")")):
            return True
        goes_on = r"(?i)\s*(?:from|where|group|order|having|limit|(?:\w+ +)?join|and|or|on)\b"
        is_indented = self.head.lstrip("\n")[:1].strip() and near.code_below[:1].isspace()
        is_routine = re.search(r"(?i)\b(?:begin|then|loop|do)\b", near.code[self._start :])
        return bool(re.match(goes_on, near.code_after) or (is_indented and not is_routine))

    def _broken_rule(self, code: str, text: str) -> Verdict | None:
        """A fault that holds in every dialect, if `text` has a part in it."""
        cursor, end = len(self.head), len(self.head + text)
        is_lax = self._dialect in _TRAILING_COMMA_DIALECTS
        for clash in clashes(
            code, code.rfind("\n", 0, max(0, cursor - 200)) + 1, allows_trailing_comma=is_lax
        ):
            if clash.end > cursor and clash.start < max(end, cursor + (not text)):
                if (
                    self._dialect == "auto"
                    and clash.first == "," != clash.second
                    and ("\n" in code[clash.start : clash.second_start] or "`" in self.near.before)
                ):
                    continue
                return fault(clash.reason, text, clash.second_start - cursor)
        if self._has_start:
            for closer in unpaired(code[:end])[0]:
                if closer.offset >= cursor:
                    return fault(f"unmatched '{closer.char}'", text, closer.offset - cursor)
        return None

    def _prefix_objection(self, text: str) -> Objection | None:
        source = self.head + text
        masked = self.near.lexicon.mask(source)
        prefix = source[statement_starts(masked.code)[-1] : masked.settled]
        return None if _PLACEHOLDER.search(prefix) else sqlite_prefix_objection(prefix)

    def _is_unsure(self, source: str) -> bool:
        is_guess = not is_lexed_exactly(self._dialect) and _UNSURE_LEXING.search(source)
        return "{%" in source or bool(is_guess)


def _reject(objection: Objection, text: str) -> Verdict:
    offset = text.rfind(objection.token) if objection.token else len(text)
    return fault(objection.reason, text, len(text) if offset < 0 else offset)
