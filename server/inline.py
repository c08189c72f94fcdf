"""Inline mode in an editor: one request at a time, and a prefetch between requests."""

import asyncio
import logging
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from threading import Event
from typing import Any

from lsprotocol import types

from ..completion import Completion, Configuration, Cursor, NothingToComplete, SettingsError
from ..completion.explain.explanation import Explanation
from ..completion.inline import suggest
from ..completion.prompt.stable import StablePrompt
from ..completion.request import NotebookCell, Request, Trigger, resolve
from ..completion.results import Suggestion, unavailable, with_provenance
from ..constraints.tools.checkers import watch_warnings
from ..engine import Edit, Model, ModelError
from .documents import Buffer
from .history import Offer, SuggestionHistory
from .log import source_log
from .prefetch import Prefetcher
from .session import Session

log = logging.getLogger(__name__)

MAX_REJECTED = 5
NOTHING_TO_ADD = "nothing to add"
MENU = types.CompletionOptions(trigger_characters=[".", "(", " "])


@dataclass(frozen=True)
class InlineParams:
    """What the editor asks for, whether as ghost text or for its menu."""

    uri: str
    span: types.Range
    """The text to replace with `chosen`, the editor's selected menu entry. Else it is empty."""
    trigger: Trigger
    chosen: str = ""
    outlives_edits: bool = False
    """True for a menu, which filters its entries as the user types and does not ask again."""


@dataclass(frozen=True)
class InlineResult:
    """How a request went, for the status notification that docs/protocol.md describes."""

    completion: Completion
    label: str = ""
    """In a few words, why nothing is shown, if the completion itself does not tell."""
    enabled: Sequence[str] = ()
    notes: Sequence[str] = ()
    request: Request | None = None

    def status_fields(self, latency_ms: int) -> dict[str, Any]:
        completion, suggestions = self.completion, self.completion.suggestions
        outages = unavailable(completion.shown.verdicts) if completion.shown else {}
        if suggestions:
            label = ", ".join([f"{latency_ms} ms", *(f"no {name}" for name in outages)])
        elif completion.is_unsure:
            label = "unsure"
        else:
            is_all_rejected = completion.rejected and not completion.looks_finished
            label = self.label or ("nothing passed" if is_all_rejected else NOTHING_TO_ADD)
        return {
            "label": label,
            "latencyMs": latency_ms,
            "shown": len(suggestions),
            "enabled": self.enabled,
            "checks": suggestions[0].checks if suggestions else (),
            "suggestions": [{"text": it.text, "checks": it.checks} for it in suggestions],
            "unavailable": [{"name": name, "reason": why} for name, why in outages.items()],
            "rejected": [asdict(it) for it in completion.rejected[:MAX_REJECTED]],
        }


class InlineMode:
    def __init__(self, session: Session, is_deep_busy: Callable[[], bool]) -> None:
        self._session = session
        self.prefetcher = Prefetcher(session, lambda: self.is_busy or is_deep_busy())
        self._in_flight: tuple[InlineParams, asyncio.Task[Any]] | None = None
        self.history = SuggestionHistory()

    @property
    def is_busy(self) -> bool:
        return self._in_flight is not None and not self._in_flight[1].done()

    def supersede(self, uri: str | None = None) -> asyncio.Task[Any] | None:
        """Have the request in flight answered now, empty. Given `uri`, only if it is for that."""
        if self._in_flight is None or uri not in (None, self._in_flight[0].uri):
            return None
        (_, task), self._in_flight = self._in_flight, None
        task.cancel()
        return task

    def note_edit(self, uri: str) -> None:
        if self._in_flight and not self._in_flight[0].outlives_edits:
            self.supersede(uri)

    async def suggest(self, request: InlineParams) -> tuple[Suggestion, ...]:
        """Answer a request. Never raises, as on an error editors leave the old ghost text up."""
        started = time.monotonic()
        self.prefetcher.stop()
        earlier, task, stop = self.supersede(), asyncio.current_task(), Event()
        self._in_flight = (request, task) if task else None
        try:
            result = await self._answer_or_error(request, stop)
            if earlier and not earlier.done():
                await asyncio.wait([earlier])  # Neovim shows whichever answer comes last.
        except asyncio.CancelledError:
            if self._in_flight and self._in_flight[1] is task:  # The client gave up on it.
                self._in_flight = None
                self.prefetcher.after_jump(request.uri, request.span.start)
            return ()
        finally:
            stop.set()
        self._report(request, result, round(1000 * (time.monotonic() - started)))
        if not request.chosen:
            self.prefetcher.after_request(request.uri, request.span.start, result.completion)
        return result.completion.suggestions

    async def _answer_or_error(self, request: InlineParams, stop: Event) -> InlineResult:
        try:
            return await self._answer(request, stop)
        except NothingToComplete as error:
            return _no_suggestion("off here", str(error))
        except SettingsError as error:
            return _no_suggestion("bad settings", str(error))
        except ModelError as error:
            self._session.model_error = str(error)
            return _no_suggestion("model failed", "")
        except Exception as error:
            log.exception("A completion failed")
            return _no_suggestion("failed", f"The search failed: {error!r}. The log has more.")

    async def _answer(self, request: InlineParams, stop: Event) -> InlineResult:
        session, uri = self._session, request.uri
        if (model := session.usable_model()) is None:
            return InlineResult(Completion(is_late=True), "no model")
        cursor = session.buffers.cursor(uri, request.span.start)
        after = session.buffers[uri].cursor(request.span.end).after
        cursor = replace(cursor, before=cursor.before + request.chosen, after=after)
        configuration = session.configuration_for(cursor.path)
        prompt = session.buffers[uri].prompt
        search = partial(_search, model, prompt, configuration, request.trigger, stop)
        if (above := session.buffers.cells_above(uri)) is None:
            return await asyncio.to_thread(search, cursor)
        cell = NotebookCell.below(above, cursor)
        result = await asyncio.to_thread(search, cell.cursor)
        suggestions = tuple(map(cell.localised, result.completion.suggestions))
        return replace(result, completion=replace(result.completion, suggestions=suggestions))

    def _report(self, params: InlineParams, result: InlineResult, latency_ms: int) -> None:
        uri, completion, fields = params.uri, result.completion, result.status_fields(latency_ms)
        if completion.tree:
            self._session.model_error = ""
        if result.request and fields["label"] != NOTHING_TO_ADD:
            self._remember(params, result.request, completion)
        self._session.report(completion.message, notes=result.notes, uri=uri, **fields)
        log.info(
            "inline %d ms: %d shown, %d rejected, %d expansions, passed [%s] (%s)",
            *(latency_ms, len(completion.suggestions), len(completion.rejected)),
            *(completion.expansions, ", ".join(fields["checks"]), fields["label"]),
        )
        texts = [it.text for it in completion.suggestions]
        source_log.info("%s %r %r %r", uri, texts, completion.message, fields["rejected"])

    def _remember(self, params: InlineParams, request: Request, completion: Completion) -> None:
        path, root = request.site.path, request.site.workspace.root
        file = path.relative_to(root) if path and root and root in path.parents else path
        name = str(file or params.uri)
        if self._session.buffers.cells_above(params.uri) is not None:
            name = f"A cell of {name}"
        line = params.span.start.line + 1
        if explanation := Explanation.of(completion, name, line, request.typed_line):
            offer = Offer(params.uri, explanation, completion.suggestions)
            self.history.add(offer, request.site.before, by_hand=params.trigger is Trigger.BY_HAND)


def _search(
    model: Model,
    prompt: StablePrompt,
    configuration: Configuration,
    trigger: Trigger,
    stop: Event,
    cursor: Cursor,
) -> InlineResult:
    settings = configuration.settings.suggest
    speed, budget_ms = model.tokens_per_second, configuration.settings.inline.budget_ms
    request = resolve(
        cursor, configuration, trigger, tokens_per_second=speed, budget_ms=budget_ms, cancel=stop
    )
    is_typing = trigger is not Trigger.BY_HAND
    if is_typing and not settings.automatic:
        result = _no_suggestion("manual", "`suggest.automatic` is false, so ask for a suggestion.")
    elif is_typing and not settings.in_comments and request.is_in_comment:
        message = "The cursor is in a comment: see `suggest.in_comments`."
        result = _no_suggestion("off here", message)
    else:
        completion = suggest(model, request, prompt)
        message = with_provenance(completion.message, request.language, request.site)
        completion = replace(completion, message=message)
        result = InlineResult(completion, "out of time" if completion.is_late else "")
    notes = (*configuration.notes, *watch_warnings(cursor.path))
    return replace(result, enabled=request.constraint_names, notes=notes, request=request)


def _no_suggestion(label: str, message: str) -> InlineResult:
    return InlineResult(Completion(message=message), label)


def menu_entry(
    buffer: Buffer, position: types.Position, rank: int, suggestion: Suggestion
) -> types.CompletionItem:
    """An entry that starts with the word at the cursor, since a menu hides any other."""
    before = buffer.cursor(position).before
    word = re.split(r"\W", before[-200:])[-1]
    span = types.Range(buffer.position(len(before) - len(word)), position)
    # With the line ends of the cursor's line.
    *_, text = Edit.before_line(position.line, word + suggestion.text).resolve(buffer.text)
    first, *more = (word + suggestion.text).strip().split("\n")
    return types.CompletionItem(
        first + " …" * bool(more),
        kind=types.CompletionItemKind.Text,
        detail=f"TreeCoder: passed {', '.join(suggestion.checks) or 'no check'}",
        documentation=word + suggestion.text if more else None,
        sort_text=str(rank),
        filter_text=word + suggestion.text.partition("\n")[0],
        insert_text_mode=types.InsertTextMode.AsIs,
        text_edit=types.TextEdit(span, text),
        additional_text_edits=[buffer.text_edit(it) for it in suggestion.edits],
    )
