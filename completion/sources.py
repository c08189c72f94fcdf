"""Where settings come from, and how later sources override earlier ones."""

import os
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from ..constraints.sql import as_path
from .ignored import Ignored, name_under
from .keys import dotted, merged, nested
from .settings import Settings, SettingsError
from .trust import admitted
from .trusted_folders import is_trusted
from .workspace import find_workspace, user_config_file

Table = dict[str, Any]


@dataclass(frozen=True)
class Configuration:
    settings: Settings
    workspaces: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    """What was ignored, and why."""
    trusted: bool = False
    """The user has granted trust for this run."""
    sources: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Where each setting that is not at its default was last set, by dotted key."""

    def root_of(self, file: Path | None) -> Path | None:
        """The outermost workspace that holds the file, since its parts may import each other."""
        if file is None:
            return None
        around = (root for root in self.workspaces if file.is_relative_to(root))
        return next(around, None) or find_workspace(file)

    def trusts(self, file: Path | None) -> bool:
        root = self.root_of(file)
        return self.trusted or (root is not None and is_trusted(root))

    def excludes(self, file: Path) -> bool:
        """Patterns count from each workspace that holds the file. A link hides nothing."""
        return any(map(self._matches, {file, file.resolve()}))

    def _matches(self, file: Path) -> bool:
        names = [name for root in self.workspaces if (name := name_under(root, file))]
        return any(self._excluded.match_file(name.lower()) for name in names or [file.name])

    @cached_property
    def _excluded(self) -> GitIgnoreSpec:
        return GitIgnoreSpec.from_lines(pattern.lower() for pattern in self.settings.exclude)

    def bars_from(self, file: Path | None) -> Callable[[Path], bool]:
        """Tells which files must not serve as context for `file`."""
        ignored = Ignored(self.root_of(file))
        named = [Path(as_path(it)).absolute() for it in self.settings.sql.schema_]
        real_folder = cache(Path.resolve)  # A search for a schema asks about thousands of files.

        def is_barred(other: Path) -> bool:
            is_link = os.path.islink(other)  # noqa: PTH114 (never raises)
            paths = {other, other.resolve() if is_link else real_folder(other.parent) / other.name}
            # To name an ignored database in the settings is to ask for it.
            is_wanted = any(other.is_relative_to(it) and it in ignored for it in named)
            is_ignored = not is_wanted and any(it in ignored for it in paths)
            return is_ignored or any(map(self._matches, paths))

        return is_barred


def configure(
    workspaces: Sequence[Path], overrides: Mapping[str, Any], *, trusted: bool = False
) -> Configuration:
    """Read the user's file and each workspace's, outermost first, then apply `overrides`.

    `overrides` holds tables in rising precedence, under the names that errors should give them.
    """
    user_file = user_config_file()
    tables = {str(user_file): _anchored(_read(user_file), user_file)}
    notes: list[str] = []
    for workspace in workspaces:
        for file, table in _workspace_tables(workspace):
            is_free = trusted or is_trusted(workspace)
            try:
                table, refusals = admitted(_anchored(table, file), file, trusted=is_free)
            except (OSError, ValueError, RuntimeError) as error:  # The last is for a loop of links.
                raise SettingsError(f"{file} names a path that cannot be used: {error}") from None
            tables[str(file)] = table
            notes += refusals
    tables |= {name: nested(table) for name, table in overrides.items()}

    values: Table = {}
    sources: dict[str, str] = {}
    exclude = list(Settings().exclude)
    for source, table in tables.items():
        Settings.parse(table, source)
        exclude += table.get("exclude", [])
        values = merged(values, table)
        sources |= dict.fromkeys(dotted(table), source)
    # A negated pattern would let a later source take away what an earlier one excluded.
    values["exclude"] = [it for it in dict.fromkeys(exclude) if not it.startswith("!")]
    return Configuration(Settings.parse(values), tuple(workspaces), tuple(notes), trusted, sources)


def validate(table: Any, source: str) -> None:
    """Raises `SettingsError` if one source's table is bad, whatever the others say."""
    Settings.parse(nested(table), source)


def _workspace_tables(workspace: Path) -> Iterator[tuple[Path, Table]]:
    project, own = workspace / "pyproject.toml", workspace / "treecoder.toml"
    try:
        tools = _read(project).get("tool")
    except SettingsError:
        # The user may be in the middle of editing it, which is our business only if we are in it.
        if not os.access(project, os.R_OK) or b"treecoder" in project.read_bytes().lower():
            raise
        tools = None
    table = tools.get("treecoder", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise SettingsError(f"{project}: tool.treecoder must be a table")
    yield project, table
    yield own, _read(own)


def _read(file: Path) -> Table:
    try:
        return nested(tomllib.loads(file.read_text(encoding="utf-8-sig"))) if file.is_file() else {}
    except UnicodeDecodeError:
        raise SettingsError(f"{file} is not UTF-8. Save it as UTF-8.") from None
    except RecursionError:
        raise SettingsError(f"{file} nests its tables or lists too deeply to be read.") from None
    except (OSError, ValueError) as error:
        raise SettingsError(f"{file} cannot be read as TOML: {error}") from None


def _anchored(table: Table, file: Path) -> Table:
    """The paths that a file names count from that file, not from the working directory."""

    def anchor(path: Any) -> Any:
        is_path = isinstance(path, str) and path and "://" not in path
        return str(file.parent / os.path.expanduser(path)) if is_path else path  # noqa: PTH111

    match table:
        case {"model": str(model)} if model not in ("", "auto") and (file.parent / model).is_dir():
            table = merged(table, {"model": anchor(model)})
    match table:
        case {"remote": {"tokenizer": str(name)}} if name and (file.parent / name).is_dir():
            table = merged(table, {"remote": {"tokenizer": anchor(name)}})
    match table:
        case {"python": {"interpreter": str(path)}} if Path(path).name != path:
            table = merged(table, {"python": {"interpreter": anchor(path)}})
    match table:
        case {"grammars": list(paths)}:
            table = merged(table, {"grammars": [anchor(it) for it in paths]})
    match table:
        case {"sql": {"schema": list(sources)}}:
            paths = [anchor(as_path(it)) if isinstance(it, str) else it for it in sources]
            table = merged(table, {"sql": {"schema": paths}})
    return table
