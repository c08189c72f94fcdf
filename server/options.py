"""The settings that an editor sends, laid over those in the files."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import psutil
from lsprotocol import types

from ..completion import Configuration, Settings, SettingsError, configure
from ..completion.config.exclusion import exclude_keys
from ..completion.config.keys import dotted, merged, nested
from ..completion.config.workspace import find_workspace
from ..constraints.tools.uris import path_of_uri

SECTION = "treecoder"

_INITIAL, _CHANGED = "the editor's start-up settings", "the editor's settings"
_MODEL_FROM_WORKSPACE = "modelFromWorkspace"
_PROTOCOL_KEYS = ("trusted", "provisional", _MODEL_FROM_WORKSPACE)
"""The keys that an editor may send beside its settings."""


@dataclass(frozen=True)
class EditorOptions:
    folders: tuple[Path, ...] = ()
    trusted: bool = False
    flags: dict[str, Any] = field(default_factory=dict)
    """The settings from the command line, which override the editor's."""
    initial: Any = None
    changed: Any = None
    error: str = ""
    """What is wrong with the editor's latest settings."""
    has_bad_exclude: bool = False
    process: psutil.Process | None = None
    """The editor's process, if it names one that can be seen from here."""

    def initialized_with(self, params: types.InitializeParams) -> Self:
        options = params.initialization_options
        granted = isinstance(options, dict) and options.get("trusted") is True
        uris = [folder.uri for folder in params.workspace_folders or ()] or [params.root_uri]
        process, trusted = None, self.trusted or granted
        with suppress(psutil.Error, ValueError):  # The server may be in a container of its own.
            process = psutil.Process(params.process_id) if params.process_id else None
        return replace(self, trusted=trusted, initial=options, process=process).with_folders(uris)

    def with_folders(self, uris: list[Any]) -> Self:
        paths = (path_of_uri(uri) for uri in uris if uri)
        return replace(self, folders=tuple(filter(None, paths)))

    def with_settings(self, changed: Any) -> Self:
        """Take a change of settings. If a key is bad, the others are laid over the earlier ones."""
        if error := _error_in(_table(changed)):
            earlier, valid = nested(_table(self.changed)), _valid_part(changed)
            exclude = [*earlier.get("exclude", []), *valid.get("exclude", [])]
            flag = {_MODEL_FROM_WORKSPACE: _has_workspace_model(changed, self.changed)}
            kept = merged(earlier, valid) | {"exclude": [*dict.fromkeys(exclude)]} | flag
            return replace(
                self, changed=kept, error=error, has_bad_exclude=_has_bad_exclude(changed)
            )
        # initializationOptions are never sent again, so this is the user's way to mend them.
        is_replaced = isinstance(self.initial, dict) and self.initial.get("provisional") is True
        flag = {_MODEL_FROM_WORKSPACE: _has_workspace_model(self.initial)}
        initial = {} if is_replaced else _valid_part(self.initial) | flag
        if not is_replaced and _has_bad_exclude(self.initial) and "exclude" not in _flat(changed):
            initial = self.initial  # Only another `exclude` mends it.
        return replace(self, initial=initial, changed=changed, error="", has_bad_exclude=False)

    def configuration(self, file: Path | None = None) -> Configuration:
        """The settings for a file or, without one, the server. Files are read anew each time."""
        if self.has_bad_exclude:  # To go on could mean to read what the user has tried to exclude.
            raise SettingsError(self.error)
        sent = {_INITIAL: self.initial, _CHANGED: self.changed}
        tables = {source: _table(it) for source, it in sent.items()}
        configuration = configure(self._workspaces(file), tables | self.flags, trusted=self.trusted)
        if _has_workspace_model(sent.get(configuration.sources.get("model", ""))):
            return replace(configuration, model_workspaces=self.folders)
        return configuration

    def _workspaces(self, file: Path | None) -> list[Path]:
        """The editor's folders around the file, then the file's own project."""
        if file is None:
            return list(self.folders[:1])
        around = (folder for folder in self.folders if file.is_relative_to(folder))
        return sorted({*around, find_workspace(file)})


def _error_in(table: Any) -> str:
    try:
        Settings.parse(nested(table), _CHANGED)
    except SettingsError as error:
        return str(error)
    return ""


def _flat(sent: Any) -> dict[str, Any]:
    return dotted(_table(sent)) if isinstance(sent, dict) else {}


def _has_bad_exclude(sent: Any) -> bool:
    return bool(_error_in(exclude_keys(_flat(sent))))


def _valid_part(sent: Any) -> dict[str, Any]:
    return nested({key: value for key, value in _flat(sent).items() if not _error_in({key: value})})


def _has_workspace_model(*tables: Any) -> bool:
    return any(isinstance(it, dict) and it.get(_MODEL_FROM_WORKSPACE) is True for it in tables)


def _table(sent: Any) -> Any:
    """The settings in what the editor sent, less empty tables, which Lua sends as lists."""
    if not isinstance(sent, dict):
        return sent or {}
    empty_tables = {key for key, value in sent.items() if value == [] and "." not in key}
    return {
        key: value for key, value in sent.items() if key not in {*_PROTOCOL_KEYS, *empty_tables}
    }
