"""The settings that an editor sends, laid over those in the files."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import psutil
from lsprotocol import types
from pygls.uris import to_fs_path

from ..completion import Configuration, SettingsError, configure
from ..completion.sources import validate
from ..completion.workspace import find_workspace

SECTION = "treecoder"

_NO_SETTINGS = ("trusted", "provisional")
"""These count only in `initializationOptions`."""


@dataclass(frozen=True)
class EditorOptions:
    folders: tuple[Path, ...] = ()
    trusted: bool = False
    flags: dict[str, Any] = field(default_factory=dict)
    """From the command line, which overrides the editor."""
    initial: Any = None
    changed: Any = None
    process: psutil.Process | None = None
    """The editor's own, if it names one that can be seen from here."""

    def initialized_with(self, params: types.InitializeParams) -> Self:
        options = params.initialization_options
        granted = isinstance(options, dict) and options.get("trusted") is True
        uris = [folder.uri for folder in params.workspace_folders or ()] or [params.root_uri]
        process, trusted = _process(params.process_id), self.trusted or granted
        return replace(self, trusted=trusted, initial=options, process=process).with_folders(uris)

    def has_editor_ended(self) -> bool:
        return self.process is not None and not self.process.is_running()

    def with_folders(self, uris: list[Any]) -> Self:
        paths = (to_fs_path(uri) for uri in uris if uri)
        return replace(self, folders=tuple(Path(path) for path in paths if path))

    def with_settings(self, changed: Any) -> Self:
        """Raises `SettingsError` if they are bad."""
        validate(_table(changed), "editor settings")
        # initializationOptions are never sent again, so this is the user's way to mend them.
        initial = _table(self.initial) if isinstance(self.initial, dict) else {}
        sound = {key: value for key, value in initial.items() if _is_valid({key: value})}
        is_replaced = isinstance(self.initial, dict) and self.initial.get("provisional") is True
        return replace(self, initial={} if is_replaced else sound, changed=changed)

    def configuration(self, file: Path | None = None) -> Configuration:
        """For a file or, without one, for the server. Files are read anew each time."""
        tables = {
            "initializationOptions": _table(self.initial),
            "editor settings": _table(self.changed),
        }
        return configure(self._workspaces(file), tables | self.flags, trusted=self.trusted)

    def _workspaces(self, file: Path | None) -> list[Path]:
        """The editor's folders around the file, then the file's own project."""
        if file is None:
            return list(self.folders[:1])
        around = (folder for folder in self.folders if file.is_relative_to(folder))
        return sorted({*around, find_workspace(file)})


def _process(pid: int | None) -> psutil.Process | None:
    with suppress(psutil.Error, ValueError):  # The server may be in a container of its own.
        return psutil.Process(pid) if pid else None
    return None


def _is_valid(table: Any) -> bool:
    try:
        validate(table, "")
    except SettingsError:
        return False
    return True


def _table(sent: Any) -> Any:
    """Lua sends an empty table as a list."""
    if not isinstance(sent, dict):
        return sent or {}
    empty_tables = {key for key, value in sent.items() if value == [] and "." not in key}
    return {key: value for key, value in sent.items() if key not in {*_NO_SETTINGS, *empty_tables}}
