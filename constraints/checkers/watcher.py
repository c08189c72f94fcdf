"""Hear of changes on disk, such as a branch switch or a new package."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from threading import Event, Thread

from watchfiles import Change

from .lookout import look_out

MAX_FOLDERS = 4000
"""Each costs one of the system's watches, which all of a user's programs share."""
_SKIPPED = ("node_modules", "target", "__pycache__", "venv", "site-packages")

Changes = list[tuple[Change, Path]]

log = logging.getLogger(__name__)


class Watcher:
    """Watches all of `root`, and the top level of each library."""

    def __init__(
        self, root: Path, libraries: Sequence[Path], report: Callable[[Changes], None]
    ) -> None:
        self._root, self._libraries, self._report = root, libraries, report
        self._closed = Event()
        self._thread = Thread(target=self._run, name="watcher", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()  # Python aborts if it ends while this thread is in native code.

    def _run(self) -> None:
        while not self._closed.is_set() and self._root.is_dir():
            try:
                self._watch_until_a_folder_is_added()
            except FileNotFoundError:
                self._closed.wait(0.1)  # A folder went away while the watches were being set.
            except (OSError, RuntimeError) as error:
                return log.warning("Changes in %s will go unnoticed: %s", self._root, error)
        return None

    def _watch_until_a_folder_is_added(self) -> None:
        is_library = self._root in self._libraries  # The user opened an installed package.
        walked = () if is_library else (folder for folder, _ in _walk(self._root))
        folders = {*islice(walked, MAX_FOLDERS), *filter(os.path.isdir, self._libraries)}
        for batch in filter(None, look_out([*map(str, folders)], self._closed)):
            # One batch may both add and delete a file, and holds no order.
            paths = {Path(name) for _, name in batch}
            added = {Path(name) for change, name in batch if change is Change.added}
            new = [it for it in added if it.is_dir() and _is_source(it.name) and it not in folders]
            inside = (file for folder in new for file in source_files(folder))
            added.update(islice(inside, MAX_FOLDERS))
            self._report([(_change(path, path in added), path) for path in paths | added])
            if new or not folders.isdisjoint(added):
                return


def source_files(root: Path) -> Iterator[Path]:
    """The files under `root`, less hidden folders, environments and build output."""
    return (folder / name for folder, names in _walk(root) for name in names)


def _change(path: Path, is_new: bool) -> Change:
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        return Change.deleted
    return Change.added if is_new else Change.modified


def _walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    for folder, inner, files in os.walk(root):
        inner[:] = filter(_is_source, inner)
        yield Path(folder), files


def _is_source(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name not in _SKIPPED
