"""Keeps the model that the settings ask for loaded, without ever holding up the LSP loop."""

import asyncio
import gc
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from ..completion import Configuration, Cursor, Settings, complete
from ..completion.loading import ModelRecipe
from ..engine import Model, ModelError
from .status import State, Status

log = logging.getLogger(__name__)


class Loader:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self.model: Model | None = None
        self.status = Status("loading", "Starting")
        self._on_change = on_change
        self._wanted: ModelRecipe | None = None
        self._task: asyncio.Task[None] | None = None
        # The loop waits for its default executor when it ends, and a download may take an hour.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="loader")

    def want(self, recipe: ModelRecipe, *, retry: bool = False) -> None:
        if recipe == self._wanted and not (retry and self.status.state == "error"):
            return
        self._wanted, self.model = recipe, None
        self._set("loading", f"Loading {recipe.model}")
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._load_until_current())

    async def _load_until_current(self) -> None:
        """One load at a time. If the settings change meanwhile, its result is dropped."""
        loop = asyncio.get_running_loop()

        def report(message: str) -> None:
            loop.call_soon_threadsafe(self._set, "loading", message)

        while recipe := self._wanted:
            model, status = await loop.run_in_executor(self._thread, _load, recipe, report)
            if recipe == self._wanted:
                self.model = model
                return self._set(status.state, status.message)
            del model
        return None

    def _set(self, state: State, message: str) -> None:
        self.status = Status(state, message)
        self._on_change()


def _load(recipe: ModelRecipe, report: Callable[[str], None]) -> tuple[Model | None, Status]:
    gc.unfreeze()
    gc.collect()  # Frees the model that this one replaces.
    try:
        model = recipe.load(report)
        warm_up = Cursor("def double(x):\n    return x * ", "\n", language_id="python")
        no_checker = Settings.parse({"inline": {"constraints": ["syntax"]}})
        complete(model, warm_up, Configuration(no_checker), budget_ms=5000)
    except ModelError as error:
        return None, Status("error", str(error))
    except Exception as error:
        log.exception("Loading %s failed", recipe.model)
        return None, Status("error", f"Model {recipe.model} failed to start: {error!r}")
    # A full collection over torch's and transformers' objects would stall the LSP loop.
    gc.collect()
    gc.freeze()
    return model, Status("ready", " ".join([f"Using {model.description}.", *model.notes]))
