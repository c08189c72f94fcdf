"""Links that need no privilege. Windows asks one for a symbolic link, but none for a junction."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

from .folders import is_junction, walk


def is_link(path: Path) -> bool:
    return path.is_symlink() or is_junction(path)


def link_or_copy(link: Path, target: Path) -> None:
    """Make `link` show `target`: as a symbolic link, else as a junction, else as a copy.

    An earlier link is replaced, and an earlier copy of a folder gets what has changed since.
    """
    if is_link(link) or link.is_file():
        link.unlink()
    with suppress(OSError):
        link.symlink_to(target, target_is_directory=target.is_dir())
        return
    if not target.is_dir():
        shutil.copy2(target, link)
    elif not _made_junction(link, target):
        _copy_folder(target, link)


def _made_junction(link: Path, target: Path) -> bool:
    if sys.platform == "win32":
        from _winapi import CreateJunction

        with suppress(OSError):  # Only NTFS has them, and they cannot lead to another machine.
            CreateJunction(str(target), str(link))
            return True
    return False


def _copy_folder(original: Path, copy: Path) -> None:
    for listing in list(walk(original)):  # Listed first, as the copy may lie inside it.
        folder = copy / listing.path.relative_to(original)
        folder.mkdir(exist_ok=True)
        for file in filter(Path.is_file, listing.file_paths):
            if _stamp(file) != _stamp(folder / file.name):
                shutil.copy2(file, folder)


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = file.stat()
        return status.st_size, status.st_mtime_ns
    return None
