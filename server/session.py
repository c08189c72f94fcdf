"""One editor's session: its buffers, its settings, and the request in flight."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from threading import Event
from typing import Any

from lsprotocol import types

from ..completion import Completion, Cursor, NothingToComplete, SettingsError, complete
from ..completion.loading import ModelRecipe
from ..engine import Model, ModelError
from .buffer import Buffer
from .loader import Loader
from .options import EditorOptions
from .status import Status

log = logging.getLogger(__name__)


class Session:
    def __init__(
        self,
        options: EditorOptions,
        send_status: Callable[[dict[str, Any]], None],
        show_error: Callable[[str], None],
    ) -> None:
        self.options = options
        self.buffers: dict[str, Buffer] = {}
        self._send_status = send_status
        self._show_error = show_error
        self._loader = Loader(self.report)
        self._settings_error = ""
        self._notes: tuple[str, ...] = ()
        self._request: tuple[str, asyncio.Task[Any]] | None = None

    def adopt(self, options: EditorOptions) -> None:
        self.options = options
        self._refresh(retry=True)
        if self._settings_error:
            self._show_error(self._settings_error)
        self.report()

    def change_settings(self, changed: Any) -> None:
        try:
            self.adopt(self.options.with_settings(changed))
        except SettingsError as error:
            self._show_error(message := f"{error}. The earlier settings stay in force.")
            self.report(message)

    def supersede(self, uri: str | None = None) -> asyncio.Task[Any] | None:
        """Have the request in flight answered now, empty. Given `uri`, only if it is for that."""
        if self._request is None or uri not in (None, self._request[0]):
            return None
        (_, task), self._request = self._request, None
        task.cancel()
        return task

    async def suggest(self, uri: str, position: types.Position) -> Completion:
        """Never raises: on a null or an error, editors leave the old ghost text up."""
        started = time.monotonic()
        earlier, task, stop = self.supersede(), asyncio.current_task(), Event()
        self._request = (uri, task) if task else None
        try:
            if earlier and not earlier.done():
                await asyncio.wait([earlier])  # Neovim shows whichever answer comes last.
            completion = await self._search(uri, position, stop)
        except asyncio.CancelledError:
            return Completion()
        except (NothingToComplete, SettingsError) as error:
            completion = Completion(message=str(error))
        except Exception as error:
            log.exception("A completion failed")
            completion = Completion(message=f"The search failed: {error!r}. The log has more.")
        finally:
            stop.set()
        self.report(
            completion.message,
            latencyMs=round(1000 * (time.monotonic() - started)),
            checks=completion.suggestions[0].checks if completion.suggestions else [],
            rejected=[asdict(it) for it in completion.rejected[:5]],
        )
        return completion

    def cursor(self, uri: str, position: types.Position) -> Cursor:
        """Raises `NothingToComplete`."""
        if (own := self.buffers.get(uri)) is None:
            raise NothingToComplete(f"{uri} is not open. The editor must send didOpen first.")
        others = {it.path: it.text for it in self.buffers.values() if it.path and it is not own}
        return replace(own.cursor(position), buffers=others)

    async def loaded_model(self, cancel: Event) -> Model | None:
        """Waits while it loads. None if cancelled meanwhile. Raises `ModelError`."""
        self._refresh()
        while self._loader.status.state == "loading" and not cancel.is_set():
            await asyncio.sleep(0.05)
        if self._loader.status.state == "error":
            raise ModelError(self._loader.status.message)
        return None if cancel.is_set() else self._loader.model

    async def _search(self, uri: str, position: types.Position, stop: Event) -> Completion:
        self._refresh()
        if (model := self._loader.model) is None or self._settings_error:
            return Completion()
        cursor = self.cursor(uri, position)
        configuration = self.options.configuration(cursor.path)
        budget_ms = configuration.settings.inline.budget_ms
        return await asyncio.to_thread(
            complete, model, cursor, configuration, budget_ms=budget_ms, cancel=stop
        )

    def _refresh(self, *, retry: bool = False) -> None:
        """Follow the settings files, which may have been edited since they were last read."""
        try:
            configuration = self.options.configuration()
        except SettingsError as error:
            self._settings_error = str(error)
        else:
            self._settings_error, self._notes = "", configuration.notes
            self._loader.want(ModelRecipe.of(configuration.settings), retry=retry)

    def report(self, message: str = "", **details: Any) -> None:
        status = self._loader.status
        if self._settings_error:
            status = Status("error", self._settings_error)
        elif message and status.state == "ready":
            status = Status("ready", message)
        else:
            status = Status(status.state, " ".join([message, status.message, *self._notes]).strip())
        self._send_status(asdict(status) | details)
