"""The contract between the search and a language model."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .vocabulary import Vocabulary

Tokens: TypeAlias = tuple[int, ...]
Row: TypeAlias = NDArray[np.float32]
"""The log-probability of every token in the vocabulary."""
Stop: TypeAlias = Callable[[], bool]


class ModelError(Exception):
    """A model cannot be loaded or cannot do what was asked. The message says what to do."""


class Interrupted(Exception):
    """The stop flag was raised. What had been computed is kept."""


def never() -> bool:
    return False


class Model(Protocol):
    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def max_tokens(self) -> int:
        """The longest path that the model can read."""
        ...

    def logprobs(self, paths: Sequence[Tokens], stop: Stop = never) -> list[Row]:
        """What follows each path, in one batch. Raises `Interrupted` soon after `stop()`."""
        ...
