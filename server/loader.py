"""Loads the model that the settings ask for, and tries again if that fails."""

import asyncio
import gc
import logging
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from ..completion import Configuration, Cursor, Settings, complete
from ..completion.config.loading import load
from ..completion.prompt.budget import time_reading
from ..engine import Model, ModelError
from ..engine.models import LEAVE_A_CORE, ModelOptions
from ..engine.models.base import ModelUnreachable

log = logging.getLogger(__name__)

FIRST_RETRY_S, MAX_RETRY_S = 1, 15
RETRY_SHARE = 0.1
"""The share of the time that loads may take while they keep failing."""


@dataclass(frozen=True)
class ServerStatus:
    """Whether the server can complete, as the `treecoder/status` notification tells."""

    state: Literal["loading", "ready", "error"]
    message: str
    percent: int | None = None
    """How far a download has come."""
    is_transient: bool = False
    """The error is that a server, or the network, is away. It may come back."""


class ModelLoader:
    """Keeps the wanted model loaded, without ever holding up the LSP loop."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.model: Model | None = None
        self.status = ServerStatus("loading", "Starting")
        self._on_change = on_change
        self._wanted: ModelOptions | None = None
        self._task: asyncio.Task[None] | None = None
        self._retry: asyncio.TimerHandle | None = None
        self._retry_s, self._retry_at = FIRST_RETRY_S, 0.0
        # The loop waits for its default executor when it ends, and a download may take an hour.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="loader")

    def want(self, options: ModelOptions, *, retry: bool = False) -> None:
        """Load a model unless it is loaded. A load that failed is tried again: now, or soon."""
        has_failed = self.status.state == "error"
        if options != self._wanted or (retry and has_failed):
            self._wanted, self.model, self._retry_s = options, None, FIRST_RETRY_S
            self._set(_loading(f"Loading {options.model}"))
            self._start()
        elif has_failed:  # The user may have supplied what was missing.
            self._retry_when_due()

    def _retry_when_due(self) -> None:
        if not self._retry:
            pause_s = self._retry_at - time.monotonic()
            self._retry = asyncio.get_running_loop().call_later(pause_s, self._start)

    def _start(self) -> None:
        if self._retry:
            self._retry.cancel()
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._load_until_current())

    async def _load_until_current(self) -> None:
        """One load at a time. If the settings change meanwhile, its result is dropped."""
        loop = asyncio.get_running_loop()
        while options := self._wanted:
            report = partial(loop.call_soon_threadsafe, partial(self._note_step, options))
            began = time.monotonic()
            model, status = await loop.run_in_executor(self._thread, _load, options, report)
            if options == self._wanted:
                took_s = 0 if status.is_transient else time.monotonic() - began
                self._retry_at = time.monotonic() + max(self._retry_s, took_s / RETRY_SHARE)
                self._retry, self._retry_s = None, min(2 * self._retry_s, MAX_RETRY_S)
                if status.is_transient:
                    self._retry_when_due()
                self.model = model
                return self._set(status)
            del model
        return None

    def _note_step(self, options: ModelOptions, message: str) -> None:
        """Show a step of a load, or of a restart of the model's process, which ends with ""."""
        step = _loading(message)
        if options != self._wanted:
            return
        if self.model:
            self._set(step if message else _ready(self.model))
        # A retry leaves the error standing, until it gets as far as a download.
        elif message and (self.status.state == "loading" or step.percent is not None):
            self._set(step)

    def _set(self, status: ServerStatus) -> None:
        if status != self.status:
            self.status = status
            self._on_change()


def _ready(model: Model) -> ServerStatus:
    return ServerStatus("ready", f"Using {model.description}.")


def _loading(step: str) -> ServerStatus:
    sizes = re.search(r"(\d+) of ([1-9]\d*) MB$", step)
    percent = min(100, 100 * int(sizes[1]) // int(sizes[2])) if sizes else None
    return ServerStatus("loading", step, percent)


def _load(options: ModelOptions, report: Callable[[str], Any]) -> tuple[Model | None, ServerStatus]:
    started = time.monotonic()
    gc.unfreeze()
    gc.collect()  # Frees the model that this one replaces.
    try:
        model = load(replace(options, threads=options.threads or LEAVE_A_CORE), report, "start")
        warm_up = Cursor("def double(x):\n    return x * ", "\n", language_id="python")
        no_checker = Settings.parse({"inline": {"constraints": ["syntax"]}})
        complete(model, warm_up, Configuration(no_checker), budget_ms=5000)
        # Its speed decides how much it is given to read. Another editor may have timed it.
        if model.shares_passes and not model.tokens_per_second:
            time_reading(model)
    except ModelError as error:
        log.info("Loading failed: %s", error)
        is_transient = isinstance(error, ModelUnreachable)
        return None, ServerStatus("error", str(error), is_transient=is_transient)
    except Exception as error:
        log.exception("Loading %s failed", options.model)
        return None, ServerStatus("error", f"Model {options.model} failed to start: {error!r}")
    # A full collection over the objects of a model in this process would stall the LSP loop.
    gc.collect()
    gc.freeze()
    log.info("Loaded %s in %.1f s", model.description, time.monotonic() - started)
    return model, _ready(model)
