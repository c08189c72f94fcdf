"""Tokens as the bytes that they stand for."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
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

    def longer_than(self, prefix: bytes) -> list[int]:
        """The tokens that start with `prefix` and go on."""
        first = bisect_left(self._sorted, prefix + b"\0", key=self.pieces.__getitem__)
        later = (self._sorted[index] for index in range(first, len(self._sorted)))
        return list(takewhile(lambda token: self.pieces[token].startswith(prefix), later))
