"""What a data set is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...completion import Configuration
from ..problem import Mode
from .splits import Splits


@dataclass(frozen=True)
class Request:
    name: str
    """The data set's, as it is registered."""
    data: Path | None
    """A file or a folder. None asks for the publisher's files."""
    configuration: Configuration
    report: Callable[[str], None]


@dataclass(frozen=True)
class Contents:
    splits: Splits
    default_split: str = "all"
    notes: tuple[str, ...] = ()
    """What was left out, and why."""


@dataclass(frozen=True)
class Dataset:
    summary: str
    mode: Mode
    load: Callable[[Request], Contents]
    """Raises `ExperimentError`."""
    default_limit: int | None = None
    """For a set that is too large to be used whole."""
