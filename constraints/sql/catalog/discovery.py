"""Find the files of every source under a folder, and have a source read again when they change."""

import logging
import os
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from threading import Lock

from ....engine.pacing import Pacer
from ...language import Workspace
from ...tools.folders import Listing, is_not_source, list_folder, walk
from .database import DATABASES, is_database, journal_of
from .files import Files, file_version
from .registry import SOURCES
from .scripts import SCRIPTS
from .source import Reading, Source
from .tables import SchemaUnreadable, Script

MAX_FOLDERS = 20_000
_THIRD_PARTY = {"dbt_packages", "dbt_modules"}
_NOTHING = Reading()


@dataclass(frozen=True)
class Found:
    """What a source found under `root`."""

    name: str
    root: Path | None
    reading: Reading
    public: Reading
    """The same, without the files that git ignores or that lie outside the root."""


def is_wanted(name: str) -> bool:
    """Whether some source reads a file of this name."""
    return not name.startswith(".") and any(it.wants(name.lower()) for it in SOURCES)


class SchemaFolder:
    """The sources under `root`. If that is one file, it is read whatever its name."""

    def __init__(self, files: Files) -> None:
        """`files` has none yet. It gives the root, and how its files are to be read."""
        self._root, self._files = files.root, files
        self._lock = Lock()
        self._listings: dict[Path, tuple[Hashable, Listing]] = {}
        self._readings: dict[tuple[Source, bool], tuple[Mapping[Path, Hashable], Reading]] = {}
        self._file_count = 0

    @property
    def is_small(self) -> bool:
        """Does a look for changes take no more than a few milliseconds?"""
        return len(self._listings) + 10 * self._file_count <= 200

    def read(self, workspace: Workspace) -> tuple[Found, ...]:
        """Look for changes. A source whose files have none gives the very same reading."""
        with self._lock:
            self._files = replace(self._files, give_way=Pacer().give_way)
            if not self._root.is_dir():
                return self._read_file(workspace)
            paths, links = self._walk(workspace)
            saved = set(paths)
            paths += (it for it in workspace.buffers if it not in saved and self._is_new(it))
            wanted = {source: _wanted_by(source, paths) for source in SOURCES}
            paths = {it for own in wanted.values() for it in own}
            self._file_count = len(paths)
            withheld = set(filter(workspace.excludes, self._paced(paths)))
            ignored = set(filter(workspace.only_ignores, withheld))
            linked = {it for it in paths if links and not links.isdisjoint(it.parents)}
            found = []
            for source, own in wanted.items():
                barred = withheld - ignored if source.reads_ignored else withheld
                allowed = [it for it in own if it not in barred]
                found.append(self._read(source, allowed, ignored | linked, workspace))
            for gone in [it for it in self._files.results if it[0] not in paths]:
                del self._files.results[gone]
            return (*found, *self._gaps(links, workspace))

    def _paced(self, paths: Iterable[Path]) -> Iterator[Path]:
        for path in paths:
            self._files.give_way()
            yield path

    def _read_file(self, workspace: Workspace) -> tuple[Found, ...]:
        if workspace.excludes(self._root):
            cause = f"{self._root} matches `exclude`."
            raise SchemaUnreadable(cause, "Name another source in `sql.schema`.")
        sources = [it for it in SOURCES if _wanted_by(it, [self._root])] or [SCRIPTS]
        with suppress(OSError):  # A database is known by its first bytes, and not by its name.
            others = [it for it in sources if it is not DATABASES] or [SCRIPTS]
            sources = [DATABASES] if is_database(self._root) else others
        return tuple(self._read(it, [self._root], set(), workspace) for it in sources)

    def _read(
        self, source: Source, paths: list[Path], private: set[Path], workspace: Workspace
    ) -> Found:
        buffers = workspace.buffers if source is not DATABASES else {}
        versions = {
            it: buffers[it] if it in buffers else _version(it, source) for it in self._paced(paths)
        }
        files = replace(self._files, versions=versions, buffers=buffers)
        reading = public = self._reading(source, files, is_public=False)
        if not private.isdisjoint(paths):
            shown = {path: it for path, it in versions.items() if path not in private}
            public = self._reading(source, replace(files, versions=shown), is_public=True)
        return Found(source.name, self._root, reading, public)

    def _reading(self, source: Source, files: Files, *, is_public: bool) -> Reading:
        known = self._readings.get((source, is_public))
        if known and known[0] == files.versions:
            return known[1]
        try:
            reading = source.read(files) if files.versions else _NOTHING
        except SchemaUnreadable:
            raise
        except Exception as error:  # One odd file should not cost the other sources.
            logging.getLogger(__name__).exception("A source of the schema failed")
            reading = _gap(f"The {source.name} cannot be read ({type(error).__name__}).")
        self._readings[source, is_public] = files.versions, reading
        return reading

    def _gaps(self, links: set[Path], workspace: Workspace) -> Iterator[Found]:
        """Say which folders were not read, since they may hold tables."""
        notes = []
        if len(self._listings) >= MAX_FOLDERS:
            notes.append(f"Only the first {MAX_FOLDERS:,} folders are read.")
        if links and not workspace.trusted:
            name = min(links).relative_to(self._root).as_posix()
            notes.append(
                f"{name} links to a folder outside, which is read once you trust this one."
            )
        for gap in map(_gap, notes):
            yield Found("", self._root, gap, gap)

    def _is_new(self, buffer: Path) -> bool:
        return is_wanted(buffer.name) and buffer.is_relative_to(self._root) and not buffer.exists()

    def _walk(self, workspace: Workspace) -> tuple[list[Path], set[Path]]:
        """The files that some source wants, and the links to folders outside the root."""
        earlier, listings = self._listings, dict[Path, tuple[Hashable, Listing]]()

        def list_if_changed(folder: Path) -> Listing:
            self._files.give_way()
            known, version = earlier.get(folder), file_version(folder)
            listing = known[1] if known and known[0] == version else self._list(folder)
            listings[folder] = version, listing
            return listing

        def skips(folder: Path) -> bool:
            # To ask about every folder on each walk would be slow, and each file is asked about.
            return folder not in earlier and self._is_skipped(folder, workspace)

        real_root = self._root.resolve()
        paths, outward = list[Path](), set[Path]()
        tops, followed = [self._root], {real_root}
        for top in tops:
            for listing in islice(walk(top, skips, list_if_changed), MAX_FOLDERS - len(listings)):
                paths += listing.file_paths
                for link in listing.folder_links:
                    target = link.resolve()
                    if target in followed or real_root.is_relative_to(target):
                        continue
                    if is_not_source(link) or workspace.excludes(link):
                        continue
                    if not target.is_relative_to(real_root):
                        outward.add(link)
                    elif not any(map(is_not_source, _down_to(target, real_root))):
                        continue  # It is read under its own name.
                    if workspace.trusted or link not in outward:
                        tops.append(link)
                        followed.add(target)
        self._listings = listings
        return paths, outward

    def _is_skipped(self, folder: Path, workspace: Workspace) -> bool:
        """An ignored folder is entered two levels deep, for a file such as instance/app.db."""
        if folder.name in _THIRD_PARTY or is_not_source(folder):
            return True
        if not workspace.excludes(folder):
            return False
        above = _down_to(folder, self._root)[:-2]
        return not workspace.only_ignores(folder) or any(map(workspace.excludes, above[-1:]))

    def _list(self, folder: Path) -> Listing:
        listing = list_folder(folder)
        return replace(listing, files=[*filter(self._is_source, listing.files)])

    def _is_source(self, entry: os.DirEntry[str]) -> bool:
        """Is it a file that a source wants, and no link out of the root?"""
        if not is_wanted(entry.name):
            return False
        if not entry.is_symlink():
            return entry.is_file()
        path = Path(entry)
        return os.path.isfile(path) and path.resolve().is_relative_to(self._root.resolve())  # noqa: PTH113 (never raises)


def _wanted_by(source: Source, paths: list[Path]) -> list[Path]:
    own = [it for it in paths if source.wants(it.name.lower())]
    if not source.marker:
        return own
    tops = tuple(str(it).removesuffix(it.name) for it in own if it.name == source.marker)
    return [it for it in own if str(it).startswith(tops)]


def _down_to(folder: Path, root: Path) -> list[Path]:
    """The folders from just below `root` to `folder`."""
    return [*reversed(folder.parents), folder][len(root.parts) :]


@lru_cache(maxsize=32)  # The same reading tells the catalog that nothing has changed.
def _gap(note: str) -> Reading:
    return Reading((Script((), is_partial=True),), note=note)


def _version(path: Path, source: Source) -> Hashable:
    return file_version(path), source is DATABASES and file_version(journal_of(path))
