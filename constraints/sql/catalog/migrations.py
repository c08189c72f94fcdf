"""Tell migrations from other scripts, and put them in the order in which they run.

A script that is not known to have run adds its tables and columns, and drops none of another's.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from .ddl import read_ddl
from .tables import Change, Create, Drop, DropColumn, Script, Table

_VERSION = re.compile(r"(?i)[vub]?(\d+(?:[._-]\d+)*)(?![a-z\d])")
_DATE = re.compile(r"(?:19|20)\d\d(?:[._-]\d\d){1,2}(?!\d)")
_DOWN = "(?:down|downgrade|rollback|undo|revert)"
_DOWN_FILE = re.compile(rf"(?i)^U\d.*__|(?:^|\.){_DOWN}\.")
_DOWN_ENDING = re.compile(rf"(?i)(.*)([_-]){_DOWN}(\.\w+)")
_DOWN_FOLDER = re.compile(rf"(?i){_DOWN}s?")
_UP_FILE = re.compile(r"(?i)^[VB]\d.*__|(?:^|[._-])(?:up|do|migration)\.")
_MIGRATIONS_FOLDER = re.compile(
    r"(?i)migrat|changelog|evolution|(?:^|/)(?:deploy|versions|upgrades?|up|drizzle)(?:/|$)"
)

_COMMENT = r"(?im)^[ \t]*(?:--|#|/\*)[ \t/#=*-]*+"
_UP_MARKER = re.compile(
    rf"{_COMMENT}(?:\+\w+ |migrate[: ] ?|[!@])?(?:ups?|upgrade)"
    r"(?: migration\b|\W*$| \w*transaction)"
)
_DOWN_MARKER = re.compile(
    rf"{_COMMENT}(?:\+\w+ down|migrate: ?down|!downs|@undo|create above / drop below)\b"
)
"""Those of goose, sql-migrate, dbmate, Play, MyBatis, dbdeploy and tern."""
_DOWN_HEADING = re.compile(rf"{_COMMENT}(?:migrate |@)?{_DOWN}(?: migration\b|[^\w\n]*$)")
"""That of node-pg-migrate and many small tools. It may also be a mere comment."""


def read_upward(text: str, dialect: str) -> Script:
    """Read a script less its down half, which some tools keep in the same file."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    marker = _DOWN_MARKER.search(text)
    if (down := marker or _DOWN_HEADING.search(text)) is None:
        return read_ddl(text, dialect)
    up = _UP_MARKER.search(text, down.end())
    upward = text[: down.start()] + (text[up.start() :] if up else "")
    script = read_ddl(upward, dialect)
    if marker or _UP_MARKER.search(text):
        return replace(script, is_migration=True)
    rest = read_ddl(text[down.start() :], dialect)
    return replace(script, changes=(*script.changes, *_without_teardown(rest.changes, set())))


def is_down(path: PurePath, others: Container[PurePath] = ()) -> bool:
    """Is it a down step? A name such as drill_down.sql is one only beside its up step."""
    if ending := _DOWN_ENDING.fullmatch(path.name):
        stem, dash, suffix = ending.groups()
        ups = (f"{stem}{it}{suffix}" for it in ("", f"{dash}up", f"{dash}upgrade"))
        if is_versioned(path) and any(path.with_name(it) in others for it in ups):
            return True
    return bool(_DOWN_FILE.search(path.name) or _DOWN_FOLDER.fullmatch(path.parent.name))


def is_versioned(path: PurePath) -> bool:
    """Does the file's name, or its folder's, start with a version?"""
    return any(map(_VERSION.match, path.parts[-2:]))


def is_migration(path: PurePath, script: Script) -> bool:
    """Does a tool run it? A version or date alone may also be on a script for one day's need."""
    is_marked = _UP_FILE.search(path.name) or _MIGRATIONS_FOLDER.search(path.parent.as_posix())
    is_doubtful = _DOWN_ENDING.fullmatch(path.name)
    return is_versioned(path) and bool(script.is_migration or is_marked) and not is_doubtful


def series_of(path: PurePath) -> tuple[PurePath, bool]:
    """The folder of a script's series, and whether that is numbered by dates."""
    at = next((n for n, part in enumerate(path.parts) if _VERSION.match(part)), -1)
    return PurePath(*path.parts[:at]), bool(path.parts and _DATE.match(path.parts[at]))


def in_running_order(
    scripts: Mapping[PurePath, Script], own: PurePath | None, *, is_named: bool
) -> tuple[Script, ...]:
    """Sort scripts: loose ones first, since migrations build on them, then 9 before 10.

    The cursor's `own` file is left out, and so are the migrations that run after it. Paths count
    from the root, and the user vouches for the scripts of a root that `is_named`.
    """

    def order(path: PurePath) -> tuple[bool, list[tuple[tuple[float, ...], str]]]:
        return is_versioned(path), [(_version(part), part) for part in path.parts]

    paths = sorted((it for it in scripts if it != own), key=order)
    later = {it for it in paths if own and _runs_before(own, it)}
    ordered, past, pending = list[Script](), list[Change](), list[Change]()
    made_by = defaultdict[object, set[str]](set)
    for path in paths:
        script, changes = scripts[path], scripts[path].changes
        if not path.parts or (is_versioned(path) and _has_run(path, own)):
            if not (is_named or is_migration(path, script)):
                series = path if _DOWN_ENDING.fullmatch(path.name) else series_of(path)
                changes = tuple(_without_teardown(changes, made_by[series]))
            past += changes
        else:
            pending += changes if is_versioned(path) else ()
            changes = _without_teardown(changes, set())
            changes = _as_snapshot(changes) if later and not is_versioned(path) else changes
        if path not in later:
            ordered.append(replace(script, changes=tuple(changes)))
    external = external_tables([scripts[it] for it in paths])
    return (*ordered, Script(tuple(_restored(past, pending)), external=external))


def external_tables(scripts: Collection[Script]) -> frozenset[str]:
    """The keys of the tables that the scripts use, though none of them makes them."""
    changes = (change for script in scripts for change in script.changes)
    made = {it.table.name.key for it in changes if isinstance(it, Create)}
    return frozenset(key for script in scripts for key in script.mentions) - made


def _restored(past: Sequence[Change], pending: Sequence[Change]) -> Iterator[Change]:
    """Bring back each table that is still to be dropped, if the history lacks its creation."""
    made = {it.table.name.key for it in past if isinstance(it, Create)}
    for change in pending:
        if isinstance(change, Create):
            made.add(change.table.name.key)
        elif isinstance(change, Drop) and change.name.key not in made:
            yield Create(Table(change.name, is_open=True))


def _as_snapshot(changes: Iterable[Change]) -> Iterator[Change]:
    """Let the tables have further columns, since the script may show a later state of them."""
    for it in changes:
        yield replace(it, table=replace(it.table, is_open=True)) if isinstance(it, Create) else it


def _without_teardown(changes: Sequence[Change], made: set[str]) -> Iterator[Change]:
    """Keep only the drops of what is `made`, which grows. The rest may be run seldom or never."""
    for change in changes:
        if isinstance(change, Create):
            made.add(change.table.name.key)
        if not isinstance(change, Drop | DropColumn) or change.name.key in made:
            yield change


def _has_run(migration: PurePath, own: PurePath | None) -> bool:
    """Is it known to come before the cursor's file? Any does, unless that is a migration too."""
    if own is None or not is_versioned(own):
        return True
    if is_down(own) or _DOWN_ENDING.fullmatch(own.name):
        return not _runs_before(own, migration)
    return _runs_before(migration, own)


def _runs_before(path: PurePath, other: PurePath) -> bool:
    """Are both migrations of one series, with `path` the earlier where the two paths part?"""
    pairs = (it for it in zip(path.parts, other.parts, strict=False) if it[0] != it[1])
    one, two = next(pairs, ("", ""))
    is_one_series = bool(_DATE.match(one)) == bool(_DATE.match(two))
    is_earlier = is_one_series and _version(one) < _version(two) < (math.inf,)
    return is_earlier and is_versioned(path) and is_versioned(other)


def _version(name: str) -> tuple[float, ...]:
    version = _VERSION.match(name)
    return tuple(map(int, re.findall(r"\d+", version[1]))) if version else (math.inf,)
