"""Prompt-lookup speculation: draft tokens from earlier in the prompt, computed in the same pass."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .base import ModelView, Paths, Row, Stop, Tokens, never
from .vocabulary import Vocabulary

DRAFT_MARGIN = 0.085
"""A right draft may save a pass, so it must be this much likelier than its share of one's cost."""
MAX_DRAFT_TOKENS = 6
TIP_PROBABILITIES = (1, 0.4, 0.15)
"""Paths come best first, and only the first few get drafts."""
MAX_MATCH_TOKENS, MATCH_GAIN = 6, 3.0
"""An earlier place counts this many times more for each further token that it repeats."""
NEAR_TOKENS = 300
"""A place counts half at this distance."""
NOVELTY = 1.0
"""The weight of a token that followed none of the earlier places."""


class PromptLookup(ModelView):
    """Adds draft tokens to each pass, as code repeats itself and a few more tokens cost little.

    The model caches their rows. A right draft saves a pass, and a wrong one is never read.
    """

    def logprobs(self, paths: Paths, stop: Stop = never, *, background: bool = False) -> list[Row]:
        inner = {path[:-1] for path in paths}
        tips = [path for path in paths if path not in inner and not self.remembers(path)]
        starts = [
            _Draft.at(tip, self.vocabulary, probability, is_healed=tip[:-1] in paths)
            for tip, probability in zip(tips, TIP_PROBABILITIES, strict=False)
        ]
        drafts = _drafts(starts, self.vocabulary, self.token_cost + DRAFT_MARGIN)
        new = (it for it in drafts if it not in tips)
        wanted = islice((it for it in new if len(it) <= self.max_tokens), MAX_DRAFT_TOKENS)
        return super().logprobs([*paths, *wanted], stop, background=background)[: len(paths)]


@dataclass(frozen=True, order=True)
class _Draft:
    cost: float
    """Its probability, negated for the heap."""
    path: Tokens = field(compare=False)
    text: NDArray[np.intp] = field(compare=False)
    """The tokens that are searched."""
    places: NDArray[np.intp] = field(compare=False)
    """The indices in `text` of the tokens that could come next."""
    matches: NDArray[np.intp] = field(compare=False)
    """For each place, how many tokens before it repeat the path's end."""

    @classmethod
    def at(
        cls, path: Tokens, vocabulary: Vocabulary, probability: float, *, is_healed: bool
    ) -> Self:
        """The empty draft. Token healing may replace the last token by one that starts with it."""
        text = np.array(path[:-1] if is_healed else path)
        if is_healed:
            longer = vocabulary.starting_with(vocabulary.pieces[path[-1]])
            places, path = np.flatnonzero(np.isin(text, longer, kind="table")), path[:-1]
        else:
            places = np.flatnonzero(text[:-1] == text[-1]) + 1
        matches = np.zeros_like(places)
        for n in range(1, min(MAX_MATCH_TOKENS, len(text)) + 1):
            matches += (matches == n - 1) & (places >= n) & (text[places - n] == text[-n])
        return cls(-probability, path, text, places, matches)

    def children(self, min_probability: float) -> Iterator["_Draft"]:
        """The longer drafts that are likely enough, going by an n-gram model of the text."""
        nearness = NEAR_TOKENS / (NEAR_TOKENS + len(self.text) - self.places)
        weights = nearness * MATCH_GAIN ** np.minimum(self.matches, MAX_MATCH_TOKENS)
        tokens, groups = np.unique(self.text[self.places], return_inverse=True)
        costs = self.cost * np.bincount(groups, weights) / (weights.sum() + NOVELTY)
        matches = np.zeros(len(self.text), dtype=np.intp)
        matches[self.places] = self.matches
        for n in np.flatnonzero(-costs >= min_probability):
            places, path = np.flatnonzero(self.text[:-1] == tokens[n]), (*self.path, int(tokens[n]))
            yield _Draft(float(costs[n]), path, self.text, places + 1, matches[places] + 1)


def _drafts(
    starts: list[_Draft], vocabulary: Vocabulary, min_probability: float
) -> Iterator[Tokens]:
    """The likeliest paths first, each up to its line's end, where most searches stop."""
    heap = sorted(child for start in starts for child in start.children(min_probability))
    while heap:
        draft = heapq.heappop(heap)
        piece = vocabulary.pieces[draft.path[-1]]
        if piece and b"\n" not in piece:
            yield draft.path
            for child in draft.children(min_probability):
                heapq.heappush(heap, child)
