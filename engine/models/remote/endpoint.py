"""HTTP to one server, with retries, on a thread of its own so that a search can leave at once."""

import asyncio
import itertools
import json
import os
import random
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from threading import Thread
from typing import Any, TypeVar

import httpx2

from ...background import wait_for
from ...passwords import hide_secrets
from ..base import Interrupted, ModelError, ModelUnreachable, Stop, never
from . import KEY_VARIABLE

T = TypeVar("T")

FIRST_PAUSE_S, MAX_PAUSE_S = 0.1, 2
MAX_RETRY_AFTER_S = 600
MAX_TRIES = 3
CONNECT_TIMEOUT_S = 5
MAX_QUOTED_CHARS = 300
GRACE_S = 0.01
"""Work that needs no round trip ends within this, and counts even if `stop()` is already true."""


class TransientError(ModelUnreachable):
    """A connection or a request failed. It is tried `MAX_TRIES` times in all."""

    def __init__(self, cause: str, remedy: str, retry_after_s: float = 0) -> None:
        super().__init__(cause, remedy)
        self.retry_after_s = min(retry_after_s, MAX_RETRY_AFTER_S)


class ServerBusy(TransientError):
    """The server asks to be tried later. That is done for as long as the user will wait."""


class Retries:
    """Retries with back-off. Requests share one pause, so each keystroke heeds a `Retry-After`."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._resume_at = 0.0
        self._failure: tuple[str, ...] = ()  # The latest cause and remedy, until it is over.

    def wait(self, work: Coroutine[Any, Any, T], stop: Stop, background: bool) -> T:
        """Run work to its end. If `stop()` comes while a failure holds it up, raise the failure."""
        started = time.monotonic()
        try:
            return run_until_done(work, stop)
        except Interrupted:
            # An editor's budget ends long before the retries do, and is not what is at fault.
            if self._failure and self._resume_at > started and not background:
                raise ModelUnreachable(*self._failure) from None
            raise

    async def run(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeat an attempt until it succeeds. Raises `ModelUnreachable` when it gives up."""
        give_up_at, failures, drops = time.monotonic() + self._timeout_s, itertools.count(), 0
        while drops < MAX_TRIES and self._resume_at < give_up_at:
            await asyncio.sleep(self._resume_at - time.monotonic())
            try:
                result = await attempt()
            except TransientError as failure:
                drops += not isinstance(failure, ServerBusy)
                self._pause(failure, next(failures))
            else:
                if self._resume_at <= time.monotonic():
                    self._failure = ()
                return result
        raise ModelUnreachable(*self._failure)

    def _pause(self, failure: TransientError, earlier_failures: int) -> None:
        longest_s = min(MAX_PAUSE_S, FIRST_PAUSE_S * 2 ** min(earlier_failures, 10))
        # The jitter keeps a team's editors from all coming back at once.
        pause_s = max(failure.retry_after_s, longest_s * random.uniform(0.5, 1))
        self._resume_at = max(self._resume_at, time.monotonic() + pause_s)
        self._failure = failure.cause, failure.remedy


class Endpoint:
    """Talks to `root` and to nobody else: it follows no redirect and uses no proxy."""

    def __init__(self, root: str, timeout_s: float) -> None:
        self.root = root
        self._timeout_s = timeout_s
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ModelError(f"{KEY_VARIABLE} holds characters that no key has.", "Set it again.")
        self._client = httpx2.AsyncClient(
            base_url=root,
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx2.Timeout(timeout_s, connect=min(timeout_s, CONNECT_TIMEOUT_S)),
            follow_redirects=False,
            trust_env=False,
            verify=httpx2.create_ssl_context(),  # This much of the environment: SSL_CERT_FILE.
        )

    @property
    def exposes_key(self) -> bool:
        url = self._client.base_url
        is_local = url.host in ("localhost", "127.0.0.1", "::1")
        return bool(self._key) and url.scheme == "http" and not is_local

    async def get(self, path: str) -> Any:
        with self._translated_errors():
            response = await self._client.get(path)
            await self._ensure_success(response)
            return response.json()

    async def front_page(self) -> str:
        """The text of the page above the server's APIs, or nothing if there is none."""
        with suppress(ModelError), self._translated_errors():
            return (await self._client.get(re.sub(r"(?<!/)(/api(/.*)?)?/v1$", "/", self.root))).text
        return ""

    async def stream(self, path: str, body: dict[str, Any]) -> AsyncGenerator[Any]:
        """Each event as it comes. Closing this hangs up, at which a server stops its work."""
        with self._translated_errors():
            async with self._client.stream("POST", path, json=body | {"stream": True}) as response:
                await self._ensure_success(response)
                async for event in httpx2.EventSource(response):
                    if event.data not in ("", "[DONE]"):
                        yield self._unless_error(json.loads(event.data))

    async def close(self) -> None:
        await self._client.aclose()

    def protocol_error(self) -> ModelError:
        return ModelError(
            f"{self.root} does not answer as a completions server with log-probabilities does.",
            "Set `model` to the URL of vLLM or llama-server.",
        )

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        """Raise our errors for httpx's, unchained, since those hold the request and its key."""
        try:
            yield
        except (httpx2.ReadTimeout, httpx2.WriteTimeout, httpx2.PoolTimeout):
            raise ModelUnreachable(
                f"{self.root} did not answer within {self._timeout_s:g} s.",
                "Check its load, or raise `remote.timeout_s`.",
            ) from None
        except (httpx2.SSEError, httpx2.DecodingError, ValueError):
            raise self.protocol_error() from None
        except httpx2.TransportError as error:
            cause = self._quoted(str(error) or type(error).__name__)
            raise TransientError(
                f"The connection to {self.root} failed ({cause}).",
                "Check that the server is running, and that `model` is its URL.",
            ) from None

    async def _ensure_success(self, response: httpx2.Response) -> None:
        if not response.is_success:
            await response.aread()
            message = _message_in(response.text) or response.reason_phrase
            raise self._failure(response.status_code, message, _retry_after_s(response))

    def _unless_error(self, event: Any) -> Any:
        """Raise if the event is an error, which is how a failure comes after the status is sent."""
        match event:
            case {"error": {"code": int(status), "message": str(message)}}:
                raise self._failure(status, message)
            case {"error": error}:
                raise self._failure(500, str(error))
        return event

    def _failure(self, status: int, message: str, retry_after_s: float = 0) -> ModelError:
        answer = f"{self.root} answered {status} ({self._quoted(message)})."
        if status in (429, 503):
            return ServerBusy(answer, "It is busy or starting, so try again later.", retry_after_s)
        if status >= 500 or status == 408:
            return TransientError(answer, "See the server's log.", retry_after_s)
        if status in (401, 403):
            # Servers quote part of a wrong key, and a part cannot be found and hidden.
            fault = f"refused the key in {KEY_VARIABLE}" if self._key else "wants a key"
            return ModelError(f"{self.root} {fault} ({status}).", f"Set {KEY_VARIABLE} to its key.")
        if status < 400:
            return ModelError(f"{answer} No redirect is followed.", "Set `model` to the final URL.")
        if "logit_bias" in message:
            return ModelError(answer, "Start the server without speculative decoding.")
        if "logprobs" in message:
            return ModelError(answer, "Lower `remote.top_j`.")
        return ModelError(answer, "Check `model` and the `[remote]` settings.")

    def _quoted(self, text: str) -> str:
        text = hide_secrets(text, [self._key])
        printable = "".join(char if char.isprintable() else " " for char in text)
        return printable[:MAX_QUOTED_CHARS].strip().rstrip(".")


def _message_in(body: str) -> str:
    with suppress(ValueError):
        match json.loads(body):
            case {"error": {"message": str(message)} | str(message)} | {"message": str(message)}:
                return message
    return ""


def _retry_after_s(response: httpx2.Response) -> float:
    """Read the Retry-After header, which holds seconds or a date."""
    header = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        if header.isdigit():
            return float(header)
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0


def run_soon(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _loop())


def run_until_done(work: Coroutine[Any, Any, T], stop: Stop = never) -> T:
    """Run work on the loop's thread. Cancels it and raises `Interrupted` soon after `stop()`."""
    future = run_soon(work)
    try:
        if not (wait([future], GRACE_S).done or wait_for(future, stop)):
            raise Interrupted
        return future.result()
    finally:
        future.cancel()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="remote", daemon=True).start()
    return loop
