"""The model process. It loads one model, and serves its rows until its last client has gone."""

import gc
import json
import math
import os
import secrets
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from multiprocessing.connection import Listener, answer_challenge, deliver_challenge
from pathlib import Path
from threading import Event, Thread
from typing import Any, NoReturn

import numpy as np
from filelock import FileLock, Timeout

from .. import load_model
from ..base import Interrupted, Model, Paths, Row, Stop
from ..local import LINGER_S
from . import wire
from .wire import DISCONNECTED, Connection, Message, Place

POLL_S, CHECK_S = 0.05, 1
FIRST_CLIENT_S = 10
"""How long a new process waits for the client that started it."""


class Host:
    def __init__(self, options: dict[str, Any], idle_s: float) -> None:
        self._options, self._idle_s = options, idle_s
        self._model: Model
        self._step = "Starting the model's process"
        self._failure: Message | None = None
        self._loaded, self.has_lost_client = Event(), Event()
        self._connections: set[Connection] = set()
        self._leave_at = time.monotonic() + FIRST_CLIENT_S
        self._urgent_until: dict[str, float] = {}
        """For each client, until when it counts as waiting for a keystroke's answer."""

    @property
    def is_needed(self) -> bool:
        return bool(self._connections) or time.monotonic() < self._leave_at

    def load(self) -> None:
        try:
            self._model = load_model(**self._options, report=self._set_step)
            gc.collect()
            gc.freeze()  # A full collection over torch's objects would stall a pass.
        except Exception as error:
            traceback.print_exc()
            self._failure = wire.describe_failure(error)
        self._loaded.set()

    def _set_step(self, step: str) -> None:
        self._step = step

    def serve(self, connection: Any, key: bytes) -> None:
        """Answer one connection's calls, one at a time, until it closes."""
        self._connections.add(connection)
        idle_s, is_lease, stop = self._idle_s, False, partial(_has_spoken, connection)
        with closing(connection), suppress(*DISCONNECTED):
            deliver_challenge(connection, key)
            answer_challenge(connection, key)
            while True:
                request, arrays = wire.receive(connection)
                if request["call"] == "attach":
                    is_lease = True
                    self._introduce(connection)
                elif request["call"] in ("leave", "release"):
                    idle_s = idle_s if request["call"] == "leave" else 0
                    break
                elif request["call"] != "stop":  # That came after its call had ended.
                    wire.send(connection, *self._answer(request, arrays, stop))
        if is_lease:
            self._leave_at = time.monotonic() + (0 if self._failure else idle_s)
        self._connections.discard(connection)
        self.has_lost_client.set()

    def _introduce(self, connection: Connection) -> None:
        """Send each step of the load, and then what the client needs to stand for the model."""
        told = None
        while not self._loaded.is_set():
            if told != self._step:
                wire.send(connection, {"step": (told := self._step)})
            self._loaded.wait(POLL_S)
        if self._failure:
            return wire.send(connection, self._failure)
        model, vocabulary = self._model, self._model.vocabulary
        facts = {
            **{name: getattr(model, name) for name in wire.FACTS + wire.SPEEDS},
            "chat": model.chat and asdict(model.chat),
            "controls": vocabulary.controls,
            "start": vocabulary.start,
            "source": vocabulary.source,
        }
        lengths = np.array([*map(len, vocabulary.pieces)], dtype=np.int32)
        return wire.send(connection, facts, [lengths, b"".join(vocabulary.pieces)])

    def _answer(
        self, request: Message, arrays: list[bytes], stop: Stop
    ) -> tuple[Message, list[Row]]:
        model, value, rows = self._model, None, []
        try:
            paths = wire.unpack_paths(*arrays)
            match request["call"]:
                case "logprobs":
                    rows = self._logprobs(request, paths, stop)
                case "resume":
                    self._scheduled(request, lambda stop: model.resume(paths[0], stop), stop)
                case "remembers":
                    value = model.remembers(paths[0])
                case "unread_tokens":
                    value = model.unread_tokens(paths[0])
                case "revision":
                    value = model.revision()
                case "forget":
                    model.forget()
            reply: Message = {"value": value}
        except Exception as error:
            reply = wire.describe_failure(error)
        return reply | {name: getattr(model, name) for name in wire.SPEEDS}, rows

    def _logprobs(self, request: Message, paths: Paths, stop: Stop) -> list[Row]:
        if request["priority"] == "background":
            return self._model.logprobs(paths, stop, background=True)
        return self._scheduled(request, lambda stop: self._model.logprobs(paths, stop), stop)

    def _scheduled(self, request: Message, work: Callable[[Stop], Any], stop: Stop) -> Any:
        """Run urgent work at once, and idle work only while no other client has urgent work."""
        client = request["client"]
        if request["priority"] == "urgent":
            self._urgent_until[client] = math.inf
            try:
                return work(stop)
            finally:
                self._urgent_until[client] = time.monotonic() + LINGER_S

        def must_wait() -> bool:
            others = (it for other, it in self._urgent_until.copy().items() if other != client)
            return max(others, default=0) > time.monotonic()

        while True:
            if not must_wait():
                with suppress(Interrupted):
                    return work(lambda: must_wait() or stop())
            if stop():
                raise Interrupted
            time.sleep(LINGER_S / 10)


def _has_spoken(connection: Connection) -> bool:
    """Any further message on a connection stops its call, and so does its closing."""
    try:
        return connection.poll()
    except OSError:  # A closed pipe, on Windows. Raising would break off a pass half done.
        return True


def main() -> NoReturn:
    """Take an order as the argument, and say `ok` on stdout once some process has taken it up."""
    order = json.loads(sys.argv[1])
    place, lock = Place(Path(order["folder"]), order["name"]), None
    with suppress(Timeout):
        lock = FileLock(place.file("lock")).acquire(timeout=0)
    if lock is None:
        print("ok", flush=True)
        os._exit(0)
    host, key = Host(order["options"], order["idle_s"]), secrets.token_bytes(32)
    listener = Listener(place.free_address(), backlog=64)
    place.publish(str(listener.address), key)
    with place.file("log").open("ab") as log:  # It keeps what the last one printed as it crashed.
        print("ok", flush=True)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())

    def accept() -> None:
        while True:
            with suppress(ConnectionError):
                Thread(target=host.serve, args=[listener.accept(), key], daemon=True).start()

    def is_reachable() -> bool:
        """False once a clean-up has deleted its files, even if another has taken their place."""
        has_address = os.name == "nt" or Path(str(listener.address)).exists()
        return accepting.is_alive() and has_address and place.is_published(key)

    (accepting := Thread(target=accept, daemon=True)).start()
    Thread(target=host.load, daemon=True).start()
    while host.is_needed and is_reachable():
        host.has_lost_client.wait(CHECK_S)
        host.has_lost_client.clear()
    if place.is_published(key):
        with suppress(OSError):
            place.record.unlink()
            listener.close()
            place.file("log").unlink()
    os._exit(0)  # A thread may be in a load or a pass, which nothing can interrupt.


if __name__ == "__main__":
    main()
