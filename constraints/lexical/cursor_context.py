"""The text near the cursor, scanned once for the ending, the constraints and the headers."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from ..language import Site
from .brackets import CLOSER_OF, Bracket, unpaired
from .indentation import indent_at, indent_unit
from .lexicon import Lexicon, Masked

REACHES_CHARS = (8_000, 16_000, 32_000, 64_000)
"""How far the checks look on either side of the cursor: the first of these with enough code."""
MIN_CODE_CHARS = 1_000
"""How much is enough. Strings, comments and white space do not count."""
MAX_CHAINED_LITERALS = 4
_STRING_AS_CODE = re.compile(r'~"\w|\\\S')
"""What shows that masking took a string's content for code: a word at a quote, or an escape."""


@dataclass(frozen=True, eq=False)
class CursorContext:
    """The code around the cursor. Offsets count in `before` or `after`, not in the file."""

    lexicon: Lexicon
    before: str
    after: str
    masked: Masked
    """`before`, with its strings and comments masked."""
    line_start: int
    """Where the user's cursor line starts in `before`, whatever has been written since."""
    is_cut_above: bool
    all_after: str
    """The text after the cursor, to the end of the file."""

    @property
    def is_cut_below(self) -> bool:
        return len(self.after) < len(self.all_after)

    @property
    def code(self) -> str:
        return self.masked.code

    @property
    def rest(self) -> str:
        """The cursor's line, from the cursor on."""
        return self.after.partition("\n")[0]

    @property
    def indent(self) -> str:
        """That of the cursor's line, or of the line above on which its string began."""
        return indent_at(self.before, self.code.rfind("\n", 0, self.line_start) + 1)

    @cached_property
    def lead(self) -> str:
        """The end of `before` that decides how further text is lexed: a word or an open string."""
        code = self.code[: self.masked.literal_start] if self.masked.literal else self.code
        return self.before[max(code.rfind(" "), code.rfind("\n")) + 1 :]

    @cached_property
    def closes_literal(self) -> bool:
        """Is the cursor in a string or comment that the text after it closes?"""
        literal = self.masked.literal
        if literal is None:
            return False
        if literal.closer in self.rest:
            return True
        if len(literal.opener) == 1:
            return bool(re.match(literal.body, "\n")) and self._reads_better_as_literal()
        if literal.opener == literal.closer:
            return self.all_after.count(literal.closer) % 2 == 1
        inside, closer, _ = self.all_after.partition(literal.closer)
        return bool(closer) and literal.opener not in inside

    def _reads_better_as_literal(self) -> bool:
        """Which reading makes better sense? In a tie, a literal from a line above goes on."""
        as_literal, as_code = (
            (it.literal is not None) + len(_STRING_AS_CODE.findall(it.code))
            for it in (self.lexicon.mask(lead + self.after) for lead in (self.lead, ""))
        )
        is_from_above = self.masked.literal_start < self.line_start
        return is_from_above if as_literal == as_code else as_literal < as_code

    @cached_property
    def code_after(self) -> str:
        lead = self.lead if self.closes_literal else ""
        return self.lexicon.mask(lead + self.after).code[len(lead) :]

    @cached_property
    def code_below(self) -> str:
        """The next line that holds any code."""
        lines = self.code_after.split("\n")[1:]
        return next((line.rstrip() for line in lines if line.strip()), "")

    @property
    def is_joined_below(self) -> bool:
        """Whether code follows the cursor's line with no blank line between."""
        next_line = self.after.partition("\n")[2].partition("\n")[0]
        return bool(next_line.strip() and self.code_below)

    @cached_property
    def indent_unit(self) -> str:
        return indent_unit(self.code + self.code_after)

    @cached_property
    def openers(self) -> list[Bracket]:
        """The brackets that are open at the cursor, outermost first."""
        barriers = [match.end() for match in re.finditer(self.lexicon.barrier, self.code)]
        return unpaired(self.code, max(barriers, default=0))[1]

    @cached_property
    def closers(self) -> list[Bracket]:
        """The brackets after the cursor that need an opener before it, nearest first."""
        return unpaired(self.code_after, 0, self._barrier_below)[0]

    @cached_property
    def _barrier_below(self) -> int | None:
        barrier = re.search(self.lexicon.barrier, self.code_after)
        return barrier.start() if barrier else None

    @cached_property
    def unclosed(self) -> list[Bracket]:
        """The innermost openers that the text after the cursor does not close."""
        closed = list(self.openers)
        while closed and not self._closes_last(closed):
            closed.pop()
        return self.openers[len(closed) :]

    def _closes_last(self, openers: list[Bracket]) -> bool:
        opener = openers[-1]
        if not self.closers:
            may_come = self.is_cut_below and self._barrier_below is None
            return may_come and len(indent_at(self.code_below)) > len(opener.indent)
        closer = self.closers[0]
        if closer.char != CLOSER_OF[opener.char]:
            return False
        opened = [it.offset for it in openers if it.char == opener.char]
        closed = [it.offset for it in self.closers if it.char == closer.char]
        is_all_in_view = opener.char != "{" or not (self.is_cut_above or self.is_cut_below)
        if is_all_in_view and len(opened) <= len(closed):
            return True
        if closer.offset < len(self.rest):
            opened_here = sum(at >= self.line_start for at in opened)
            return opened_here <= sum(at < len(self.rest) for at in closed)
        return len(closer.indent) >= len(opener.indent)


def cursor_context(lexicon: Lexicon, site: Site) -> CursorContext:
    return _scan(lexicon, site.before, site.after)


@lru_cache(maxsize=64)
def with_typed(context: CursorContext, text: str) -> CursorContext:
    """The context as it would be with `text` typed at the cursor."""
    kept = len(context.before) - len(context.lead)
    new = context.lexicon.mask(context.lead + text)
    masked = Masked(context.code[:kept] + new.code, new.literal, kept + new.literal_start)
    return replace(context, before=context.before + text, masked=masked)


@lru_cache(maxsize=16)  # A query within a string has contexts of its own.
def _scan(lexicon: Lexicon, above: str, below: str) -> CursorContext:
    kept, is_cut_above = _text_above(lexicon, above)
    before = _encodable(kept)
    masked = lexicon.mask(before)
    line_start = before.rfind("\n") + 1
    context = CursorContext(lexicon, before, "", masked, line_start, is_cut_above, below)
    after = _text_below(lexicon, context.lead if masked.literal else "", below)
    return replace(context, after=_encodable(after))


def _text_above(lexicon: Lexicon, above: str) -> tuple[str, bool]:
    """The last whole lines, as many as hold enough code, and whether any text is left out."""
    for reach in REACHES_CHARS:
        if len(above) <= reach:
            return above, False
        start = lexicon.next_line_start(above, _offset_from_end(above, reach))
        if start and _has_enough_code(lexicon.mask(above[start:]).code):
            return above[start:], True
    # Of a line or a literal that spans the edge, only the indentation and the opener are kept.
    goal = _offset_from_end(above, REACHES_CHARS[0])
    start, opener = lexicon.code_start(above, goal), ""
    if start < goal:
        prefix = re.findall(r"(?:\w+#*)?\Z", above[max(0, start - 8) : start])[0]
        opener = prefix + next(lexicon.literals_in(above, start))[1].opener
        goal = max(start + len(opener) - len(prefix), len(above[:goal].rstrip("\\")))
    return _indent_before(lexicon, above, start) + opener + above[goal:], True


def _indent_before(lexicon: Lexicon, text: str, offset: int) -> str:
    """The indentation before `offset`, on a line that literals may carry over line breaks."""
    line_start = text.rfind("\n", 0, offset) + 1
    for _ in range(MAX_CHAINED_LITERALS):
        if (start := lexicon.code_start(text, line_start)) == line_start:
            break
        line_start = text.rfind("\n", 0, start) + 1
    return indent_at(text, line_start)[: offset - line_start]


def _offset_from_end(text: str, reach: int) -> int:
    """About `reach` characters from the end: at a line's start, unless that line is very long."""
    goal = len(text) - reach
    return text.rfind("\n", max(0, goal - 1000), goal) + 1 or goal


def _text_below(lexicon: Lexicon, open_literal: str, below: str) -> str:
    """The first whole lines, as many as hold enough code."""
    for reach in REACHES_CHARS:
        if len(below) <= reach:
            return below
        code = lexicon.mask(open_literal + below[:reach]).code[len(open_literal) :]
        end = code.rfind("\n") + 1
        if _has_enough_code(code[:end]):
            return below[:end]
    return below[: below.rfind("\n", 0, REACHES_CHARS[0]) + 1 or REACHES_CHARS[0]]


def _has_enough_code(masked: str) -> bool:
    return len(masked) - sum(map(masked.count, " \t\n~")) >= MIN_CODE_CHARS


def _encodable(text: str) -> str:
    """Replace the lone surrogates and NULs that an editor can hold and a parser cannot."""
    return text.encode(errors="replace").decode().replace("\0", " ")
