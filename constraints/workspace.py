"""What a constraint may know of the project around a file, and what it may do there."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Workspace:
    root: Path | None = None
    """The folder that holds the file's project. None for a buffer that has no path."""
    trusted: bool = False
    """Without it, nothing that the workspace holds or names may be run."""
    buffers: Mapping[Path, str] = field(default_factory=dict)
    """The other files that the editor has open, saved or not, with LF line ends."""
    excludes: Callable[[Path], bool] = lambda path: False
    """Is the file barred from prompts?"""
    sandboxed: bool = True
    """False once the user has agreed that model-written code runs with no sandbox."""
