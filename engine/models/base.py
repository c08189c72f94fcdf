"""The contract between the search and a model backend. Backends are listed in `BACKENDS`."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import UserError
from .vocabulary import Chat, Vocabulary

Tokens: TypeAlias = tuple[int, ...]
Paths: TypeAlias = Sequence[Tokens]
Row: TypeAlias = NDArray[np.float32]
"""The log-probability of every token in the vocabulary. With `Model.top_j`, most are -inf."""
Stop: TypeAlias = Callable[[], bool]
Report: TypeAlias = Callable[[str], None]

TOKEN_COST = 1 / 15


class ModelError(UserError):
    """A model cannot be loaded or cannot do what was asked."""


class ModelUnreachable(ModelError):
    """A model's server cannot be reached or is too busy. That may pass by itself."""


class Interrupted(Exception):
    """The stop flag was raised. What had been computed is kept."""


def never() -> bool:
    return False


class Model:
    """Gives the probabilities of the next token.

    A backend's subclass sets `vocabulary` and `max_tokens`, and defines `logprobs`.
    All other members have defaults.
    """

    vocabulary: Vocabulary
    max_tokens: int
    """The longest path that the model can read."""
    chat: Chat | None = None
    """How to ask it a question. None for a base model."""
    description: str = "a model"
    """Which model this is and where it runs, for the user to see."""
    parameters: int = 0
    """How many weights it has. 0 if that is not known."""
    notes: Sequence[str] = ()
    """Fallbacks that were taken while loading, for the user to see."""
    is_remote: bool = False
    """Whether its prompts are sent to a server."""
    top_j: int | None = None
    """If set, a row holds only this many of the likeliest tokens."""
    has_cache: bool = False
    """Whether it caches rows on this machine, so that prefetching pays off."""
    shares_passes: bool = False
    """Whether one forward pass serves all the paths of a batch."""
    token_cost: float = TOKEN_COST
    """The share by which one more token lengthens a pass over one."""
    tokens_per_second: float = 0.0
    """The fastest that it has read a prompt so far. 0 if that is not known."""
    step_s: float = 0.0
    """How long a forward pass over a few tokens has taken of late. 0 if that is not known."""

    def logprobs(self, paths: Paths, stop: Stop = never, *, background: bool = False) -> list[Row]:
        """The row that follows each path, in one batch. Raises `Interrupted` soon after `stop()`.

        A `background` call gives way to all others, even in the middle of a pass.
        """
        raise NotImplementedError

    def likeliest(
        self, path: Tokens, among: Sequence[int], stop: Stop, *, background: bool = False
    ) -> tuple[int, float] | None:
        """The likeliest of some tokens that `top_j` cut from a row, with its log-probability."""
        return None

    def remembers(self, path: Tokens) -> bool:
        """Whether the path's row is cached, and so needs no forward pass."""
        return False

    def unread_tokens(self, path: Tokens) -> int:
        """How many of the path's tokens the KV cache lacks. 0 if that is not known."""
        return 0

    def resume(self, path: Tokens, stop: Stop) -> None:
        """Finish any interrupted pass that computes part of the path, and cache its rows."""

    def when_idle(self) -> "Model":
        """The model for work that nobody waits for, which gives way to other editors' requests."""
        return self

    def forget(self) -> None:
        """Empty the caches, so that the model computes as a freshly loaded one would."""

    def revision(self) -> str:
        """Identifies the weights: a hub commit, a digest of a folder, or a served model's id."""
        return ""


class ModelView(Model):
    """A model as one search uses it: in the background, or with another spelling of its tokens.

    It has all the members of the model behind it, and the defaults for those that one lacks.
    """

    def __init__(
        self, model: Model, *, background: bool = False, vocabulary: Vocabulary | None = None
    ) -> None:
        members = {*vars(Model), *Model.__annotations__} - {"logprobs", "likeliest", "when_idle"}
        for name in members:
            if not name.startswith("_") and hasattr(model, name):
                setattr(self, name, getattr(model, name))
        self.vocabulary = vocabulary or model.vocabulary
        self._model, self._background = model, background

    def logprobs(self, paths: Paths, stop: Stop = never, *, background: bool = False) -> list[Row]:
        return self._model.logprobs(paths, stop, background=background or self._background)

    def likeliest(
        self, path: Tokens, among: Sequence[int], stop: Stop, *, background: bool = False
    ) -> tuple[int, float] | None:
        likeliest = getattr(self._model, "likeliest", super().likeliest)
        return likeliest(path, among, stop, background=background or self._background)


def as_model(model: Model) -> Model:
    """The model itself or, for a user's plain object, a view that supplies the defaults."""
    return model if isinstance(model, Model) else ModelView(model)


def ensure_readable(paths: Paths, max_tokens: int, remedy: str) -> None:
    """Raises `ModelError` if a path is empty or too long."""
    for path in paths:
        if not 0 < len(path) <= max_tokens:
            raise ModelError(
                f"The model reads 1 to {max_tokens} tokens, and was given {len(path)}.",
                f"Change the prompt, or {remedy}.",
            )
