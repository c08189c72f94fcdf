"""How text becomes a model's tokens: its vocabulary, and its chat format."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Some checkpoints, Qwen's among them, do not flag their fill-in-the-middle marks as special.
ADDED_CONTROL = re.compile(r"▁?<\S+>|\[\S+\]")
# Others list them among the ordinary words.
ORDINARY_CONTROL = re.compile(r"<[|｜]\w\S*[|｜]>")
DECLARED_FIM = ("<declared prefix>", "<declared suffix>", "<declared middle>")
"""Further names for the tokens that a GGUF file declares as its fill-in-the-middle marks."""
_QUESTION, _ANSWER = "QUESTION-7f3a", "ANSWER-7f3a"

Render = Callable[[list[dict[str, str]], bool], str]
"""Applies a chat template to messages. With True, it opens the answer after them."""


class Vocabulary:
    """A model's tokens as bytes. A control token has none, is never encoded, and ends the text."""

    def __init__(
        self,
        pieces: Sequence[bytes],
        encode: Callable[[str], Sequence[int]],
        controls: Mapping[str, int],
        start: Sequence[int] = (),
        *,
        source: Mapping[str, str] | None = None,
    ) -> None:
        self.pieces = pieces
        self.encode = encode
        self.controls = controls
        self.start = tuple(start)
        """The tokens that the model expects before any text."""
        self.source = source
        """From what another process rebuilds `encode`: a tokenizer's `json`, or a `gguf` file."""
        self._order = np.array(sorted(range(len(pieces)), key=pieces.__getitem__))
        self._sorted = sorted(pieces)
        self._token_of = {piece: token for token, piece in enumerate(pieces)}

    def decode(self, tokens: Sequence[int]) -> bytes:
        return b"".join(self.pieces[token] for token in tokens)

    def starting_with(self, text: bytes) -> NDArray[np.intp]:
        """The tokens that spell all of `text`, and perhaps more."""
        end = bisect_right(self._sorted, text, key=lambda piece: piece[: len(text)])
        return self._order[bisect_left(self._sorted, text) : end]

    def first_tokens(self, texts: Iterable[bytes]) -> list[int]:
        """The tokens with which one of `texts` can begin."""
        starts = {text[:n] for text in texts for n in range(1, len(text) + 1)}
        return [self._token_of[start] for start in starts & self._token_of.keys()]

    def proper_prefixes(self, text: bytes) -> list[int]:
        """The tokens that spell a start of `text`, but not all of it."""
        starts = (text[:n] for n in range(1, len(text)))
        spans = ((bisect_left(self._sorted, it), bisect_right(self._sorted, it)) for it in starts)
        return [token for first, end in spans for token in self._order[first:end].tolist()]


@dataclass(frozen=True)
class Chat:
    """What a chat template puts around one question, with control tokens written by name."""

    before: str
    after: str

    @classmethod
    def from_template(cls, render: Render, ends: Iterable[str | None]) -> "Chat | None":
        """Render a template once around placeholders, so that users' text never passes through it.

        Some base models ship their instruct sibling's template. They give None, since the token
        that ends its answers is not among their own `ends`.
        """
        ask = {"role": "user", "content": _QUESTION}
        answered = render([ask, {"role": "assistant", "content": _ANSWER}], False)
        if not answered.rpartition(_ANSWER)[2].lstrip().startswith(tuple(filter(None, ends))):
            return None
        before, after = render([ask], True).split(_QUESTION)
        return cls(before, after)

    def encode(self, vocabulary: Vocabulary, question: str) -> list[int]:
        """The tokens up to where the answer starts. The question stays text, whatever it holds."""
        names = sorted(vocabulary.controls, key=len, reverse=True)
        control = re.compile(f"({'|'.join(map(re.escape, names)) or '(?!)'})")
        *opening, lead = control.split(self.before)
        trail, *closing = control.split(self.after)
        parts = [*opening, lead + question + trail, *closing]  # Text and names, in turn.
        return [
            token
            for n, part in enumerate(parts)
            for token in ([vocabulary.controls[part]] if n % 2 else vocabulary.encode(part))
        ]


def chat_or_note(name: str, read: Callable[[], Chat | None]) -> tuple[Chat | None, list[str]]:
    """The chat format or, if its template is broken, None and a note for the user."""
    try:
        return read(), []
    except Exception as error:  # A template is a program, and the model works without it.
        return None, [f"The chat template of {name} failed ({error}), so it is shown files as is."]
