"""Tell migrations from other scripts, and put them in the order in which they run."""

import math
import re
from pathlib import PurePath

_VERSION = re.compile(r"(?i)[vub]?(\d+(?:[._-]\d+)*)(?![a-z\d])")
_DOWN_FILE = re.compile(r"(?i)^U\d.*__|(?:^|[._-])(?:down|rollback|undo)\.\w+$|\.(?:down|undo)\.")
_DOWN_FOLDERS = {"down", "revert", "rollback", "rollbacks", "undo"}
_DOWN_SECTION = re.compile(
    r"(?im)^[ \t]*(?:--|#)[ \t/#-]*(?:\+goose down|\+migrate down|migrate:down|!downs|@undo)\b"
)


def is_migration(path: PurePath) -> bool:
    """Its name starts with a version, or its folder's does."""
    return any(map(_VERSION.match, path.parts[-2:]))


def is_down(path: PurePath) -> bool:
    return bool(_DOWN_FILE.search(path.name)) or path.parent.name.lower() in _DOWN_FOLDERS


def up_section(script: str) -> str:
    """Some tools keep both directions in one file."""
    return _DOWN_SECTION.split(script, maxsplit=1)[0]


def running_order(path: PurePath) -> tuple[bool, list[tuple[tuple[float, ...], str]]]:
    """Other scripts first, as the ground that migrations build on. Then by version: 9 before 10."""
    return is_migration(path), [(_version(part), part) for part in path.parts]


def runs_after(path: PurePath, other: PurePath) -> bool:
    """Are both migrations of one series, with `path` the later?"""
    if not (is_migration(path) and is_migration(other)):
        return False
    (series, version), (other_series, other_version) = _place(path), _place(other)
    return series == other_series and version > other_version


def _place(path: PurePath) -> tuple[PurePath, tuple[float, ...]]:
    versioned = path if _VERSION.match(path.name) else path.parent
    return versioned.parent, _version(versioned.name)


def _version(name: str) -> tuple[float, ...]:
    version = _VERSION.match(name)
    return tuple(map(int, re.findall(r"\d+", version[1]))) if version else (math.inf,)
