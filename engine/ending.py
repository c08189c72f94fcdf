"""The contract for where a generated text stops."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class End:
    """A finished text. The constraints judge `text`, which may differ from what was written."""

    text: bytes
    logw: float = 0.0
    """Below 0 for a doubtful place to stop, -inf if the text cannot be offered at all."""
    reason: str = ""


class Ending(Protocol):
    def __call__(self, written: bytes, /, *, final: bool) -> End | None:
        """Say how `written` ends, or None if it goes on.

        `final` means that the model has drawn its end token, so None is no answer.
        """
        ...


def at_end_token(written: bytes, /, *, final: bool) -> End | None:
    """Let the model decide."""
    return End(written) if final else None
