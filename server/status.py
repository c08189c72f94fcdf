"""The `treecoder/status` notification."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

METHOD = "treecoder/status"

State: TypeAlias = Literal["loading", "ready", "error"]


@dataclass(frozen=True)
class Status:
    state: State
    """`error` means that no completion is possible."""
    message: str
