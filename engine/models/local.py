"""A model on this machine: one thread that runs its forward passes, and a cache of their rows."""

import re
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from threading import Lock

from . import LEAVE_A_CORE
from .base import (
    TOKEN_COST,
    Interrupted,
    Model,
    ModelError,
    Paths,
    Row,
    Stop,
    Tokens,
    ensure_readable,
    never,
)
from .vocabulary import Chat, Vocabulary

MIN_SLOTS = 1024
"""Room for a prompt and a search, even where `cache_mb` is too small for a large model."""
CACHED_ROWS = 400
"""Enough for the searches of a few lines. They get at most half of `cache_mb`."""
MIN_CORES_TO_SPARE_ONE = 4
TIMED_TOKENS = 64
"""The fewest tokens in a pass that is timed. A shorter one says little about reading speed."""
LINGER_S = 0.1
"""The background waits this long after a foreground pass, as each switch rearranges the cache."""
_OUT_OF_MEMORY = re.compile(r"(?i)out of memory|not enough memory|can(no|')t allocate|bad_alloc")


class Runtime:
    """The part of a local backend that runs the forward passes, and keeps their KV cache."""

    max_tokens: int
    shares_passes: bool = False
    token_cost: float = TOKEN_COST
    tokens_per_second: float = 0.0
    step_s: float = 0.0

    def compute(self, paths: Paths, stop: Stop) -> Iterator[tuple[Tokens, Row]]:
        """The row of each path, in any order. It may add rows that an interrupted call began."""
        raise NotImplementedError

    def resume(self, paths: Paths, stop: Stop) -> Iterator[tuple[Tokens, Row]]:
        """The rows of the interrupted passes that the paths need, if it keeps such passes."""
        return iter(())

    def unread_tokens(self, path: Tokens) -> int:
        """How many of the path's tokens a KV cache that holds several paths lacks."""
        return 0

    def keep(self, paths: Paths) -> None:
        """Evict these paths last, if the KV cache holds more than one."""

    def forget(self) -> None:
        """Empty the KV cache."""

    def _note_speed(self, tokens: int, took_s: float, *, is_step: bool) -> None:
        """Update `tokens_per_second` after a long pass, and `step_s` after a step of a search."""
        if tokens >= TIMED_TOKENS:
            self.tokens_per_second = max(self.tokens_per_second, tokens / took_s)
        elif is_step:
            self.step_s += (took_s - self.step_s) / 4


class LocalModel(Model):
    """Runs a `Runtime` on one thread and caches its rows. Searches on any thread may share it."""

    has_cache = True

    def __init__(
        self,
        runtime: Runtime,
        vocabulary: Vocabulary,
        *,
        row_cache_bytes: int,
        description: str,
        revision: Callable[[], str],
        parameters: int = 0,
        notes: Sequence[str] = (),
        chat: Chat | None = None,
    ) -> None:
        self.vocabulary = vocabulary
        self.max_tokens = runtime.max_tokens
        self.shares_passes, self.token_cost = runtime.shares_passes, runtime.token_cost
        self.chat = chat
        self.description = description
        self.parameters = parameters
        self.notes = tuple(notes)
        self.rows_computed = 0
        self._revision = cache(revision)
        self._runtime = runtime
        self._rows: OrderedDict[Tokens, Row] = OrderedDict()
        self._max_rows = row_cache_bytes // (4 * len(vocabulary.pieces))
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._priority = _ForegroundPriority()
        self._foreground: Paths = ()

    def logprobs(self, paths: Paths, stop: Stop = never, *, background: bool = False) -> list[Row]:
        ensure_readable(paths, self.max_tokens, "load the model with a larger `cache_mb`")
        if not paths:
            return []
        if background:
            return self._in_background(paths, stop)
        with self._priority.claimed():
            self._foreground = paths
            return self._thread.submit(self._logprobs, paths, stop).result()

    def remembers(self, path: Tokens) -> bool:
        return path in self._rows

    def unread_tokens(self, path: Tokens) -> int:
        return self._runtime.unread_tokens(path)

    def resume(self, path: Tokens, stop: Stop) -> None:
        with self._priority.claimed():
            self._thread.submit(lambda: self._store(self._runtime.resume([path], stop))).result()

    def revision(self) -> str:
        return self._revision()

    def forget(self) -> None:
        self._thread.submit(self._forget).result()

    def _forget(self) -> None:
        self._rows.clear()
        self._foreground = ()
        self._runtime.forget()

    def _in_background(self, paths: Paths, stop: Stop) -> list[Row]:
        def must_stop() -> bool:
            return self._priority.claims > 0 or stop()

        while True:
            self._priority.wait(stop)
            with suppress(Interrupted):
                work = self._thread.submit(self._logprobs, paths, must_stop, background=True)
                return work.result()

    def _logprobs(self, paths: Paths, stop: Stop, background: bool = False) -> list[Row]:
        """Compute the missing rows. Background ones are evicted first, so the others stay."""
        if background:
            self._runtime.keep(self._foreground)
        missing = [path for path in dict.fromkeys(paths) if path not in self._rows]
        if missing:
            self._store(self._runtime.compute(missing, stop))
        rows = [self._rows[path] for path in paths]
        for path in missing if background else paths:
            self._rows.move_to_end(path, last=not background)
        while len(self._rows) > self._max_rows:
            self._rows.popitem(last=False)
        return rows

    def _store(self, computing: Iterator[tuple[Tokens, Row]]) -> None:
        try:
            for path, row in computing:
                row.flags.writeable = False  # Later searches get the same array.
                self._rows[path] = row
                self.rows_computed += 1
        except (MemoryError, RuntimeError) as error:
            self._forget()  # That frees memory, and drops what the broken pass left half done.
            raise_if_out_of_memory(error, self.description)
            raise
        finally:
            self.tokens_per_second = self._runtime.tokens_per_second
            self.step_s = self._runtime.step_s


class _ForegroundPriority:
    """Lets a background search use the model only while no foreground search wants it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self.claims = 0
        self._free_at = 0.0

    @contextmanager
    def claimed(self) -> Iterator[None]:
        with self._lock:
            self.claims += 1
        try:
            yield
        finally:
            with self._lock:
                self.claims -= 1
                self._free_at = time.monotonic() + LINGER_S

    def wait(self, stop: Stop) -> None:
        """Wait until the background may go on. Raises `Interrupted` once `stop()` is true."""
        while not stop():
            if not self.claims and time.monotonic() >= self._free_at:
                return
            time.sleep(LINGER_S / 10)
        raise Interrupted


def thread_count(setting: int, cores: int) -> int:
    """The threads that the `threads` setting stands for on a machine."""
    if setting == LEAVE_A_CORE:
        return cores - 1 if cores >= MIN_CORES_TO_SPARE_ONE else cores
    return setting or cores


def split_cache(cache_mb: int, vocabulary_size: int) -> tuple[int, int]:
    """The bytes of `cache_mb` that go to cached rows, and those that go to the KV cache."""
    total = cache_mb * 2**20
    rows = min(total // 2, max(total // 8, CACHED_ROWS * 4 * vocabulary_size))
    return rows, total - rows


def raise_if_out_of_memory(error: Exception, model: str) -> None:
    """Raises `ModelError` for an out-of-memory error, which each allocator words in its own way."""
    if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
        raise ModelError(
            f"Model {model} ran out of memory.",
            "Close other programs, lower `cache_mb`, or set `model` to a smaller one.",
        ) from error
