"""Which parts of a file are worth the prompt's tokens.

Nothing here depends on the cursor's own line, so the prompt stays fixed while it is typed.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..engine import Vocabulary

REACH_LINES = 1000
"""Lines further from the cursor are not read, so that a huge file costs what a large one does."""
MAX_LINE_CHARS = 240
STEP_LINES = 4
"""The lines above start at a multiple of this, so the next line can reuse the model's cache."""
ABOVE_SHARE, BELOW_SHARE = 0.45, 0.17
BELOW_LINES = 8
QUERY_LINES, EXCERPT_LINES = 4, 6


@dataclass(frozen=True)
class Context:
    """Each text is made of whole lines."""

    excerpts: tuple[str, ...]
    """Other places in the file that resemble the lines just above the cursor, in file order."""
    above: str
    """The headers of the enclosing definitions, then the lines that lead up to the cursor."""
    below: str


@lru_cache(maxsize=8)
def choose_context(
    above: str, below: str, headers: tuple[int, ...], vocabulary: Vocabulary, budget_tokens: int
) -> Context:
    """`above` and `below` are the file without the cursor's line. `headers` are line numbers."""
    before = above.rsplit("\n", REACH_LINES + 1)[-REACH_LINES - 1 : -1]
    after = below.rstrip().split("\n", REACH_LINES)[:REACH_LINES] if below.strip() else []
    lines = [line[:MAX_LINE_CHARS] + "\n" for line in before + after]
    cursor, first_number = len(before), above.count("\n") - len(before)

    def count(text: str) -> int:
        return len(vocabulary.encode(text))

    def fitting(indices: Iterable[int], room: float) -> int:
        taken = 0
        for index in indices:
            room -= count(lines[index])
            if room < 0:
                break
            taken += 1
        return taken

    def text(start: int, end: int) -> str:
        return "".join(lines[start:end])

    def start_for(room: float) -> int:
        start = cursor - fitting(reversed(range(cursor)), room)
        stepped = start + -(first_number + start) % STEP_LINES
        return stepped if stepped < cursor else start

    end = cursor + fitting(range(cursor, len(lines))[:BELOW_LINES], BELOW_SHARE * budget_tokens)
    room = budget_tokens - count(text(cursor, end))
    if start_for(room) == 0 and end == len(lines):
        return Context((), text(0, cursor), text(cursor, end))

    start = start_for(ABOVE_SHARE * budget_tokens)
    enclosing = [n - first_number for n in headers if 0 <= n - first_number < start][-2:]
    near = "".join(lines[n] for n in enclosing) + text(start, cursor)
    room -= count(near)
    chosen: list[int] = []
    for window in _by_likeness(lines, cursor, shown=range(start, end)):
        if all(abs(window - other) >= EXCERPT_LINES for other in chosen):
            room -= count(text(window, window + EXCERPT_LINES))
            if room < 0:
                break
            chosen.append(window)
    excerpts = tuple(text(window, window + EXCERPT_LINES) for window in sorted(chosen))
    return Context(excerpts, near, text(cursor, end))


def _by_likeness(lines: Sequence[str], cursor: int, shown: range) -> list[int]:
    """The first lines of windows that begin as the cursor's did, the most alike first."""
    words = [set(re.findall(r"\w+", line)) for line in lines]

    def words_from(start: int) -> set[str]:
        return set[str]().union(*words[max(0, start) : start + QUERY_LINES])

    query = words_from(cursor - QUERY_LINES)
    likeness: dict[int, float] = {}
    for start in [*range(shown.start - EXCERPT_LINES + 1), *range(shown.stop, len(lines))]:
        if shared := len(query & (found := words_from(start))):
            likeness[start] = shared / len(query | found)
    return sorted(likeness, key=lambda start: -likeness[start])
