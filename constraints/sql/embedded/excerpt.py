"""SQL that was taken out of other text, and the part of it that a suggestion wrote."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from ...language import Site


@dataclass(frozen=True)
class Excerpt:
    """Some SQL, with the offset in the host's text that each of its characters comes from."""

    sql: str = ""
    origins: Sequence[int] = ()

    @classmethod
    def of(cls, source: str, start: int, end: int) -> Self:
        return cls(source[start:end], range(start, end))

    @classmethod
    def joined(cls, excerpts: Iterable[Self]) -> Self:
        parts = [*excerpts]
        return cls("".join(it.sql for it in parts), [at for it in parts for at in it.origins])

    def sub(self, pattern: re.Pattern[str], new: Callable[[re.Match[str]], str]) -> "Excerpt":
        """As `re.sub`. A replacement comes from where its match starts."""
        parts, done = [], 0
        for found in pattern.finditer(self.sql):
            if (text := new(found)) != found[0]:
                origins = [self.origins[found.start()]] * len(text)
                parts += self[done : found.start()], Excerpt(text, origins)
                done = found.end()
        return Excerpt.joined([*parts, self[done:]])

    def __getitem__(self, span: slice) -> "Excerpt":
        return Excerpt(self.sql[span], self.origins[span])

    def split(self, cursor: int, end: int) -> "tuple[str, Excerpt, str]":
        """What comes from before `cursor`, from there up to `end`, and from after that."""
        first, last = (bisect_left(self.origins, it) for it in (cursor, end))
        origins = [it - cursor for it in self.origins[first:last]]
        return self.sql[:first], Excerpt(self.sql[first:last], origins), self.sql[last:]


@dataclass(frozen=True)
class Query:
    """A query that a suggestion has a part in."""

    before: str
    written: Excerpt
    """Its origins count from the start of the suggestion."""
    after: str
    is_whole: bool = False
    """Nothing more will be added to it. Else it may be a fragment, or half typed."""
    is_verbatim: bool = True
    """False if it was pieced together, or may be in another dialect. Only its names then count."""


class Host(Protocol):
    """Finds the SQL within the text at one site."""

    def queries(self, text: str) -> list[Query]:
        """The queries that `text` has a part in, once it is inserted at the cursor."""
        ...

    def is_settled(self, text: str) -> bool:
        """False if `text` ends in something whose meaning is not known yet, such as an escape."""
        ...

    def spelled(self, sql: str, text: str) -> str:
        """How some SQL is written after `text`, with the escapes that the host needs there."""
        ...

    def site_of(self, query: Query) -> Site:
        """The query as a site in a file of SQL, below the host's other statements."""
        ...
