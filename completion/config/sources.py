"""Where settings come from, and how later sources override earlier ones."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...constraints.settings import SettingsError
from ...constraints.sql import as_path
from ...engine.errors import UserError
from .exclusion import Exclusion, lies_in
from .ignored import Ignored
from .keys import dotted, merged, nested
from .settings import SECRETS, Settings
from .trust import is_trusted, permitted_part
from .workspace import Table, find_workspace, read_table, user_config_file, workspace_tables


@dataclass(frozen=True)
class Configuration:
    """The settings in force, with the workspaces and sources that they came from."""

    settings: Settings
    workspaces: tuple[Path, ...] = ()
    ignored: tuple[UserError, ...] = ()
    """For the user: which settings were ignored, and why."""
    trusted: bool = False
    """The user has granted trust for this run."""
    sources: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Where each setting that is not at its default was last set, by dotted key."""
    personal_exclude: tuple[str, ...] | None = None
    """The `exclude` patterns that come from no workspace's file, and so hold in every project."""
    model_workspaces: tuple[Path, ...] = ()
    """The folders for which `model` was chosen. Empty if it is the user's own choice."""

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(map(str, self.ignored))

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
        """Whether `exclude`, from any source, matches the file. Raises `SettingsError`."""
        return file in Exclusion(self.settings.exclude, self.personal_exclude, self.workspaces)

    def off_limits_for(self, file: Path | None) -> Callable[[Path], bool]:
        """A test for files that must not be context for `file`: excluded or git-ignored ones."""
        exclusion = Exclusion(self.settings.exclude, self.personal_exclude, self.workspaces)
        ignored, named = Ignored(self.root_of(file)), self.settings.sql.schema_paths

        def is_off_limits(other: Path) -> bool:
            # To name an ignored database in the settings is to ask for it.
            is_wanted = any(other.is_relative_to(it) and it in ignored for it in named)
            is_ignored = not is_wanted and any(it in ignored for it in exclusion.names_of(other))
            try:
                return is_ignored or other in exclusion
            except SettingsError:  # The file that cannot be read may exclude it.
                return True

        return is_off_limits

    def only_ignored_for(self, file: Path | None) -> Callable[[Path], bool]:
        """A test for files that git ignores, and that `exclude` does not match."""
        exclusion = Exclusion(self.settings.exclude, self.personal_exclude, self.workspaces)
        ignored = Ignored(self.root_of(file))

        def is_only_ignored(other: Path) -> bool:
            try:
                return other in ignored and other not in exclusion
            except SettingsError:
                return False

        return is_only_ignored

    def reason_not_to_send(self, file: Path | None) -> str:
        """Why a file must not be sent to the remote model in these settings, or "" if it may.

        A model that a workspace names serves that workspace only. No model from a settings file
        serves a project that names another.
        """
        model, name = self.settings.model, file.name if file else "This buffer"
        owners = self.model_workspaces
        if owners and not (file and lies_in(file, [*owners, *self.settings.sql.schema_paths])):
            return (
                f"{name} is not sent to {model}, which was chosen for {owners[0]} alone. "
                "Open its project in an editor of its own, or set `model` in your own settings."
            )
        is_from_a_file = self.sources.get("model", "").endswith(".toml")
        for folder in file.resolve().parents if file and is_from_a_file else ():
            named = [table["model"] for _, table in workspace_tables(folder) if "model" in table]
            if named[-1:] == [model]:
                break
            if named:
                return (
                    f"{name} is not sent to {model}, since {folder} names another model. "
                    "Open that folder in an editor of its own."
                )
        return ""


def configure(
    workspaces: Sequence[Path], overrides: Mapping[str, Any], *, trusted: bool = False
) -> Configuration:
    """Read the user's file and each workspace's, outermost first, then apply `overrides`.

    `overrides` holds tables in rising precedence, under the names that errors should give them.
    """
    user_file = user_config_file()
    tables = {str(user_file): _with_absolute_paths(read_table(user_file), user_file)}
    ignored: list[UserError] = []
    workspace_of: dict[str, Path] = {}
    for workspace in workspaces:
        for file, table in workspace_tables(workspace):
            try:
                table = _with_absolute_paths(table, file)
                table, refusals = permitted_part(
                    table, file, trusted=trusted or is_trusted(workspace)
                )
            except (OSError, ValueError, RuntimeError) as error:  # The last is for a loop of links.
                raise SettingsError(f"{file} names a path that cannot be used: {error}") from None
            tables[str(file)], workspace_of[str(file)] = table, workspace
            ignored += refusals
    tables |= {name: nested(table) for name, table in overrides.items()}

    values: Table = {}
    sources: dict[str, str] = {}
    exclude, personal = list(SECRETS), list(SECRETS)
    for source, table in tables.items():
        Settings.parse(table, source)
        exclude += table.get("exclude", [])
        personal += [] if source in workspace_of else table.get("exclude", [])
        values = merged(values, table)
        sources |= dict.fromkeys(dotted(table), source)
    # A negated pattern would let a later source take away what an earlier one excluded.
    values["exclude"] = [it for it in dict.fromkeys(exclude) if not it.startswith("!")]
    owner = workspace_of.get(sources.get("model", ""))
    return Configuration(
        Settings.parse(values),
        tuple(workspaces),
        tuple(ignored),
        trusted,
        sources,
        personal_exclude=tuple(personal),
        model_workspaces=(owner,) if owner else (),
    )


def _with_absolute_paths(table: Table, file: Path) -> Table:
    """Make the paths in a settings file count from that file, not from the working directory."""

    def absolute(path: Any) -> Any:
        is_path = isinstance(path, str) and path and "://" not in path
        return str(file.parent / os.path.expanduser(path)) if is_path else path  # noqa: PTH111

    changes: Table = {}
    for key, value in dotted(table).items():
        match key, value:
            case ("model", "auto") | (_, ""):
                pass
            case "model" | "remote.tokenizer", str() if os.access(file.parent / value, os.F_OK):
                changes[key] = absolute(value)
            case "python.interpreter", str() if Path(value).name != value:
                changes[key] = absolute(value)
            case "grammars", list():
                changes[key] = [absolute(it) for it in value]
            case "sql.schema", list():
                changes[key] = [
                    absolute(as_path(it)) if isinstance(it, str) else it for it in value
                ]
    return merged(table, nested(changes))
