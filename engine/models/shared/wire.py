"""How a client and a model process find each other, and the messages between them.

A message is a JSON object followed by raw arrays. Nothing is ever unpickled.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..base import Interrupted, ModelError, Paths

MAX_SOCKET_PATH_BYTES = 100
FACTS = ("max_tokens", "description", "parameters", "notes", "shares_passes", "token_cost")
"""The members of `Model` that a client is told once."""
SPEEDS = ("tokens_per_second", "step_s")
"""Those that come with every reply."""
DISCONNECTED = (OSError, EOFError, AuthenticationError)

Message = dict[str, Any]


class Connection(Protocol):
    """The part of a socket's or a pipe's connection that involves no pickle."""

    def send_bytes(self, buf: Any, /) -> None: ...
    def recv_bytes(self) -> bytes: ...
    def poll(self, timeout: float | None = 0.0) -> bool: ...
    def close(self) -> None: ...


@dataclass(frozen=True)
class Place:
    """The files of one model process, in a folder that only the user can open."""

    folder: Path
    name: str

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.name}.{suffix}"

    @property
    def record(self) -> Path:
        """Holds the process's id, its address, and the key with which each side proves itself."""
        return self.file("json")

    def free_address(self) -> str | None:
        """Where to listen. None leaves the choice of a pipe or a private socket to Python."""
        socket = self.file("sock")
        if os.name == "nt" or len(os.fsencode(socket)) > MAX_SOCKET_PATH_BYTES:
            return None
        socket.unlink(missing_ok=True)
        return str(socket)

    def publish(self, address: str, key: bytes) -> None:
        """Write the record in place, since Windows cannot replace a file that a client reads."""
        record = {"pid": os.getpid(), "address": address, "key": key.hex()}
        self.record.write_text(json.dumps(record))

    def is_published(self, key: bytes) -> bool:
        """Whether the record is still that of the process with this key."""
        try:
            return key.hex().encode() in self.record.read_bytes()
        except OSError:
            return False

    def connect(self) -> Connection:
        """Raises one of `DISCONNECTED` if no process listens."""
        try:
            record = json.loads(self.record.read_bytes())
            address, key = str(record["address"]), bytes.fromhex(record["key"])
        except (ValueError, LookupError, TypeError) as error:
            raise OSError(f"{self.record} is damaged") from error
        return Client(address, authkey=key)


def send(connection: Connection, message: Message, arrays: Sequence[Any] = ()) -> None:
    connection.send_bytes(json.dumps(message | {"arrays": len(arrays)}).encode())
    for array in arrays:
        connection.send_bytes(bytes(array))


def receive(connection: Connection) -> tuple[Message, list[bytes]]:
    message = json.loads(connection.recv_bytes())
    return message, [connection.recv_bytes() for _ in range(message["arrays"])]


def pack_paths(paths: Paths) -> list[Any]:
    lengths = np.array([*map(len, paths)], dtype=np.int32)
    return [lengths, np.fromiter(chain.from_iterable(paths), np.int32, lengths.sum())]


def unpack_paths(lengths: bytes, tokens: bytes) -> Paths:
    return split(tuple(np.frombuffer(tokens, np.int32).tolist()), lengths)


def split(whole: Any, lengths: bytes) -> list[Any]:
    """A sequence cut into parts of the given lengths, which are 32-bit integers."""
    bounds = accumulate(np.frombuffer(lengths, np.int32).tolist(), initial=0)
    return [whole[start:end] for start, end in pairwise(bounds)]


def describe_failure(error: Exception) -> Message:
    if isinstance(error, Interrupted):
        return {"interrupted": True}
    if isinstance(error, ModelError):
        return {"error": [error.cause, error.remedy]}
    return {"error": [f"The model failed ({error!r}).", "Try again, or set `model` to another."]}


def raise_if_failed(reply: Message) -> None:
    if reply.get("interrupted"):
        raise Interrupted
    if error := reply.get("error"):
        raise ModelError(*error)
