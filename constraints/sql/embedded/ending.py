"""Where a suggestion stops in a query of several lines: as it would in a file of SQL."""

import re

from ....engine import End, Ending
from ...endings.line import LineEnding
from ...endings.suffix_overlap import doubled_closer
from ...language import Site
from ...lexical.cursor_context import CursorContext
from ..dialects import lexicon_of
from ..syntax.layout import LAYOUT
from .excerpt import Host

_OPENER = re.compile(r"""\A(?:\$\w*\$|"{3}|'{3}|["'])""")


class QueryEnding:
    """Lets a line go on that leaves its query unfinished, up to the quote that closes the string.

    A column comes before its table, so only the next lines can show that it is made up.
    """

    def __init__(self, outer: Ending, host: Host, near: CursorContext) -> None:
        self._outer, self._host, self._near = outer, host, near

    def __call__(self, written: bytes, /, *, final: bool) -> End | None:
        end, near = self._outer(written, final=final), self._near
        first, line_break, _ = written.partition(b"\n")
        is_whole_line = line_break and end == End(first.rstrip()) and not near.rest.strip()
        if not (is_whole_line and near.closes_literal):
            return end
        if not (queries := self._host.queries(first.rstrip().decode(errors="ignore"))):
            return end
        before = _OPENER.sub("", near.before[near.masked.literal_start :])
        after = max((it.after for it in queries), key=len)
        inner = LineEnding(lexicon_of("auto"), LAYOUT, Site(before, after))
        text = written.decode(errors="surrogateescape")
        if (closer := doubled_closer(near, text)) is not None:
            text, final = re.sub(r"\$(?!\d)\w*\Z", "", text[:closer]), True
        return inner(text.encode(errors="surrogateescape"), final=final)
