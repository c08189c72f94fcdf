"""The server's idle work: what the next request is likely to need, for one place at a time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from threading import Event

from lsprotocol import types

from ..completion import Completion, Cursor, NothingToComplete, SettingsError
from ..completion.prefetch import Prefetch, likely_cursor, warm_up
from ..completion.request import NotebookCell
from ..engine import ModelError
from .session import Session

log = logging.getLogger(__name__)

READY, WITHDRAWN = "treecoder/suggestionReady", "treecoder/suggestionWithdrawn"
PAUSE_S = 0.05
"""The wait after an edit, since most are followed by a request at once."""


class Prefetcher:
    def __init__(self, session: Session, is_busy: Callable[[], bool]) -> None:
        self._session, self._is_busy = session, is_busy
        self._running: tuple[str, asyncio.Task[None]] | None = None
        self._asked_at: tuple[str, types.Position] | None = None
        self._announced: object = None

    def after_opening(self, uri: str) -> None:
        async def place() -> Cursor:
            await asyncio.sleep(PAUSE_S)
            return await asyncio.to_thread(likely_cursor, self._cursor(uri, types.Position(0, 0)))

        self._begin(uri, place, _search)

    def after_jump(self, uri: str, position: types.Position) -> None:
        is_running = self._running and not self._running[1].done()
        if not (is_running and self._asked_at == (uri, position)):  # That search may yet answer.
            self._begin(uri, partial(self._place, PAUSE_S, uri, position), Prefetch.read)

    def after_edit(self, uri: str, start: types.Position, inserted: str) -> None:
        self._begin(uri, partial(self._place, PAUSE_S, uri, start, len(inserted)), _search)

    def after_request(self, uri: str, position: types.Position, answered: Completion) -> None:
        """Go on from an answer. Tell the client if that finds a better one, or a fault."""
        if buffer := self._session.buffers.get(uri):
            loop, place = asyncio.get_running_loop(), partial(self._place, 0, uri, position)
            here = {"uri": uri, "version": buffer.version, "position": position}
            found, refuted = (
                partial(loop.call_soon_threadsafe, partial(self._announce, method, here))
                for method in (READY, WITHDRAWN)
            )

            def work(prefetch: Prefetch, cursor: Cursor) -> None:
                prefetch.search(cursor, answered, found, refuted)

            self._begin(uri, place, work)
            self._asked_at = uri, position

    def stop(self, uri: str | None = None) -> None:
        """Stop the prefetch. Given `uri`, only if it is for that document."""
        if self._running and uri in (None, self._running[0]):
            (_, task), self._running = self._running, None
            task.cancel()

    def _announce(self, method: str, place: object) -> None:
        """A place is ready only once, or a request that is always late would go round for ever."""
        if method == WITHDRAWN or place != self._announced:
            self._announced = place
            self._session.ls.protocol.notify(method, place)

    def _begin(
        self,
        uri: str,
        place: Callable[[], Awaitable[Cursor]],
        work: Callable[[Prefetch, Cursor], object],
    ) -> None:
        async def run() -> None:
            stop = Event()
            try:
                await self._prefetch(uri, await place(), work, stop)
            except (NothingToComplete, SettingsError, ModelError):
                pass  # A request would meet the same, and tell the user.
            except Exception:
                log.exception("A prefetch failed")
            finally:
                stop.set()

        self.stop()
        self._asked_at = None
        self._running = uri, asyncio.create_task(run())

    async def _place(
        self, pause_s: float, uri: str, start: types.Position, chars: int = 0
    ) -> Cursor:
        await asyncio.sleep(pause_s)
        return self._cursor(uri, start, chars)

    def _cursor(self, uri: str, start: types.Position, chars: int = 0) -> Cursor:
        at = self._session.buffers.cursor(uri, start)
        cursor = replace(at, before=at.before + at.after[:chars], after=at.after[chars:])
        above = self._session.buffers.cells_above(uri)
        return cursor if above is None else NotebookCell.below(above, cursor).cursor

    async def _prefetch(
        self, uri: str, cursor: Cursor, work: Callable[[Prefetch, Cursor], object], stop: Event
    ) -> None:
        session = self._session
        configuration = session.options.configuration(cursor.path)
        if not (configuration.settings.suggest.automatic and configuration.settings.suggest.ahead):
            return
        if session.is_loading:
            await asyncio.to_thread(warm_up, cursor, configuration)
        model = await session.loaded_model(stop)
        # A remote model has no cache here, so it is sent nothing unasked.
        if model and model.has_cache and not self._is_busy():
            prefetch = Prefetch(model.when_idle(), configuration, session.buffers[uri].prompt, stop)
            await asyncio.to_thread(work, prefetch, cursor)


def _search(prefetch: Prefetch, cursor: Cursor) -> None:
    prefetch.search(cursor, None)
