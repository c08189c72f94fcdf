"""Walk a tree of folders, and tell which of them a tool installed or generated."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

INSTALLED = frozenset({"node_modules", "__pycache__", "site-packages"})

_MARKS_OF_GENERATED = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


@dataclass(frozen=True)
class Listing:
    path: Path
    folders: list[Path] = field(default_factory=list)
    folder_links: list[Path] = field(default_factory=list)
    files: list[os.DirEntry[str]] = field(default_factory=list)

    @property
    def file_paths(self) -> list[Path]:
        return [self.path / file.name for file in self.files]


def list_folder(folder: Path) -> Listing:
    listing = Listing(folder)
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                kept = listing.folder_links if is_junction(entry) else listing.folders
                kept.append(folder / entry.name)
            elif entry.is_symlink() and os.path.isdir(entry):  # noqa: PTH112 (never raises)
                listing.folder_links.append(folder / entry.name)
            else:
                listing.files.append(entry)
    return listing


def is_junction(path: os.PathLike[str]) -> bool:
    """Whether it is Windows' other kind of link to a folder, which Python takes for a folder."""
    if sys.platform == "win32":
        with suppress(OSError):
            return os.lstat(path).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False


def walk(
    top: Path,
    skips: Callable[[Path], bool] = lambda folder: False,
    lister: Callable[[Path], Listing] = list_folder,
) -> Iterator[Listing]:
    """List `top` and the folders under it, parents first. Links to folders are not followed.

    A folder that `skips` names, or that cannot be read, is left out with all that it holds.
    """
    pending = [top]
    while pending:
        try:
            listing = lister(pending.pop())
        except OSError:
            continue
        yield listing
        pending += [folder for folder in reversed(listing.folders) if not skips(folder)]


def folder_bytes(top: Path, size_of: Callable[[os.stat_result], int]) -> int:
    """The sum of `size_of` over every file, link and folder under `top`."""
    total = 0
    for listing in walk(top):
        for entry in (*listing.folders, *listing.folder_links, *listing.files):
            with suppress(OSError):
                total += size_of(os.lstat(entry))
    return total


def lies_in(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def is_generated(folder: Path) -> bool:
    """Whether a tool has marked it as its own: an environment, a cache or cargo's output."""
    return any(os.path.lexists(folder / mark) for mark in _MARKS_OF_GENERATED)


def is_not_source(folder: Path) -> bool:
    """Whether it is hidden, installed or generated."""
    is_installed = folder.name in INSTALLED or folder.name == "dist-packages"
    return folder.name.startswith(".") or is_installed or is_generated(folder)
