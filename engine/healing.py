"""Token healing: a prompt that stops inside what the model would write as one token."""

from collections.abc import Sequence

import numpy as np

from .model import Model, Row, Stop, Tokens

MAX_BACK_OFF = 4


class HealedPrompt:
    """The model's distribution after a prompt, given that the output restores the prompt's tail.

    The last few tokens are taken off. At each of them the output may repeat that token, or draw
    one that covers all the remaining bytes and more. Rows are conditioned on this exactly, so
    strategies see an ordinary model and a text's probability is that of its new part.
    """

    def __init__(self, model: Model, tokens: Sequence[int], *, heal: bool) -> None:
        self._model = model
        kept = _kept(model, tokens) if heal else len(tokens)
        self.head: Tokens = tuple(tokens[:kept])
        self._tail: Tokens = tuple(tokens[kept:])
        self.forced = model.vocabulary.decode(self._tail)
        self._tail_rows: dict[Tokens, Row] = {}

    def logprobs(self, continuations: Sequence[Tokens], stop: Stop) -> list[Row]:
        if self._tail and not self._tail_rows:
            self._tail_rows = self._condition(stop)
        free = [tokens for tokens in continuations if tokens not in self._tail_rows]
        found = self._model.logprobs([self.head + tokens for tokens in free], stop)
        rows = self._tail_rows | dict(zip(free, found, strict=True))
        return [rows[tokens] for tokens in continuations]

    def _condition(self, stop: Stop) -> dict[Tokens, Row]:
        vocabulary, tail = self._model.vocabulary, self._tail
        # The row after the whole tail rides along, so healing takes no pass of its own.
        raw = self._model.logprobs([self.head + tail[:n] for n in range(len(tail) + 1)], stop)
        rows: dict[Tokens, Row] = {}
        logz = 0.0  # The log-probability of restoring the tail from position n + 1 on.
        for n in reversed(range(len(tail))):
            covering = vocabulary.longer_than(vocabulary.decode(tail[n:]))
            row = np.full_like(raw[n], -np.inf)
            row[covering] = raw[n][covering]
            row[tail[n]] = raw[n][tail[n]] + logz
            logz = float(np.logaddexp.reduce(row[[*covering, tail[n]]]))
            rows[tail[:n]] = row - np.float32(logz) if logz > -np.inf else row
        return rows


def _kept(model: Model, tokens: Sequence[int]) -> int:
    """How many tokens stay: all those before the first one that a longer token could replace."""
    vocabulary = model.vocabulary
    kept = len(tokens)
    for n in reversed(range(max(1, len(tokens) - MAX_BACK_OFF), len(tokens))):
        if not vocabulary.pieces[tokens[n]]:
            break
        if vocabulary.longer_than(vocabulary.decode(tokens[n:])):
            kept = n
    return kept
