"""Tell migrations from other scripts, and put them in the order in which they run."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from .tables import Change, Create, Drop, DropColumn, Script, Table

_VERSION = re.compile(r"(?i)[vub]?(\d+(?:[._-]\d+)*)(?![a-z\d])")
_DOWN_FILE = re.compile(r"(?i)^U\d.*__|(?:^|[._-])(?:down|rollback|undo)\.\w+$|\.(?:down|undo)\.")
_DOWN_FOLDERS = {"down", "revert", "rollback", "rollbacks", "undo"}
_DOWN_SECTION = re.compile(
    r"(?im)^[ \t]*(?:--|#)[ \t/#-]*(?:\+goose down|\+migrate down|migrate:down|!downs|@undo)\b"
)


def is_down(path: PurePath) -> bool:
    return bool(_DOWN_FILE.search(path.name)) or path.parent.name.lower() in _DOWN_FOLDERS


def up_section(script: str) -> str:
    """Cut off the down migration, which some tools keep in the same file."""
    return _DOWN_SECTION.split(script, maxsplit=1)[0]


def in_running_order(
    scripts: Mapping[Path, Script], root: Path, own: Path | None
) -> tuple[Script, ...]:
    """Sort scripts: loose ones first, since migrations build on them, then 9 before 10.

    The cursor's `own` file is left out, and so are the migrations that run after it. A script
    that is not known to have run adds its tables and columns, and drops none of another's.
    """

    def order(path: PurePath) -> tuple[bool, list[tuple[tuple[float, ...], str]]]:
        return is_versioned(path), [(_version(part), part) for part in path.parts]

    ordered = list[Script]()
    files = {path: it for path, it in scripts.items() if path != own}
    here = own.relative_to(root) if own and own.is_relative_to(root) else PurePath()
    paths = sorted((it.relative_to(root) for it in files), key=order)
    later = {it for it in paths if _runs_before(here, it)}
    past, pending = list[Change](), list[Change]()
    for path in paths:
        script, is_migration = files[root / path], is_versioned(path)
        if script.path == root or (is_migration and _has_run(path, here)):
            past += script.changes
            ordered.append(script)
            continue
        pending += script.changes if is_migration else ()
        if path not in later:
            changes = _without_teardown(script.changes)
            changes = _as_snapshot(changes) if later and not is_migration else changes
            ordered.append(replace(script, changes=tuple(changes)))
    restored, external = tuple(_restored(past, pending)), _external_tables(files.values())
    return (*ordered, Script(restored, external=external))


def _external_tables(scripts: Collection[Script]) -> frozenset[str]:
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


def _without_teardown(changes: Sequence[Change]) -> Iterator[Change]:
    """Keep only the drops of what the script has made. It may be a teardown that seldom runs."""
    made: set[str] = set()
    for change in changes:
        if isinstance(change, Create):
            made.add(change.table.name.key)
        if not isinstance(change, Drop | DropColumn) or change.name.key in made:
            yield change


def is_versioned(path: PurePath) -> bool:
    """Does the file's name, or its folder's, start with a version?"""
    return any(map(_VERSION.match, path.parts[-2:]))


def _has_run(migration: PurePath, own: PurePath) -> bool:
    """Is it known to come before the cursor's file? Any does, unless that is a migration too."""
    if is_down(own):
        return not _runs_before(own, migration)
    return not is_versioned(own) or _runs_before(migration, own)


def _runs_before(path: PurePath, other: PurePath) -> bool:
    """Are both migrations of one series, with `path` the earlier where the two paths part?"""
    pairs = (it for it in zip(path.parts, other.parts, strict=False) if it[0] != it[1])
    first, second = map(_version, next(pairs, ("", "")))
    return is_versioned(path) and is_versioned(other) and first < second < (math.inf,)


def _version(name: str) -> tuple[float, ...]:
    version = _VERSION.match(name)
    return tuple(map(int, re.findall(r"\d+", version[1]))) if version else (math.inf,)
