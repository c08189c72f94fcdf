"""Tokens as the bytes that they stand for."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import takewhile


class Vocabulary:
    """Control tokens have no bytes: text never encodes to one, and drawing one ends the text."""

    def __init__(
        self,
        pieces: Sequence[bytes],
        encode: Callable[[str], Sequence[int]],
        controls: Mapping[str, int],
        start: Sequence[int] = (),
    ) -> None:
        self.pieces = pieces
        self.encode = encode
        self.controls = controls
        self.start = tuple(start)
        """The tokens that the model expects before any text."""
        self._sorted = sorted(range(len(pieces)), key=pieces.__getitem__)

    def decode(self, tokens: Sequence[int]) -> bytes:
        return b"".join(self.pieces[token] for token in tokens)

    def starting_with(self, text: bytes) -> list[int]:
        """The tokens that spell all of `text`, and perhaps more."""
        return list(takewhile(lambda token: self.pieces[token].startswith(text), self._from(text)))

    def inside(self, text: bytes) -> list[int]:
        """The tokens that spell a start of `text`, but not all of it."""
        return [token for n in range(1, len(text)) for token in self._spelling(text[:n])]

    def _spelling(self, text: bytes) -> Iterator[int]:
        return takewhile(lambda token: self.pieces[token] == text, self._from(text))

    def _from(self, text: bytes) -> Iterator[int]:
        first = bisect_left(self._sorted, text, key=self.pieces.__getitem__)
        return (self._sorted[index] for index in range(first, len(self._sorted)))
