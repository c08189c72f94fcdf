"""Judge SQL at the cursor, within the statement that the cursor is in."""

import re
from itertools import pairwise

import tree_sitter
import tree_sitter_sql

from ....engine import Outcome, Verdict
from ...language import Site
from ...lexical.brackets import unpaired
from ...lexical.cursor_context import cursor_context, with_typed
from ...syntax import Syntax, bracket_error, neutral_texts, rejection_at
from ..dialects import PLACEHOLDER, UNSURE, dialect_of, lexes_unambiguously, lexicon_for, penalty
from .layout import is_clause_next, is_closer_below, is_cut_short, statement_starts
from .parsers import ParseFailure, judge_statement, sqlite_failure, sqlite_prefix_failure, worst
from .rules import dangling_word, invalid_pairs, is_plain_list

_OPEN_AT_THE_END = "a bracket is still open"
"""Of a line, this is a doubt. The same reason at the statement's semicolon confirms it."""
_GRAMMAR = tree_sitter.Language(tree_sitter_sql.language())


def syntax(site: Site) -> Syntax:
    return Syntax(_GRAMMAR, SqlWindow(site), breaks_anywhere=True)


class SqlWindow:
    def __init__(self, site: Site) -> None:
        self.context = near = cursor_context(lexicon_for(site), site)
        self._dialect = dialect_of(site)
        self._start = statement_starts(near.code)[-1]
        self.head = near.before[self._start :]
        self._has_start = self._start > 0 or not near.is_cut_above
        self._head_parses = self._has_start and not self._prefix_failure("")

    def check_prefix(self, text: str) -> Verdict:
        if not lexes_unambiguously(self.head + text, self._dialect):
            return UNSURE
        masked = with_typed(self.context, text).masked
        verdict = self._judge_tokens(masked.code[self._start : masked.settled], text)
        if verdict.outcome is Outcome.REJECTED:
            return verdict
        is_strict = self._dialect == "sqlite" and self._head_parses
        if is_strict and (failure := self._prefix_failure(text)):
            return rejection_at(failure.reason, text, text.rfind(failure.token))
        return Verdict.passed()

    def check_unfinished(self, text: str) -> Verdict:
        verdict, here = self.check_prefix(f"{text}\n"), with_typed(self.context, text)
        line_start = here.before.rfind("\n") + 1
        opened = [it.offset for it in here.unclosed if it.offset >= line_start]
        if verdict.outcome is not Outcome.PASSED or not opened:
            return verdict
        ahead, inside = here.code[line_start : opened[-1]], here.code[opened[-1] + 1 :]
        if ahead.strip() and is_plain_list(inside):  # Such a list breaks after a comma.
            return rejection_at(f"'{here.code[opened[-1]]}' is never closed", text, len(text))
        is_meant = inside.rstrip().endswith(",") or not inside.strip()
        return verdict if is_meant else Verdict.abstained(_OPEN_AT_THE_END)

    def check_finished(self, text: str) -> Verdict:
        near, here = self.context, with_typed(self.context, text)
        source, code = self.head + text + near.after, here.code[self._start :] + here.code_after
        cursor, end = len(self.head), len(self.head + text)
        bounds = pairwise([*statement_starts(code), len(code)])
        spans = [(a, b) for a, b in bounds if a <= end and b >= cursor]
        if not lexes_unambiguously(source[: spans[-1][1]], self._dialect):
            return UNSURE
        if why := bracket_error(near, text):
            return rejection_at(why, text, len(text))
        if not code[cursor:end].strip() and (text.strip() or near.masked.literal):
            return Verdict.passed()  # A comment changes nothing.
        if code[cursor:end].rstrip().endswith(",") and is_closer_below(here):
            return self.check_unfinished(text)  # The next item is still to be written.
        if code[cursor:end].rstrip().endswith(";") and is_cut_short(here):
            return rejection_at("the statement goes on after the ';'", text, len(text))
        verdicts = [self._judge_tokens(code[: spans[-1][1]], text)]
        above, starts_anew = code[:cursor].strip(), len(spans) > 1 and spans[1][0] == cursor
        if above and starts_anew and self._dialect != "tsql" and is_clause_next(near):
            why = "starts a statement in the middle of another"
            is_sure = self._dialect == "sqlite"
            verdicts.append(rejection_at(why, text, 0) if is_sure else penalty(why))
        if not self._has_start or (near.is_cut_below and spans[-1][1] == len(code)):
            verdicts.append(Verdict.abstained("the statement is too long to parse"))
        elif verdicts[0].outcome is not Outcome.REJECTED:
            verdicts += [
                self._judge_span(source[a:b], code[a:b], end - a, text)
                for a, b in spans
                if code[a:b].strip(" \t\n;") and a < max(end, cursor + 1)
            ]
        return worst(verdicts)

    def _judge_tokens(self, code: str, text: str) -> Verdict:
        """Check brackets and token pairs, which needs no parser."""
        cursor, end = len(self.head), len(self.head + text)
        strays = unpaired(code, cursor, end)[0][len(self.context.openers) :]
        if strays and self._has_start:
            return rejection_at(f"unmatched '{strays[0].char}'", text, strays[0].offset - cursor)
        verdict = Verdict.passed()
        for pair in invalid_pairs(code, cursor, max(end, cursor + 1)):
            if self._dialect in pair.allowed_in:
                continue
            # Those who write trailing commas put one item on a line, or use BigQuery's backticks.
            gap = code[pair.first.end() : pair.second.start()]
            is_likely = pair.first[0] != "," or "\n" in gap or "`" in self.context.before + text
            if not (self._dialect == "auto" and pair.allowed_in and is_likely):
                return rejection_at(pair.reason, text, pair.second.start() - cursor)
            verdict = penalty(pair.reason)
        return verdict

    def _judge_span(self, statement: str, code: str, end: int, text: str) -> Verdict:
        """Parse one statement, in which `text` ends at the offset `end`."""
        rest = code[end:]
        if not rest.strip(" \t\n;"):
            if word := dangling_word(code):
                return rejection_at(f"the statement ends at '{word}'", text, len(text))
            if openers := unpaired(code)[1]:
                why = f"'{openers[-1].char}' is never closed"
                return rejection_at(_OPEN_AT_THE_END if ";" in code else why, text, len(text))
        verdict = judge_statement(statement, code, self._dialect)
        if verdict.logw == 0:
            return verdict
        if self._is_rest_at_fault(rest, text):
            is_only_unfinished = not self._prefix_failure(f"{text}{statement[end:]}\n")
            is_sound = is_only_unfinished and not rest.rstrip().endswith(";")
            return Verdict.passed() if is_sound else Verdict.abstained("the rest has an error")
        if not self._head_parses:
            return Verdict.abstained("the statement does not parse up to the cursor")
        return verdict

    def _is_rest_at_fault(self, rest: str, text: str) -> bool:
        """Does `text` join the rest of its statement well, and is that wrong whatever we write?"""
        joint = re.match(r'\s*(?:"~*"|\w+|[^\s;])', rest)
        after = self.context.after[: len(rest.rstrip().removesuffix(";"))]
        if joint is None or self._prefix_failure(f"{text}{after[: joint.end()]} "):
            return False
        words = neutral_texts(self.context, " x ", " x, ", " x = x ", " x FROM x ", "SELECT x ")
        return all(sqlite_failure(self.head + word + after) for word in words)

    def _prefix_failure(self, text: str) -> ParseFailure | None:
        source = self.head + text
        masked = self.context.lexicon.mask(source)
        prefix = source[statement_starts(masked.code)[-1] : masked.settled]
        return None if PLACEHOLDER.search(prefix) else sqlite_prefix_failure(prefix)
