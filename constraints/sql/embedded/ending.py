"""Where a suggestion stops in a query of several lines: as it would in a file of SQL."""

import re
from dataclasses import replace

from ....engine import End, Ending
from ...endings.line import LineEnding
from ...endings.suffix_overlap import doubled_closer
from ...language import Site
from ...lexical.cursor_context import CursorContext
from ..dialects import lexicon_of
from ..syntax.layout import LAYOUT
from .excerpt import Host

_OPENER = re.compile(r"""\A(?:\$\w*\$|"{3}|'{3}|["'])""")
_LACKS_FROM = re.compile(r"(?is)\bselect\b(?!.*\b(?:from|select)\b)")
_PAST_FROM = re.compile(r"(?is)\b(?:where|by|having|limit|set|values)\b(?!.*\bfrom\b)")
_QUALIFIER = re.compile(r"(?<!from )(?<!join )(?<![\w.])([^\W\d]\w*)\.")


def _is_finished(here: CursorContext) -> bool:
    """As in a file of SQL, once the query has named the tables of its columns."""
    code = here.code.lower()
    unbound = {*_QUALIFIER.findall(code)} - {*re.findall(r"\w+\b(?!\.)", code)}
    awaits_table = _LACKS_FROM.search(code) or (unbound and not _PAST_FROM.search(code))
    return LAYOUT.is_finished(here) and (code.rstrip().endswith(";") or not awaits_table)


_LAYOUT = replace(LAYOUT, is_finished=_is_finished)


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
        inner = LineEnding(lexicon_of("auto"), _LAYOUT, Site(before, after))
        text = written.decode(errors="surrogateescape")
        if (closer := doubled_closer(near, text)) is not None:
            text, final = re.sub(r"\$(?!\d)\w*\Z", "", text[:closer]), True
        return inner(text.encode(errors="surrogateescape"), final=final)
