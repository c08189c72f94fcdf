"""Where a suggestion stops: at the line's end, at the text after the cursor, or after a block."""

import math

from ...engine import End
from ..language import Site
from ..lexical.brackets import CLOSERS
from ..lexical.cursor_context import cursor_context
from ..lexical.lexicon import Lexicon
from ..lexical.utf8 import decode
from .block import MAX_BLOCK_LINES, Block, Layout
from .suffix_overlap import suffix_overlap

MAX_LINE_BYTES = 600
NO_OVERLAP_LOGW = -3.0
"""The penalty for a line that never joins the text after the cursor, and so may not fit it."""


class LineEnding:
    """Ends an inline suggestion. Without a layout, it never goes past its first line."""

    def __init__(self, lexicon: Lexicon, layout: Layout | None, site: Site) -> None:
        self._layout = layout
        self._context = cursor_context(lexicon, site)

    def __call__(self, written: bytes, /, *, final: bool) -> End | None:
        # Bytes past the suggestion's end must not spoil it, so they are decoded after the cut.
        text = written.decode(errors="surrogateescape").replace("\r\n", "\n")
        first, *following = text.split("\n")
        is_complete = final or bool(following)
        if (cut := suffix_overlap(self._context, first, is_complete=is_complete)) is not None:
            return self._end(self._trimmed(first[:cut]))
        if max(map(len, written.split(b"\n"))) > MAX_LINE_BYTES:
            return End(written, -math.inf, f"a line is longer than {MAX_LINE_BYTES} bytes")
        if not following:
            return self._end(self._trimmed(first)) if final else None
        first = first.rstrip(" \t")
        if self._layout and (block := Block(self._layout, self._context, first)).is_needed():
            return self._end_block(block, following, final=final)
        if first.strip() and self._is_before_statement():
            return self._end(first, -math.inf, "runs into the code after the cursor")
        has_code_after = self._context.code_after.partition("\n")[0].strip()
        if self._context.rest.strip() and (has_code_after or self._context.masked.literal):
            return self._end(first, NO_OVERLAP_LOGW, "does not meet the text after the cursor")
        return self._end(first)

    def _end_block(self, block: Block, following: list[str], *, final: bool) -> End | None:
        """End a block, unless the limit on lines would cut an item that goes on past it."""
        if (text := block.read(following, final=final)) is None:
            return None
        if block.is_full_in_item(text):
            past_limit = "".join(following[MAX_BLOCK_LINES:]).strip()
            if not past_limit and not final:
                return None
            if past_limit and not past_limit.startswith(CLOSERS):
                return self._end(text, -math.inf, "runs on for too many lines")
        return self._end(text)

    def _is_before_statement(self) -> bool:
        """Would a whole line run into the word after the cursor, or push it off its margin?"""
        context = self._context
        is_in_margin = not context.before[context.line_start :].strip()
        rest = context.rest.lstrip() if is_in_margin else context.rest
        return context.masked.literal is None and rest[:1].isidentifier()

    def _trimmed(self, text: str) -> str:
        """Drop trailing blanks, unless they separate the suggestion from what follows."""
        return text if self._context.rest[:1].strip() and text.strip() else text.rstrip(" \t")

    def _end(self, text: str, logw: float = 0.0, reason: str = "") -> End:
        encoded = text.encode(errors="surrogateescape")
        try:
            decode(encoded, final=True)
        except ValueError as error:
            return End(encoded, -math.inf, str(error))
        if text and self._repeats_next_line(text):
            return End(encoded, -math.inf, "repeats the next line")
        return End(encoded, logw, reason)

    def _repeats_next_line(self, text: str) -> bool:
        """Whether the line equals the one below. In a run of equal lines, that is allowed.

        So is a line that opens a call or a list, or a block of its own above a blank line.
        """
        context = self._context
        line = (context.before[context.line_start :] + text + context.rest).rstrip()
        above = context.before[: context.line_start].rstrip().rpartition("\n")[2]
        below = context.after.partition("\n")[2].lstrip("\n").partition("\n")[0].rstrip()
        if not line == below != above:
            return False
        opens = self._layout and Block(self._layout, context, text).is_needed()
        return not opens or (context.is_joined_below and not line.endswith(("(", "[")))
