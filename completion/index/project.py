"""The index of one language in one project: how it is kept current, and its queries."""

import logging
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any

from cachetools import LRUCache

from ...constraints import Language, Workspace
from ...constraints.outline import Definition
from ...engine.background import Job, wait_for
from ...engine.pacing import Pacer
from .files import SourceFiles, distance, is_indexable, with_lf
from .ranking import Hit, View, best_by_bm25, with_keys
from .segment import NAME, PARENT, Segment, updated
from .words import WordHasher

MAX_INDEXES = 6
MAX_OPEN_FILES = 100
MAX_FILES_READ = 32
"""By one query."""
MAX_CHEAP_ENTRIES = 1_000
"""With no more files and folders than this, a look for changes takes a few milliseconds."""

_MIN_REST_S, _MAX_REST_S = 2, 30
_REST_PER_WORK = 50
"""Looks for changes take about 2% of the time, and none is made while nobody asks."""
_BATCH_CHARS = 500_000
_SPARE_HITS = 100
_MAX_FILES_REINDEXED = 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Match:
    path: Path
    definition: Definition
    score: float
    text: str
    """Its whole lines, each with an LF."""
    signature: str
    """The lines of `text` that come before the body."""
    file_text: str = field(repr=False)


class ProjectIndex:
    """A query never waits: it answers from what is indexed so far.

    Its `overlay` holds the texts of open files, which count in place of those on disk.
    """

    def __init__(self, language: Language, root: Path) -> None:
        self._language, self._files = language, SourceFiles(root, language)
        self._segments: tuple[Segment, ...] = ()
        self._versions: dict[str, Hashable] = {}
        """Of the files that were read. One that may not be read is asked about at each look."""
        self._lock = Lock()
        self._open: LRUCache[Path, tuple[str, str, Segment]] = LRUCache(2 * MAX_OPEN_FILES)
        self._hasher = WordHasher()
        self._workspace, self._near = Workspace(root), None
        self._job: Job[None] | None = None
        self._due_at = 0.0
        self._outdated: set[str] = set()
        self._is_closed = False

    def refresh(self, workspace: Workspace, near: Path | None = None) -> None:
        """Look for changes on disk in the background, unless that was done a moment ago."""
        self._workspace, self._near = workspace, near or self._near
        self._start(even_if_recent=False)

    def wait(self, stop: Callable[[], bool]) -> bool:
        """True once it is built and current. False if `stop()` comes first.

        A large project counts as current for some seconds after a look for changes.
        """
        if self._job and not wait_for(self._job, stop):
            return False
        job = self._start(even_if_recent=self._files.entry_count <= MAX_CHEAP_ENTRIES)
        return wait_for(job, stop) and not job.exception() and not self._is_closed

    def close(self) -> None:
        """Stop building. Queries still answer from what is there."""
        self._is_closed = True

    def similar(
        self,
        words: Mapping[str, float],
        workspace: Workspace,
        overlay: Mapping[Path, str],
        limit: int,
    ) -> list[Match]:
        """The functions and SQL statements that best fit some weighted words from `words_in`."""

        def search(views: Sequence[View]) -> list[Hit]:
            return best_by_bm25(views, words, limit + _SPARE_HITS)

        return self._matches(search, workspace, overlay, limit) if limit > 0 else []

    def named(
        self,
        names: Iterable[str],
        workspace: Workspace,
        overlay: Mapping[Path, str],
        near: Path | None = None,
    ) -> list[Match]:
        """The definitions with these names, imports aside, from the files nearest to `near`."""
        wanted = set(names)
        found = self._with_keys([NAME + it for it in wanted], workspace, overlay, near)
        return [it for it in found if it.definition.name in wanted]

    def members(
        self,
        parent: str,
        workspace: Workspace,
        overlay: Mapping[Path, str],
        near: Path | None = None,
    ) -> list[Match]:
        """The functions of the classes or types with this name."""
        found = self._with_keys([PARENT + parent], workspace, overlay, near)
        return [it for it in found if it.definition.parent == parent]

    def _with_keys(
        self, keys: list[str], workspace: Workspace, overlay: Mapping[Path, str], near: Path | None
    ) -> list[Match]:
        def order(match: Match) -> tuple[int, str, int]:
            return distance(str(match.path), near), str(match.path), match.definition.first_line

        found = self._matches(lambda views: with_keys(views, keys, near), workspace, overlay)
        return sorted(found, key=order)

    def _matches(
        self,
        search: Callable[[Sequence[View]], list[Hit]],
        workspace: Workspace,
        overlay: Mapping[Path, str],
        limit: int | None = None,
    ) -> list[Match]:
        """Search, and read the hits' files. If some have changed, search their new texts too."""
        overlay = {
            path: text if self._files.may_read(path, workspace) else ""
            for path, text in overlay.items()
            if self._files.is_source(path)
        }
        matches, changed = self._read_hits(search, workspace, overlay, limit)
        if changed:
            # The rest count as empty until the background has read them.
            few = dict([*changed.items()][:_MAX_FILES_REINDEXED])
            overlay = dict.fromkeys(changed, "") | few | overlay
            matches, _ = self._read_hits(search, workspace, overlay, limit)
            with self._lock:
                self._outdated.update(map(str, changed))
            self.refresh(workspace)
        return matches

    def _read_hits(
        self,
        search: Callable[[Sequence[View]], list[Hit]],
        workspace: Workspace,
        overlay: Mapping[Path, str],
        limit: int | None,
    ) -> tuple[list[Match], dict[Path, str]]:
        """The matches, and the new texts of the files that are no longer as they were indexed."""
        views, open_texts = self._views(overlay)
        files: dict[str, tuple[Path, str, list[str], list[tuple[Any, ...]]] | None] = {}
        matches, changed = [], {}
        for file, place, score in search(views):
            if file.path not in files and len(files) < MAX_FILES_READ:
                path, text, files[file.path] = Path(file.path), "", None
                if self._files.may_read(path, workspace):
                    text = open_texts.get(path) or self._files.read(path)
                if hash(text) == file.text_hash:
                    files[file.path] = path, text, text.split("\n"), file.outline_rows()
                elif path not in overlay:
                    changed[path] = text
            if read := files.get(file.path):
                path, text, lines, rows = read
                it = Definition(*rows[place])
                own = [line + "\n" for line in lines[it.first_line : it.end_line]]
                signature = "".join(own[: it.body_line - it.first_line])
                matches.append(Match(path, it, score, "".join(own), signature, text))
                if len(matches) == limit:
                    break
        return matches, changed

    def _views(self, overlay: Mapping[Path, str]) -> tuple[list[View], dict[Path, str]]:
        """All that a query searches, and the open files' texts as they were indexed."""
        replaced = [*map(str, overlay)]
        views, texts = [View(it, it.outside(replaced)) for it in self._segments], {}
        for path, given in [it for it in overlay.items() if it[1]][:MAX_OPEN_FILES]:
            with self._lock:
                known = self._open.get(path)
            if known is None or known[0] != given:
                text = with_lf(given) if self._files.is_hand_written(given) else ""
                known = given, text, Segment.of(self._language, [(str(path), text)], self._hasher)
                with self._lock:
                    self._open[path] = known
            _, texts[path], segment = known
            views.append(View(segment, segment.outside(())))
        return views, texts

    def _start(self, *, even_if_recent: bool) -> Job[None]:
        """The update in progress, else a new one if that is due, else the last one."""
        with self._lock:
            is_due = even_if_recent or self._outdated or time.monotonic() > self._due_at
            if self._job is None or (self._job.done() and is_due):
                outdated, self._outdated = self._outdated, set()
                self._job = Job(lambda: self._update(outdated))
                self._job.add_done_callback(_log_failure)
                self._job.start("project index")
            return self._job

    def _update(self, outdated: set[str]) -> None:
        """Index the new and changed files, the nearest first, and drop those that are gone."""
        pacer, began, near = Pacer(), time.thread_time(), self._near
        versions = self._files.versions(self._workspace, near, pacer.give_way)
        if gone := (self._versions.keys() - versions.keys()) | outdated:
            self._replace(gone)
        pending = [path for path, it in versions.items() if self._versions.get(path) != it]
        pending.sort(key=lambda path: distance(path, near))
        indexing_s, hasher = 0.0, WordHasher()
        for texts in self._read_in_batches(pending, pacer):
            batch_began = time.thread_time()
            readable = [
                (path, it) for path, it in texts.items() if it and self._files.is_hand_written(it)
            ]
            self._replace({*texts}, Segment.of(self._language, readable, hasher, pacer.give_way))
            self._versions |= {path: versions[path] for path in texts if texts[path] is not None}
            indexing_s += time.thread_time() - batch_began
        rest_s = _REST_PER_WORK * (time.thread_time() - began - indexing_s)
        self._due_at = time.monotonic() + min(max(rest_s, _MIN_REST_S), _MAX_REST_S)

    def _read_in_batches(self, paths: list[str], pacer: Pacer) -> Iterator[dict[str, str | None]]:
        """The files' texts, with None for one that may not be read."""
        texts: dict[str, str | None] = {}
        chars = 0
        for name in paths:
            pacer.give_way()
            if self._is_closed:
                return
            path = Path(name)
            may_read = self._files.may_read(path, self._workspace, has_links=False)
            texts[name] = text = self._files.read(path) if may_read else None
            chars += len(text or "")
            if chars >= _BATCH_CHARS:
                yield texts
                texts, chars = {}, 0
        if texts:
            yield texts

    def _replace(self, paths: set[str], *new: Segment) -> None:
        self._segments = updated(self._segments, paths, *new)
        for path in paths:
            self._versions.pop(path, None)


_indexes: dict[tuple[str, Path], ProjectIndex] = {}
"""The least recently used comes first."""
_indexes_lock = Lock()


def index_for(
    language: Language, workspace: Workspace, near: Path | None = None
) -> ProjectIndex | None:
    """The process's index of the workspace's root, or None if that is no project.

    It returns at once. The index is built or updated in the background, from the file `near` out.
    """
    root = workspace.root
    if root is None or not language.suffixes or not is_indexable(root):
        return None
    with _indexes_lock:
        key = language.name, root
        index = _indexes[key] = _indexes.pop(key, None) or ProjectIndex(language, root)
        if len(_indexes) > MAX_INDEXES:
            _indexes.pop(next(iter(_indexes))).close()
    index.refresh(workspace, near)
    return index


def _log_failure(job: Future[None]) -> None:
    if error := job.exception():
        log.error("The project index could not be updated.", exc_info=error)
