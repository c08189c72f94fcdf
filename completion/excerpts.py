"""Find the lines that stand where the cursor stands: among lines like those around it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

NEIGHBOURS = {-3: 0.25, -2: 0.5, -1: 1.0, 1: 0.7, 2: 0.3}
"""How much it counts that the line so far from a place resembles the one so far from the cursor."""
NEARNESS, NEAR_LINES = 0.3, 50
"""What a place gains by being next to the cursor, and the distance at which that is halved."""


def by_likeness(lines: Sequence[str], cursor: int, own: int) -> Iterator[int]:
    """The indices of the lines that are not blank, the likeliest to resemble the cursor's first.

    The cursor's own line is missing before `lines[cursor]`. From `own` on, they are other files'.
    """
    filled = np.array([n for n, line in enumerate(lines) if line.strip()], dtype=int)
    words = _Words([_words_in(lines[n]) for n in filled])
    gap, places = int(np.searchsorted(filled, cursor)), np.arange(len(filled))
    scores = np.where(filled < own, NEARNESS / (1 + abs(filled - cursor) / NEAR_LINES), 0)
    for offset, weight in NEIGHBOURS.items():
        neighbour = gap + offset - (offset > 0)
        if 0 <= neighbour < len(filled) and filled[neighbour] < own:
            likeness = np.pad(words.likeness_to(neighbour), len(NEIGHBOURS))
            scores += weight * likeness[places + len(NEIGHBOURS) + offset]
    return map(int, filled[np.argsort(-scores, kind="stable")])


class _Words:
    """A word weighs the more, the fewer lines hold it."""

    def __init__(self, lines: Sequence[Sequence[str]]) -> None:
        self._lines = lines
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for n, line in enumerate(lines):
            for word in line:
                self._holders[word].append(n)
        self._weights = {word: math.log(len(lines) / len(at)) for word, at in self._holders.items()}
        self._sizes = np.array([sum(map(self._weights.__getitem__, line)) for line in lines])

    def likeness_to(self, n: int) -> np.ndarray:
        """Each line's weighted Jaccard index. The 2 keeps a lone `else` from being a full match."""
        shared = np.zeros(len(self._lines))
        for word in self._lines[n]:
            shared[self._holders[word]] += self._weights[word]
        return shared / (self._sizes + self._sizes[n] - shared + 2)


@lru_cache(maxsize=8192)
def _words_in(line: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"\w+", line)))
