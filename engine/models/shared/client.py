"""A model that runs in the shared process."""

import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import ModelOptions, hub
from ..base import Interrupted, Model, ModelError, Paths, Report, Row, Stop, Tokens, never
from ..llama import names
from ..llama.library import GgufModel, library
from ..llama.tokenizer import encoder as gguf_encoder
from ..tokenizer import encoder, literal_tokenizer
from ..vocabulary import Chat, Vocabulary
from . import wire
from .launch import Launcher, processes_folder
from .link import Link
from .wire import DISCONNECTED, Message

LOOK_UP_S = 0.1
"""The longest wait for an answer about the caches, which needs no pass."""


class SharedModel(Model):
    """It encodes text by itself, so that prompts can be built while the process is away."""

    has_cache = True

    def __init__(self, link: Link, facts: Message, pieces: list[bytes], priority: str) -> None:
        self._link, self._priority = link, priority
        self._speeds: Message = {name: facts[name] for name in wire.SPEEDS}
        self._users = _Users(link)
        for name in wire.FACTS:
            setattr(self, name, facts[name])
        self.chat = facts["chat"] and Chat(**facts["chat"])
        encode = _encoder(facts["source"], pieces, facts["controls"])
        self.vocabulary = Vocabulary(pieces, encode, facts["controls"], facts["start"])

    @property
    def tokens_per_second(self) -> float:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self._speeds["tokens_per_second"]

    @property
    def step_s(self) -> float:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self._speeds["step_s"]

    def logprobs(self, paths: Paths, stop: Stop = never, *, background: bool = False) -> list[Row]:
        request = {"call": "logprobs", "priority": "background" if background else self._priority}
        return [np.frombuffer(it, np.float32) for it in self._call(request, paths, stop)[1]]

    def resume(self, path: Tokens, stop: Stop) -> None:
        self._call({"call": "resume", "priority": self._priority}, [path], stop)

    def remembers(self, path: Tokens) -> bool:
        return self._look_up("remembers", path, default=False)

    def unread_tokens(self, path: Tokens) -> int:
        return self._look_up("unread_tokens", path, default=len(path))

    def forget(self) -> None:
        self._call({"call": "forget"})

    def revision(self) -> str:
        return self._call({"call": "revision"})[0]

    def when_idle(self) -> Model:
        idle = copy(self)
        idle._priority = "idle"
        return idle

    def _look_up(self, call: str, path: Tokens, default: Any) -> Any:
        deadline = time.monotonic() + LOOK_UP_S
        with suppress(Interrupted):
            return self._call({"call": call}, [path], lambda: time.monotonic() > deadline, False)[0]
        return default

    def _call(
        self, request: Message, paths: Paths = (), stop: Stop = never, waits: bool = True
    ) -> tuple[Any, list[bytes]]:
        reply, arrays = self._link.call(request, paths, stop, waits=waits)
        # A process that was started again has timed nothing yet.
        self._speeds |= {name: reply[name] for name in wire.SPEEDS if reply[name]}
        wire.raise_if_failed(reply)
        return reply["value"], arrays


class _Users:
    """Closes a link once no model holds it. At exit it does not, so that the process lingers."""

    def __init__(self, link: Link) -> None:
        weakref.finalize(self, link.close).atexit = False


def connect(options: ModelOptions, report: Report, *, may_start: bool) -> Model | None:
    """The shared model, or None if no process runs and none may be started.

    Files are found and downloaded here. Raises `ModelError`, or `OSError` if sharing fails.
    A client that may not start the process is a command, and gives way to the editors.
    """
    if not may_start and not any(processes_folder().glob("*.json")):
        return None
    if is_gguf := names.is_gguf(options.model):
        library()  # So that nothing is downloaded that could not run.
    name, path, notes = (names if is_gguf else hub).find(options.model, report)
    path = path.absolute()
    launcher, connection = Launcher(replace(options, model=str(path))), None
    if not may_start:
        try:
            connection = launcher.join()
        except DISCONNECTED:
            return None

    def named(text: str) -> str:
        """The process knows the model by its path alone."""
        return text.replace(str(path), name, 1)

    link = Link(launcher, lambda step: report(named(step)), is_guest=not may_start)
    try:
        facts, (lengths, text) = link.open(connection)
    except ModelError as error:
        raise ModelError(named(error.cause), error.remedy) from None
    model = SharedModel(link, facts, wire.split(text, lengths), "urgent" if may_start else "idle")
    model.description, model.notes = named(model.description), [*notes, *map(named, model.notes)]
    return model


def _encoder(
    source: Mapping[str, str], pieces: Sequence[bytes], controls: Mapping[str, int]
) -> Callable[[str], Sequence[int]]:
    if "gguf" in source:
        model = GgufModel(Path(source["gguf"]), vocab_only=True, n_gpu_layers=0)
        return gguf_encoder(model, pieces, controls)
    return encoder(literal_tokenizer(source["json"]), pieces)
