"""Keep a document's prompt stable, so that the model reads it once and then only what is typed."""

import math
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...constraints import Site
from ...engine import Model
from ..index import index_for
from ..request import Request
from .assembly import build_prompt
from .budget import READING_SHARE, short_budget
from .context import Context, choose_context, suffix_at
from .gate import Gate

MAX_GROWTH_LINES, MAX_GROWTH_TOKENS = 80, 768
"""How much may be written or passed before the context is chosen anew."""
REFRESH_SHARE = 0.05
"""The share of a request's budget that it may wait for the index to look for changed files."""
MAX_HURRIED_TOKENS = 8
"""In mid-line, a better prompt is taken only if it has no more than this many more to read."""
_AUTO_CLOSED = ")]}>\"'`;,: "


@dataclass(frozen=True)
class _Choice:
    context: Context
    headers: tuple[int, ...]
    inputs: object
    """All that the choice depended on besides the document. None if the index was not ready."""


class StablePrompt:
    """One document's prompt. Its long context is chosen when the cursor enters a definition.

    Until the model has read that, requests are answered from the one before, or from a short one.
    """

    def __init__(self) -> None:
        self._long: _Choice | None = None
        self._contexts: dict[str, Context] = {}
        """The `long`, the `earlier` and the `short` one, each with its latest anchor."""
        self._first_asked_s = math.inf

    def copy(self) -> "StablePrompt":
        """A prompt for text that the user has not written, which must not move this one."""
        other = StablePrompt()
        vars(other).update(vars(self), _contexts=dict(self._contexts))
        return other

    def tokens(self, model: Model, request: Request, gate: Gate) -> list[int]:
        """The best prompt that the model can read in the request's time."""
        readable = math.inf
        if request.budget_ms and model.tokens_per_second and model.shares_passes:
            readable = short_budget(request.budget_ms, model.tokens_per_second)
        if request.context_tokens <= readable:
            return self._long_prompt(model, request, gate)
        if (short := self._contexts.get("short")) and not _is_same_text(short.site, gate.site):
            self._contexts.pop("short", None)
        prompts = [self._prompt(name, model, gate) for name in ("long", "earlier", "short")]
        unread = [model.unread_tokens(tuple(it)) if it else math.inf for it in prompts]
        if min(unread) <= 1.25 * readable:
            is_hurried = request.shows_sure_part and request.typed_line.strip()
            limit = min(unread) + (MAX_HURRIED_TOKENS if is_hurried else readable / 2)
            return next(it for it, n in zip(prompts, unread, strict=True) if it and n <= limit)
        self._contexts["short"] = short = choose_context(model, gate, int(readable), retrieved=())
        return build_prompt(model, gate, short)

    def _long_prompt(self, model: Model, request: Request, gate: Gate) -> list[int]:
        headers, choice = _headers(gate), self._long
        if choice and _is_for(choice, gate, headers):
            has_changed = choice.inputs != _inputs(model, request, choice.context)
            if has_changed and (self._wait_for_index(request) or choice.inputs):
                # For the same text the sources mostly give the same, which is then read already.
                chosen_at = choice.context.site
                site = replace(gate.site, before=chosen_at.before, after=chosen_at.after)
                old_gate = Gate(model, gate.language, site, request.configuration)
                self._choose(model, request, old_gate, choice.headers, is_indexed=True)
            if prompt := self._prompt("long", model, gate):
                return prompt
        is_indexed = self._wait_for_index(request)
        return build_prompt(model, gate, self._choose(model, request, gate, headers, is_indexed))

    def _choose(
        self, model: Model, request: Request, gate: Gate, headers: tuple[int, ...], is_indexed: bool
    ) -> Context:
        context = choose_context(model, gate, request.context_tokens)
        if not request.cancel.is_set():  # Else a source may have given up.
            inputs = _inputs(model, request, context) if is_indexed else None
            if last := self._prompt("long", model, gate):
                is_read = 2 * model.unread_tokens(tuple(last)) < len(last)
                self._contexts |= {"earlier": self._contexts["long"]} if is_read else {}
            self._long, self._contexts["long"] = _Choice(context, headers, inputs), context
        return context

    def _wait_for_index(self, request: Request) -> bool:
        """Whether the index is ready. Only a document's first moments wait long for that."""
        site, budget_s = request.site, (request.budget_ms or math.inf) / 1000
        self._first_asked_s = min(self._first_asked_s, request.started_s)
        deadline_s = max(
            self._first_asked_s + READING_SHARE * budget_s,
            request.started_s + REFRESH_SHARE * budget_s,
        )
        index = index_for(request.language, site.workspace, site.path)
        return not index or index.wait(
            lambda: request.cancel.is_set() or time.monotonic() > deadline_s
        )

    def _prompt(self, name: str, model: Model, gate: Gate) -> list[int] | None:
        """The prompt with one of the contexts, unless the cursor has moved out of its reach."""
        if not (context := self._contexts.get(name)) or _lacks_preamble(context, gate):
            return None
        line, chosen_line = (it.before.count("\n") for it in (gate.site, context.site))
        first_served = context.first_line and (context.first_line + chosen_line) // 2
        if not first_served <= line <= chosen_line + MAX_GROWTH_LINES:
            return None
        suffix = suffix_at(gate, model.vocabulary, context.budget_tokens)
        # The brackets that an editor closes by itself are not worth reading the suffix again.
        if line < context.anchor_line or context.suffix not in (
            suffix,
            suffix.lstrip(_AUTO_CLOSED),
        ):
            old, context = context, replace(context, anchor_line=line, suffix=suffix)
            if self._contexts.get(name) is old:  # A prefetch that was stopped may still get here.
                self._contexts[name] = context
        prompt = build_prompt(model, gate, context)
        growth = min(MAX_GROWTH_TOKENS, model.max_tokens // 4)
        return prompt if len(prompt) <= context.budget_tokens + growth else None


def _headers(gate: Gate) -> tuple[int, ...]:
    """The headers around the cursor, as far as the first function's. A nested one is part of it."""
    numbers = gate.language.headers(gate.site)
    lines = gate.site.before.split("\n") if numbers[1:] else []
    for depth, number in enumerate(numbers[:-1], 1):
        if any(it.kind == "function" for it in gate.language.outline(lines[number])):
            return tuple(numbers[:depth])
    return tuple(numbers)


def _is_for(choice: _Choice, gate: Gate, headers: tuple[int, ...]) -> bool:
    """Whether the cursor has entered no other definition, and the text around is as it was."""
    is_inside = headers == choice.headers[: len(headers)]
    return is_inside and _is_same_text(choice.context.site, gate.site)


def _lacks_preamble(context: Context, gate: Gate) -> bool:
    """Whether the cursor now calls for a preamble, as in a query, and the context has none."""
    return not context.has_preamble and any(gate.read(context.shown_first))


def _is_same_text(then: Site, now: Site) -> bool:
    """Whether the lines above and below the two cursors differ only between them."""
    above = sorted((it.before[: it.before.rfind("\n") + 1] for it in (then, now)), key=len)
    below = sorted((it.after.partition("\n")[2].strip() for it in (then, now)), key=len)
    return above[1].startswith(above[0]) and below[1].endswith(below[0])


def _inputs(model: Model, request: Request, context: Context) -> object:
    site = request.site
    quoted = {path for it in context.snippets for path in it.paths} - {site.path}
    versions = {path: _version(path) for path in quoted}
    return model.vocabulary, request.configuration.settings, site.workspace.buffers, versions


def _version(file: Path) -> Hashable:
    with suppress(OSError):
        status = file.stat()
        return status.st_mtime_ns, status.st_size
    return None
