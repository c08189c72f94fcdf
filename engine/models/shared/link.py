"""A client's connections to its model process. If the process dies, the link starts another."""

import secrets
import time
from contextlib import suppress
from threading import Event, Thread

from ...background import POLL_S, Job, wait_for
from ..base import Interrupted, ModelError, Paths, Report, Stop
from . import wire
from .launch import Launcher
from .wire import DISCONNECTED, Connection, Message

MAX_DEATHS = 3
"""A load or a call during which the process dies this often is taken to be the cause."""
STOPPING_S = 0.5
"""How long a stopped call waits for its rows, which may be cached or nearly computed."""
SETTLED_S = 60
RESTART_PAUSES_S = (0, 0, 0, 10, 60, 600)
"""Before each restart of a process that keeps dying young. A call ends the pause."""
RESTARTING = "The model's process ended, and is starting again."


class Link:
    def __init__(self, launcher: Launcher, report: Report, *, is_guest: bool) -> None:
        """`report` gets each step of a load, and "" at the end of a restart.

        A guest's leaving does not end a process that waits for an editor to come back.
        """
        self._launcher, self._report = launcher, report
        self._farewell = "leave" if is_guest else "release"
        self._client = secrets.token_hex(8)
        self._lease: Connection | None = None
        """Stays open and silent, so that each side sees when the other has gone."""
        self._spare: list[Connection] = []
        self._failure: ModelError | None = None
        self._pieces: int | None = None
        """A hash of the vocabulary, which a restarted process must still have."""
        self._wanted, self._is_closed = Event(), False

    def open(self, connection: Connection | None) -> tuple[Message, list[bytes]]:
        """Wait until the model is loaded, and return its facts. Raises `ModelError`, `OSError`."""
        facts = self._attach(connection)
        Thread(target=self._watch, name="model link", daemon=True).start()
        return facts

    def close(self) -> None:
        """Give the model up. If an editor was its last user, its memory is freed now."""
        self._is_closed = True
        self._wanted.set()
        self._drop_spares()
        if self._lease:
            with suppress(*DISCONNECTED):
                wire.send(self._lease, {"call": self._farewell})

    def call(
        self, request: Message, paths: Paths, stop: Stop, *, waits: bool = True
    ) -> tuple[Message, list[bytes]]:
        """Raises `Interrupted` after `stop()` or, unless it `waits`, if the process is away."""
        request, arrays = request | {"client": self._client}, wire.pack_paths(paths)
        for _ in range(MAX_DEATHS):
            lease = self._wait_until_up(stop if waits else lambda: True)
            try:
                return self._exchange(request, arrays, stop)
            except DISCONNECTED:
                self._drop_spares()
                noticed_by = time.monotonic() + STOPPING_S
                while self._lease is lease and time.monotonic() < noticed_by:
                    time.sleep(POLL_S)
        raise self._crash("in the middle of a pass")

    def _exchange(
        self, request: Message, arrays: list[object], stop: Stop
    ) -> tuple[Message, list[bytes]]:
        connection = self._connection(stop)
        try:
            wire.send(connection, request, arrays)
            while not stop() and not connection.poll(POLL_S):
                pass
            if not connection.poll():
                wire.send(connection, {"call": "stop"})
                if not connection.poll(STOPPING_S):
                    raise Interrupted
            reply = wire.receive(connection)
        except BaseException:
            connection.close()  # Its reply would be taken for that of the next call.
            raise
        self._spare.append(connection)
        return reply

    def _connection(self, stop: Stop) -> Connection:
        """One that no other call uses. Opening one waits for the process, which may hang."""
        with suppress(IndexError):
            return self._spare.pop()
        opening = Job(self._launcher.place.connect).start("model connection")
        if not wait_for(opening, lambda: opening.age_s > STOPPING_S and stop()):
            raise Interrupted
        return opening.result()

    def _wait_until_up(self, stop: Stop) -> Connection:
        while not (lease := self._lease):
            self._wanted.set()
            if failure := self._failure:
                self._failure = None
                raise failure
            if stop():
                raise Interrupted
            time.sleep(POLL_S)
        return lease

    def _attach(self, connection: Connection | None) -> tuple[Message, list[bytes]]:
        for _ in range(MAX_DEATHS):
            connection = connection or self._launcher.join_or_start()
            try:
                wire.send(connection, {"call": "attach"})
                while "step" in (reply := wire.receive(connection))[0]:
                    self._report(reply[0]["step"])
                wire.raise_if_failed(reply[0])
                if self._pieces not in (None, pieces := hash(tuple(reply[1]))):
                    raise ModelError("The model's files have changed.", "Restart TreeCoder.")
                self._pieces = pieces
                self._lease = connection
                return reply
            except DISCONNECTED:
                pass
            finally:
                if self._lease is not connection:
                    connection.close()
                connection = None
        raise self._crash("while it loaded the model")

    def _watch(self) -> None:
        """Start the process again whenever the lease breaks."""
        deaths = 0
        while not self._is_closed:
            if lease := self._lease:
                since = time.monotonic()
                with suppress(*DISCONNECTED):
                    lease.poll(None)
                self._lease = None
                lease.close()
                self._drop_spares()
                deaths = deaths + 1 if time.monotonic() - since < SETTLED_S else 0
            self._wanted.clear()
            if not self._is_closed:
                self._wanted.wait(RESTART_PAUSES_S[min(deaths, len(RESTART_PAUSES_S) - 1)])
            if not self._is_closed and not self._restart():
                deaths = len(RESTART_PAUSES_S)
        if self._lease:
            self._lease.close()

    def _restart(self) -> bool:
        self._report(RESTARTING)
        try:
            self._attach(None)
            self._failure = None
        except ModelError as error:
            self._failure = error
        except OSError as error:
            self._failure = ModelError(f"The model's process did not start again ({error}).")
        self._report("")
        return self._lease is not None

    def _drop_spares(self) -> None:
        with suppress(IndexError):
            while True:
                self._spare.pop().close()

    def _crash(self, moment: str) -> ModelError:
        return ModelError(
            f"The model's process died {MAX_DEATHS} times {moment}. "
            f"Its last output is in {self._launcher.place.file('log')}.",
            "If memory is short, set `model` to a smaller one. Else its files may be damaged.",
        )
