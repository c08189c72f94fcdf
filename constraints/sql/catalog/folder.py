"""Find the scripts and databases under a folder, reading again only what has changed."""

import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from .changes import Script
from .files import DATABASE_SUFFIXES, SCRIPT_SUFFIXES, journal_of, read_file, stamp
from .migrations import is_down
from .tables import Unreadable

MAX_FOLDERS = 20_000

_THIRD_PARTY = {"node_modules", "site-packages", "dbt_packages", "__pycache__"}

Rules = tuple[tuple[Path, GitIgnoreSpec], ...]
"""The ignore files that apply in a folder, outermost first, each with the folder that it rules."""


@dataclass(frozen=True)
class Listing:
    version: Hashable
    rules: Rules
    folders: list[Path]
    files: list[Path]


class Folder:
    """`root` may also be one file, which is then read whatever its name."""

    def __init__(self, root: Path, dialect: str) -> None:
        self._root, self._dialect = root, dialect
        self._listings: dict[Path, Listing] = {}
        self._scripts: dict[Path, tuple[Hashable, Script | None]] = {}

    @property
    def is_small(self) -> bool:
        """Does a look for changes take no more than a few milliseconds?"""
        return len(self._listings) + 5 * len(self._scripts) <= 200

    def read(self, excludes: Callable[[Path], bool]) -> tuple[Script, ...]:
        paths = list(self._walk()) if self._root.is_dir() else [self._root]
        self._scripts = {path: self._read(path) for path in paths if not excludes(path)}
        scripts = [script for _, script in self._scripts.values() if script]
        if paths == [self._root] and not scripts:
            cause = "is not SQL or a SQLite file" if self._scripts else "matches `exclude`"
            raise Unreadable(f"{self._root} {cause}. Name another source in `sql.schema`.")
        if len(self._listings) >= MAX_FOLDERS:
            scripts.append(Script((), is_partial=True))
        return tuple(scripts)

    def _read(self, path: Path) -> tuple[Hashable, Script | None]:
        version = stamp(path), stamp(journal_of(path))
        known = self._scripts.get(path)
        return known if known and known[0] == version else (version, read_file(path, self._dialect))

    def _walk(self) -> Iterator[Path]:
        listings: dict[Path, Listing] = {}
        private = _rules_in(self._root / ".git" / "info" / "exclude", self._root)
        pending: list[tuple[Path, Rules]] = [(self._root, private)]
        while pending and len(listings) < MAX_FOLDERS:
            folder, outer = pending.pop()
            version = stamp(folder), stamp(folder / ".gitignore"), outer
            listing = self._listings.get(folder)
            if listing is None or listing.version != version:
                rules = outer + _rules_in(folder / ".gitignore", folder)
                listing = Listing(version, rules, *self._list(folder, rules))
            listings[folder] = listing
            pending += [(inner, listing.rules) for inner in listing.folders]
            yield from listing.files
        self._listings = listings

    def _list(self, folder: Path, rules: Rules) -> tuple[list[Path], list[Path]]:
        folders: list[Path] = []
        files: list[Path] = []
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in _THIRD_PARTY:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(folder / entry.name)
                elif entry.name.lower().endswith(SCRIPT_SUFFIXES + DATABASE_SUFFIXES):
                    files.append(folder / entry.name)
        return (
            [it for it in folders if not _is_ignored(it, "/", rules)],
            [it for it in files if not _is_ignored(it, "", rules) and self._is_source(it)],
        )

    def _is_source(self, path: Path) -> bool:
        """A link must not lead out of the workspace."""
        is_inside = path.is_file() and path.resolve().is_relative_to(self._root.resolve())
        return is_inside and not is_down(path.relative_to(self._root))


def _rules_in(file: Path, folder: Path) -> Rules:
    try:
        lines = file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else []
        return ((folder, GitIgnoreSpec.from_lines(lines)),) if lines else ()
    except (OSError, ValueError):
        return ()


def _is_ignored(path: Path, slash: str, rules: Rules) -> bool:
    """The innermost file that has a word on it decides."""
    words = (
        spec.check_file(path.relative_to(folder).as_posix() + slash).include
        for folder, spec in reversed(rules)
    )
    return next((word for word in words if word is not None), False)
