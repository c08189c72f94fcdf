"""LSP positions, in UTF-16 as every checker accepts, against offsets in a text with LF ends."""

from bisect import bisect_right
from itertools import accumulate


class Positions:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines[:-1])]

    def position(self, offset: int) -> dict[str, int]:
        number = bisect_right(self._starts, offset) - 1
        head = self._lines[number][: offset - self._starts[number]]
        return {"line": number, "character": len(head.encode("utf-16-le")) // 2}

    def offset(self, position: dict[str, int]) -> int:
        number = min(position["line"], len(self._lines) - 1)
        if (line := self._lines[number]).isascii():  # A long line may hold thousands of errors.
            return self._starts[number] + min(position["character"], len(line))
        head = line.encode("utf-16-le")[: 2 * position["character"]]
        return self._starts[number] + len(head.decode("utf-16-le", "ignore"))
