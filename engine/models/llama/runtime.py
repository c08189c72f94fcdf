"""Runs a tree of paths on llama.cpp: each leaf is a sequence, and they share their prefixes."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

import numpy as np
from numpy.typing import NDArray

from ..base import Interrupted, Paths, Row, Stop, Tokens
from ..local import Runtime
from ..token_trie import distinct_tokens, shared_length
from .context import SEQUENCES, BatchToken, CacheFull, Context

MAX_PATHS = SEQUENCES // 2
"""The most paths that are computed together. The other sequences hold what came before."""
STEP_TOKENS = 16
"""A pass over no more than this is a step of a search, and a longer one reads a prompt."""
CHEAP_TOKENS = 32
"""A sequence with no more tokens of its own is given up first, so that prompts stay."""
_EMPTY = -1


@dataclass(frozen=True)
class _Leaf:
    path: Tokens
    sequence: int
    start: int
    """The position of its first token to compute."""
    fork: int
    """Up to this position, its tokens are computed as those of the leaf before it."""


class LlamaRuntime(Runtime):
    shares_passes = True

    def __init__(self, context: Context, token_cost: float) -> None:
        self._context = context
        self.max_tokens = context.max_tokens
        self.token_cost = token_cost
        self._chunk_tokens = context.batch_tokens // 2
        """A stopped pass is lost, so the next are short enough to fit between two keys."""
        self._held = np.full((SEQUENCES, self.max_tokens + 1), _EMPTY, dtype=np.int32)
        """The tokens of each sequence that are in the KV cache."""
        self._lengths = np.zeros(SEQUENCES, dtype=np.intp)
        self._by_age = list(range(SEQUENCES))
        """The least recently used sequence comes first."""

    def compute(self, paths: Paths, stop: Stop) -> Iterator[tuple[Tokens, Row]]:
        paths = sorted(paths)
        if len(paths) > MAX_PATHS or distinct_tokens(paths) > self._context.slots:
            yield from self.compute(paths[: len(paths) // 2], stop)
            yield from self.compute(paths[len(paths) // 2 :], stop)
            return
        leaves = self._assign(paths)
        todo = [*_tokens_to_compute(leaves, paths)]
        while todo:
            # A short remainder joins the pass before it, where attention is faster and more exact.
            size = len(todo) if len(todo) < 2 * self._chunk_tokens else self._chunk_tokens
            chunk, todo = todo[:size], todo[size:]
            if stop():
                raise Interrupted
            try:
                rows = self._decode([token for token, _ in chunk], leaves, stop)
            except CacheFull:  # Tokens that were computed twice fill it, and afresh none is.
                self.forget()
                yield from self.compute(paths, stop)
                return
            ends = (path[: token.position + 1] for token, path in chunk if token.wants_row)
            yield from zip(ends, rows, strict=True)

    def unread_tokens(self, path: Tokens) -> int:
        return len(path) - int(self._shared_lengths(path).max())

    def keep(self, paths: Paths) -> None:
        for path in paths[:1]:
            self._touch(int(self._shared_lengths(path).argmax()))

    def forget(self) -> None:
        self._context.clear()
        self._held[:, : self._lengths.max()] = _EMPTY
        self._lengths[:] = 0

    def _assign(self, paths: Paths) -> list[_Leaf]:
        """Give each leaf of the sorted paths a sequence that holds all that is known of it."""
        tips = [path for path, after in pairwise([*paths, ()]) if after[: len(path)] != path]
        leaves: list[_Leaf] = []
        for tip in tips:
            fork = shared_length(leaves[-1].path, tip) if leaves else 0
            if leaves and fork > leaves[-1].start:
                source, start, is_prefix = leaves[-1].sequence, leaves[-1].start, False
            else:
                fork, (source, start, is_prefix) = 0, self._best_source(tip, paths)
            taken = {it.sequence for it in leaves}
            self._touch(source)
            if is_prefix and source not in taken:
                self._cut(sequence := source, start)
            else:
                self._cut(sequence := self._spare(taken | {source}), 0)
                self._context.fork(source, sequence, start)
                self._held[sequence, :start], self._lengths[sequence] = tip[:start], start
            self._touch(sequence)
            leaves.append(_Leaf(tip, sequence, start, fork))
        return leaves

    def _best_source(self, tip: Tokens, paths: Paths) -> tuple[int, int, bool]:
        """The sequence to go on from, how much of it to use, and whether it holds nothing else."""
        shared = self._shared_lengths(tip)
        source = int(np.lexsort((self._lengths, -shared))[0])
        # The row of a token in the cache is got only by computing that token again.
        first_row = next(len(it) for it in paths if tip[: len(it)] == it) - 1
        start = min(int(shared[source]), first_row)
        if not self._context.can_continue(source, start):
            start = 0
        return source, start, self._lengths[source] == shared[source]

    def _decode(self, tokens: list[BatchToken], leaves: list[_Leaf], stop: Stop) -> list[Row]:
        """Run a pass, evicting the oldest other sequences until it fits."""
        in_use = {it.sequence for it in leaves}
        victims = (it for it in self._by_age if self._lengths[it] and it not in in_use)
        while True:
            began = time.perf_counter()
            try:
                rows = self._context.decode(tokens, stop)
                break
            except Interrupted:
                if len(tokens) > STEP_TOKENS:
                    self._chunk_tokens = STEP_TOKENS
                raise
            except CacheFull:
                if (victim := next(victims, None)) is None:
                    raise
                self._cut(victim, 0)
        took_s = time.perf_counter() - began
        if len(tokens) >= self._chunk_tokens:
            self._chunk_tokens = min(2 * self._chunk_tokens, self._context.batch_tokens // 2)
        self._note_speed(len(tokens), took_s, is_step=len(tokens) < STEP_TOKENS)
        for it in tokens:
            self._held[it.sequences, it.position] = it.token
            self._lengths[it.sequences] = it.position + 1
        return rows

    def _spare(self, taken: set[int]) -> int:
        """The oldest sequence that is cheap to lose, or else the oldest."""

        def own_tokens(sequence: int) -> int:
            shared = self._shared_lengths(self._held[sequence, : self._lengths[sequence]])
            shared[sequence] = 0
            return self._lengths[sequence] - shared.max()

        others = [it for it in self._by_age if it not in taken]
        return next((it for it in others if own_tokens(it) <= CHEAP_TOKENS), others[0])

    def _shared_lengths(self, path: Tokens | NDArray[np.int32]) -> NDArray[np.intp]:
        """How many of the path's first tokens each sequence holds."""
        ended = np.append(np.asarray(path[: self.max_tokens], dtype=np.int32), np.int32(_EMPTY - 1))
        return (self._held[:, : len(ended)] != ended).argmax(axis=1)

    def _cut(self, sequence: int, length: int) -> None:
        if length < self._lengths[sequence]:
            self._context.cut(sequence, length)
            self._held[sequence, length : self._lengths[sequence]] = _EMPTY
            self._lengths[sequence] = length

    def _touch(self, sequence: int) -> None:
        self._by_age.remove(sequence)
        self._by_age.append(sequence)


def _tokens_to_compute(leaves: list[_Leaf], asked: Paths) -> Iterator[tuple[BatchToken, Tokens]]:
    """Each new token of the tree once, parents first, with the path of a leaf below it."""
    for n, leaf in enumerate(leaves):
        rows = {len(path) - 1 for path in asked if leaf.path[: len(path)] == path}
        for position in range(max(leaf.start, leaf.fork), len(leaf.path)):
            # The leaves are sorted, so those that share a token are neighbours.
            others = takewhile(lambda it, at=position: it.fork > at, leaves[n + 1 :])
            sequences = [it.sequence for it in (leaf, *others)]
            yield BatchToken(leaf.path[position], position, sequences, position in rows), leaf.path
