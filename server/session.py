"""One editor's session: its documents, its settings, and the model that they ask for."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ..completion import Configuration, NothingToComplete, SettingsError
from ..completion.config.loading import model_options
from ..completion.config.workspace import log_file
from ..engine import Model, ModelError
from .documents import Documents
from .loader import ModelLoader, ServerStatus
from .log import source_log
from .options import EditorOptions


class Session:
    def __init__(self, ls: LanguageServer, options: EditorOptions) -> None:
        self.ls, self.options = ls, options
        self.buffers = Documents()
        self._stage: tuple[str, bool] | None = None
        """The last state that was reported, and whether it was a download."""
        self._loader = ModelLoader(self.report)
        self._settings_error = self._model_name = ""
        self.model_error = ""
        """Why the loaded model failed its last search. The next search tries it again."""
        self._notes: tuple[str, ...] = ()

    def set_options(self, options: EditorOptions) -> None:
        self.options, self.model_error = options, ""
        self._refresh(retry=True)
        if self._settings_error:
            self.show(types.MessageType.Error, self._settings_error)
        self.report()

    def change_settings(self, changed: Any) -> None:
        self.set_options(self.options.with_settings(changed))
        if self._bad_setting and not self._settings_error:
            self.show(types.MessageType.Error, self._bad_setting)

    def configuration_for(self, file: Path | None) -> Configuration:
        """The file's settings. Raises `NothingToComplete` if it must not go to the model."""
        configuration, model = self.options.configuration(file), self._model_name
        if (
            self._loader.model
            and self._loader.model.is_remote
            and model != configuration.settings.model
        ):
            raise NothingToComplete(
                f"{file.name if file else 'This buffer'} is not sent to {model}, since its own "
                "project does not use that model. Open that project in an editor of its own."
            )
        return configuration

    @property
    def _bad_setting(self) -> str:
        error = self.options.error
        return error and f"{error} For now, the earlier value stays."

    @property
    def is_loading(self) -> bool:
        return self._loader.status.state == "loading"

    def usable_model(self) -> Model | None:
        """The model. None while it loads, and if it or the settings could not be loaded."""
        self._refresh()
        return None if self._settings_error else self._loader.model

    async def loaded_model(self, cancel: Event) -> Model | None:
        """Wait for the model. None if cancelled. Raises `ModelError` or `SettingsError`."""
        self._refresh()
        if self._settings_error:  # Then no load may ever have begun.
            raise SettingsError(self._settings_error)
        while self.is_loading and not cancel.is_set():
            await asyncio.sleep(0.05)
        if self._loader.status.state == "error":
            raise ModelError(self._loader.status.message)
        return None if cancel.is_set() else self._loader.model

    def _refresh(self, *, retry: bool = False) -> None:
        """Follow the settings files, which may have been edited since they were last read."""
        try:
            configuration = self.options.configuration()
        except SettingsError as error:
            self._settings_error = str(error)
        else:
            self._settings_error, self._notes = "", configuration.notes
            self._model_name = configuration.settings.model
            source_log.disabled = not configuration.settings.log.source_text
            self._loader.want(model_options(configuration.settings), retry=retry)

    def report(
        self, message: str = "", *, label: str = "", notes: Sequence[str] = (), **details: Any
    ) -> None:
        """Send the status. Whatever keeps the server from being ready is always part of it."""
        status, model = self._loader.status, self._loader.model
        if model and self.model_error:
            status = ServerStatus("error", self.model_error)
        if self._settings_error:
            status = ServerStatus("error", self._settings_error)
        bad = [self._bad_setting] if self._bad_setting and not self._settings_error else []
        notes = [*dict.fromkeys([*bad, *(model.notes if model else ()), *self._notes, *notes])]
        is_ready = status.state == "ready"
        rest = bad if message and is_ready else [status.message, *notes]
        message = " ".join([message, *rest]).strip()
        if not (label and is_ready):
            label = status.state if status.percent is None else f"downloading {status.percent}%"
        fields = {
            "state": status.state,
            "message": message,
            "label": f"{label}, bad settings" if bad else label,
            "model": model.description if model else "",
            "notes": notes,
            "log": str(log_file()),
        }
        download = {} if status.percent is None else {"percent": status.percent}
        stage, is_error = (status.state, bool(download)), status.state == "error"
        # An editor that needs the menu has no plug-in to show the status.
        if stage != self._stage and self.ls.protocol.server_capabilities.completion_provider:
            self.show(types.MessageType.Error if is_error else types.MessageType.Info, message)
        self._stage = stage
        # Last, so that a client which has the status has its messages too.
        self.ls.protocol.notify("treecoder/status", fields | download | details)

    def show(self, kind: types.MessageType, message: str) -> None:
        self.ls.window_show_message(types.ShowMessageParams(kind, message))
