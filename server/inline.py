"""Inline mode in an editor: one request in flight, and what became of the last."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace
from threading import Event
from typing import Any

from lsprotocol import types

from ..completion import (
    Completion,
    Configuration,
    Cursor,
    NothingToComplete,
    SettingsError,
    Suggestion,
    complete,
)
from ..completion.document import is_in_comment, locate
from ..completion.notebook import Cell
from ..engine import Model, Tree
from .log import with_source
from .session import Session
from .status import Outcome

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    uri: str
    span: types.Range
    """Empty, at the cursor, unless the editor is about to put `chosen` in its place."""
    chosen: str = ""
    by_hand: bool = False


class InlineMode:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._in_flight: tuple[str, asyncio.Task[Any]] | None = None
        self.last_search: tuple[str, Tree] | None = None
        """With its document's URI."""

    def supersede(self, uri: str | None = None) -> asyncio.Task[Any] | None:
        """Have the request in flight answered now, empty. Given `uri`, only if it is for that."""
        if self._in_flight is None or uri not in (None, self._in_flight[0]):
            return None
        (_, task), self._in_flight = self._in_flight, None
        task.cancel()
        return task

    async def suggest(self, request: Request) -> tuple[Suggestion, ...]:
        """Never raises: on a null or an error, editors leave the old ghost text up."""
        started = time.monotonic()
        earlier, task, stop = self.supersede(), asyncio.current_task(), Event()
        self._in_flight = (request.uri, task) if task else None
        try:
            if earlier and not earlier.done():
                await asyncio.wait([earlier])  # Neovim shows whichever answer comes last.
            outcome = await self._answer(request, stop)
        except asyncio.CancelledError:
            return ()
        except NothingToComplete as error:
            outcome = _silent("off here", str(error))
        except SettingsError as error:
            outcome = _silent("bad settings", str(error))
        except Exception as error:
            log.exception("A completion failed")
            outcome = _silent("failed", f"The search failed: {error!r}. The log has more.")
        finally:
            stop.set()
        self._tell(request.uri, outcome, round(1000 * (time.monotonic() - started)))
        return outcome.completion.suggestions

    async def _answer(self, request: Request, stop: Event) -> Outcome:
        session, uri = self._session, request.uri
        if (model := session.usable_model()) is None:
            return _silent("no model", "")
        cursor = session.cursor(uri, request.span.start)
        after = session.buffers[uri].cursor(request.span.end).after
        cursor = replace(cursor, before=cursor.before + request.chosen, after=after)
        configuration = session.options.configuration(cursor.path)
        if (above := session.buffers.cells_above(uri)) is None:
            return await asyncio.to_thread(_search, model, cursor, configuration, request, stop)
        cell = Cell.below(above, cursor)
        outcome = await asyncio.to_thread(_search, model, cell.cursor, configuration, request, stop)
        suggestions = tuple(map(cell.localised, outcome.completion.suggestions))
        return replace(outcome, completion=replace(outcome.completion, suggestions=suggestions))

    def _tell(self, uri: str, outcome: Outcome, latency_ms: int) -> None:
        completion, fields = outcome.completion, outcome.fields(latency_ms)
        if completion.tree:
            self.last_search = uri, completion.tree
        self._session.report(completion.message, notes=outcome.notes, uri=uri, **fields)
        log.info(
            "inline %d ms: %d shown, %d rejected, %d expansions, passed [%s] (%s)",
            *(latency_ms, len(completion.suggestions), len(completion.rejected)),
            *(completion.expansions, ", ".join(fields["checks"]), fields["label"]),
        )
        texts = [it.text for it in completion.suggestions]
        with_source.info("%s %r %r %r", uri, texts, completion.message, fields["rejected"])


def _search(
    model: Model, cursor: Cursor, configuration: Configuration, request: Request, stop: Event
) -> Outcome:
    started = time.monotonic()
    suggest, inline = configuration.settings.suggest, configuration.settings.inline
    language, site = locate(cursor, configuration)
    if not (request.by_hand or suggest.automatic):
        outcome = _silent("manual", "`suggest.automatic` is false, so ask for a suggestion.")
    elif not (request.by_hand or suggest.in_comments) and is_in_comment(language, site):
        outcome = _silent("off here", "The cursor is in a comment: see `suggest.in_comments`.")
    else:
        completion = complete(model, cursor, configuration, budget_ms=inline.budget_ms, cancel=stop)
        is_late = 1000 * (time.monotonic() - started) >= inline.budget_ms
        outcome = Outcome(completion, "out of time" if is_late else "")
    enabled = [name for name in dict.fromkeys(inline.constraints) if name in language.constraints]
    return replace(outcome, enabled=enabled, notes=configuration.notes)


def _silent(label: str, message: str) -> Outcome:
    return Outcome(Completion(message=message), label)
