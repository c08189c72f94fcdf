"""The files that a source of the schema reads, each parsed again only when it changes."""

import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ..documents import read_text

MAX_SCRIPT_BYTES = 8_000_000

_CLOCK_TICK_S = 0.05

Result = TypeVar("Result")


@dataclass(frozen=True)
class Files:
    """The files under `root` that one source wants, less those that it must not read."""

    root: Path
    """A folder, or the one file that an entry of `sql.schema` names."""
    versions: Mapping[Path, Hashable]
    buffers: Mapping[Path, str] = field(default_factory=dict)
    dialect: str = "auto"
    is_named: bool = False
    """The user has named `root` in `sql.schema`."""
    results: dict[tuple[Path, object], tuple[Hashable, Any]] = field(default_factory=dict)
    """The cache of `parsed`, which outlives this look at the files."""
    is_dialect_set: bool = False
    """The dialect is the user's setting, and not what the project's files suggest."""
    give_way: Callable[[], None] = lambda: None
    """Pauses while requests are at work. `parsed` calls it, and so should any long loop."""

    @property
    def paths(self) -> list[Path]:
        return sorted(self.versions, key=str)

    def __contains__(self, path: Path) -> bool:
        return path in self.versions

    def text(self, path: Path) -> str:
        """The text as the editor has it, or else as saved. Empty for a file that is not here."""
        if path not in self:
            return ""
        return self.buffers[path] if path in self.buffers else read_text(path, MAX_SCRIPT_BYTES)

    def is_cut(self, path: Path) -> bool:
        """Whether `text` gives only the file's start."""
        return path not in self.buffers and path.stat().st_size >= MAX_SCRIPT_BYTES

    def parsed(self, path: Path, parse: Callable[["Files", Path], Result]) -> Result:
        """`parse(self, path)`, kept until the file changes. Pass the same function each time."""
        key, version = (path, parse), self.versions.get(path)
        known = self.results.get(key)
        if known is None or known[0] != version:
            self.give_way()
            known = self.results[key] = version, parse(self, path)
        return known[1]


def file_version(path: Path) -> Hashable:
    """A value that changes when the file or folder does."""
    try:
        status = path.stat()
    except OSError:
        return None
    if abs(time.time() - status.st_mtime) < _CLOCK_TICK_S:
        return object()  # It may change again without its time moving on.
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size
