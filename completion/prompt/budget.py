"""The context budget: how much a model reads while the user thinks, and how much in a hurry."""

from ...engine import Model
from ..config.settings import InlineSettings

THINKING_S = 5
"""About how long a person thinks before they write a function's body."""
SUSTAINED_SHARE = 0.9
"""A long prompt is read at about this share of the best speed, since attention grows with it."""
SPARE_S = 2
"""More than the usual length gains little, so it is given only if it is read as soon as this."""
USUAL_TOKENS, MIN_TOKENS, MAX_TOKENS = 1536, 512, 4096
STEP_TOKENS = 256
READING_SHARE = 0.5
"""The share of a request's budget that it may wait for its prompt. The rest is for the search."""
MIN_SHORT_TOKENS = 128
TIMED_TOKENS = 256


def context_budget(inline: InlineSettings, tokens_per_second: float) -> int:
    """How many tokens of context a model of that speed gets. A speed of 0 means unknown."""
    if inline.context_tokens or not tokens_per_second:
        return inline.context_tokens or USUAL_TOKENS
    in_time = min(USUAL_TOKENS, SUSTAINED_SHARE * tokens_per_second * THINKING_S)
    tokens = STEP_TOKENS * int(max(in_time, tokens_per_second * SPARE_S) / STEP_TOKENS)
    return min(MAX_TOKENS, max(MIN_TOKENS, tokens))


def short_budget(budget_ms: int, tokens_per_second: float) -> int:
    """The length of the context that serves until the long one is read."""
    return max(MIN_SHORT_TOKENS, int(tokens_per_second * READING_SHARE * budget_ms / 1000))


def time_reading(model: Model) -> float:
    """Have the model read a text, so that its `tokens_per_second` is known."""
    model.forget()
    text = model.vocabulary.encode("total = price * count + 1\n" * TIMED_TOKENS)
    model.logprobs([tuple(text[: min(TIMED_TOKENS, model.max_tokens)])])
    return model.tokens_per_second
