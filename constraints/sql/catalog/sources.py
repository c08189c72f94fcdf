"""Build the catalog at a cursor: from the sources, in the background, then from the DDL above."""

import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, Generic, TypeVar

from ....engine.background import Job, wait_for
from ...language import Site
from ...lexical.cursor_context import cursor_context
from ..dialects import dialect_of, lexicon_for
from ..syntax.layout import statement_starts
from .ddl import read_ddl
from .discovery import Found, SchemaFolder, is_wanted
from .files import Files
from .merging import Schema, merged, with_own_ddl
from .source import Reading
from .tables import Catalog, SchemaUnreadable

FOLDER_REST_S, SERVER_REST_S = 1, 10
MAX_OWN_CHARS = 1_000_000
MAX_WAIT_S = 10
OVERDUE_S = 0.5
"""Once a request has given up on work that is this old, later ones do not wait for it."""
REST_PER_SECOND_OF_WORK = 10
QUICK_S = 0.05
"""A renewal is worth this much of a wait, since the earlier result may be hours old."""

Result = TypeVar("Result")


class SourceCache(Generic[Result]):
    """Holds what was last read from one source, and renews it in the background."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._lock = Lock()
        self._earlier: Job[Result] | None = None
        self._job: Job[Result] | None = None
        self._overdue: Job[Result] | None = None
        self._is_slow = False
        self._inputs: object = None

    def latest(
        self, read: Callable[[], Result], site: Site, *, rest_s: float, inputs: object = None
    ) -> Result:
        """Read anew if the last result is `rest_s` old, or was made from other `inputs`.

        Wait if that is 0, or there is none. Otherwise wait a moment, unless renewals take longer.
        """
        with self._lock:
            job = self._job
            if job is None or _is_stale(job, rest_s if inputs == self._inputs else 0):
                # The first reading parses every file, and says nothing of how long a renewal takes.
                self._is_slow = bool(self._earlier and job and job.took_s > QUICK_S)
                self._earlier, self._inputs = job, inputs
                self._job = job = Job(read).start("schema")
            earlier, is_slow = self._earlier, self._is_slow
        must_wait = earlier is None or not rest_s
        if (must_wait or not is_slow) and job is not self._overdue:
            deadline = job.created_at + min(site.patience_s, MAX_WAIT_S if must_wait else QUICK_S)
            if not wait_for(job, site.stop, deadline) and job.age_s > OVERDUE_S:
                self._overdue = job
        if (finished := job if job.done() else earlier) is None:
            raise SchemaUnreadable(
                f"The schema in {self._subject} is still being read.",
                "If that goes on, name a quicker source in `sql.schema`.",
            )
        if isinstance(error := finished.exception(), SchemaUnreadable):
            raise SchemaUnreadable(*error.args)  # A new one, or its traceback would grow each time.
        return finished.result()


def _is_stale(job: Job[Any], rest_s: float) -> bool:
    rest_s = rest_s and max(rest_s, REST_PER_SECOND_OF_WORK * job.took_s)
    return job.done() and job.age_s - job.took_s >= rest_s


def sql_site(host: Site, before: str, after: str = "") -> Site:
    """The site of some SQL inside a file of any language, with the project's `[sql]` settings."""
    return replace(host, before=before, after=after, options=host.workspace.options.get("sql", {}))


def catalog_at(site: Site) -> Catalog:
    """The catalog at the cursor, which is shared and read-only. Raises `SchemaUnreadable`."""
    schema = _schema_at(site)
    near = cursor_context(lexicon_for(site), site)
    statement_chars = len(near.code) - statement_starts(near.code)[-1]
    above = site.before[: min(len(site.before) - statement_chars, MAX_OWN_CHARS)]
    own = read_ddl(above, dialect_of(site))
    own = replace(own, is_partial=True) if len(above) == MAX_OWN_CHARS else own
    earlier = schema.public if site.is_for_remote_model else schema.catalog
    return with_own_ddl(earlier, own, is_alone=site.workspace.root is None)


def as_path(source: str) -> str:
    """Turn a SQLite URL into its file's path. Any other source stays as it is."""
    return re.sub(r"^sqlite(?:\+\w+)?:///([^?]+).*", r"\1", source)


def _schema_at(site: Site) -> Schema:
    """The schema of the entries of `sql.schema`, or else of the workspace."""
    root, named = site.workspace.root, tuple(site.options.get("schema") or ())
    entries = named or ((str(root),) if root and root.is_dir() else ())
    parts = tuple(_read_entry(it, site, is_named=bool(named)) for it in entries)
    found = tuple(it for part in parts for it in part.entries)
    readings = (it.reading for entry in found for it in entry)
    own = site.path if site.path and any(it.differs_in(site.path) for it in readings) else None
    if own is None and len(parts) <= 1:
        return parts[0] if parts else merged((), None)
    rest_s = math.inf if any(it.is_large for it in parts) else 0
    merge = partial(merged, found, own)
    return _view(entries, own).latest(merge, site, rest_s=rest_s, inputs=parts)


def _read_entry(entry: str, site: Site, *, is_named: bool) -> Schema:
    entry, workspace = as_path(entry), site.workspace
    if "://" in entry:
        return _server(entry).latest(partial(_read_server, entry), site, rest_s=SERVER_REST_S)
    path = Path(os.path.expanduser(entry)).absolute()  # noqa: PTH111 (never raises)
    if not (path.is_file() or path.is_dir() or path in workspace.buffers or path == site.path):
        raise SchemaUnreadable(f"{path} does not exist.", "Correct the path in `sql.schema`.")
    is_dialect_set = site.options.get("dialect", "auto") != "auto"
    folder, cache = _folder(path, dialect_of(site), is_dialect_set, is_named, workspace.trusted)
    buffers = {at: it for at, it in workspace.buffers.items() if is_wanted(at.name) or at == path}
    return cache.latest(
        lambda: merged((folder.read(workspace),), None),
        site,
        rest_s=0 if folder.is_small else FOLDER_REST_S,
        inputs=buffers,
    )


@lru_cache(maxsize=64)
def _folder(
    path: Path, dialect: str, is_dialect_set: bool, is_named: bool, is_trusted: bool
) -> tuple[SchemaFolder, SourceCache[Schema]]:
    files = Files(path, {}, dialect=dialect, is_named=is_named, is_dialect_set=is_dialect_set)
    return SchemaFolder(files), SourceCache(str(path))


@lru_cache(maxsize=16)
def _server(address: str) -> SourceCache[Schema]:
    return SourceCache("the database")


@lru_cache(maxsize=16)
def _view(entries: Sequence[str], own: Path | None) -> SourceCache[Schema]:
    return SourceCache("the workspace")


def _read_server(address: str) -> Schema:
    from .server import place_of, read_server  # SQLAlchemy takes a third of a second to import.

    reading = Reading((read_server(address),), is_complete=True)
    return merged(((Found(place_of(address), None, reading, reading),),), None)
