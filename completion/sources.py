"""Where settings come from, and how later sources override earlier ones."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from .settings import Settings, SettingsError
from .workspace import is_trusted, user_config_file

NEEDS_TRUST = ("model",)

Table = dict[str, Any]


@dataclass(frozen=True)
class Configuration:
    settings: Settings
    workspaces: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    """What was ignored, and why."""

    def excludes(self, file: Path) -> bool:
        """Patterns count from each workspace that holds the file. A link hides nothing."""
        patterns = GitIgnoreSpec.from_lines(self.settings.exclude)
        for path in {file, file.resolve()}:
            roots = [root for root in self.workspaces if path.is_relative_to(root)]
            if any(patterns.match_file(path.relative_to(it)) for it in roots or [path.parent]):
                return True
        return False


def configure(
    workspaces: Sequence[Path], overrides: Mapping[str, Any], *, trusted: bool = False
) -> Configuration:
    """Read the user's file and each workspace's, outermost first, then apply `overrides`.

    `overrides` holds tables in rising precedence, under the names that errors should give them.
    """
    user_file = user_config_file()
    tables = {str(user_file): _anchored(_normalised(_read(user_file)), user_file)}
    notes: list[str] = []
    for workspace in workspaces:
        for file, table in _workspace_tables(workspace):
            withheld = [key for key in NEEDS_TRUST if key in table]
            if withheld and not (trusted or is_trusted(workspace)):
                table = {key: value for key, value in table.items() if key not in withheld}
                notes.append(
                    f"Ignored {', '.join(withheld)} in {file}, as the folder is not trusted. "
                    f"Run: treecoder trust {workspace}"
                )
            tables[str(file)] = _anchored(table, file)
    tables |= {name: _normalised(table) for name, table in overrides.items()}

    merged: Table = {}
    exclude = list(Settings().exclude)
    for source, table in tables.items():
        Settings.parse(table, source)
        exclude += table.get("exclude", [])
        merged = _merged(merged, table)
    # A negated pattern would let a later source take away what an earlier one excluded.
    merged["exclude"] = [it for it in dict.fromkeys(exclude) if not it.startswith("!")]
    return Configuration(Settings.parse(merged), tuple(workspaces), tuple(notes))


def validate(table: Any, source: str) -> None:
    """Raises `SettingsError` if one source's table is bad, whatever the others say."""
    Settings.parse(_normalised(table), source)


def _workspace_tables(workspace: Path) -> Iterator[tuple[Path, Any]]:
    project, own = workspace / "pyproject.toml", workspace / "treecoder.toml"
    try:
        tools = _normalised(_read(project).get("tool", {}))
    except SettingsError:
        # The user may be in the middle of editing it, which is our business only if we are in it.
        if b"treecoder" in project.read_bytes().lower():
            raise
        tools = {}
    for file, table in (project, tools.get("treecoder", {})), (own, _normalised(_read(own))):
        if not isinstance(table, dict):
            raise SettingsError(f"{file}: tool.treecoder must be a table")
        yield file, table


def _read(file: Path) -> Table:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.is_file() else {}
    except UnicodeDecodeError:
        raise SettingsError(f"{file} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"{file} cannot be read as TOML: {error}") from None


def _normalised(value: Any) -> Any:
    """Keys in lower case with underscores, dotted keys as nested tables, and no nulls."""
    if not isinstance(value, Mapping):
        return value
    table: Table = {}
    for key, item in value.items():
        if item is not None:
            head, _, tail = str(key).lower().replace("-", "_").partition(".")
            table = _merged(table, {head: _normalised({tail: item} if tail else item)})
    return table


def _anchored(table: Table, file: Path) -> Table:
    """A model folder that a file names counts from that file, not from the working directory."""
    model = table.get("model")
    if isinstance(model, str) and model not in ("", "auto") and (file.parent / model).is_dir():
        return {**table, "model": str(file.parent / model)}
    return table


def _merged(earlier: Table, later: Table) -> Table:
    nested = {
        key: _merged(earlier[key], value)
        for key, value in later.items()
        if isinstance(value, dict) and isinstance(earlier.get(key), dict)
    }
    return earlier | later | nested
