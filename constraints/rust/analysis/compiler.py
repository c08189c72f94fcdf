"""rustc's errors for a draft, when they can be had in time. It generates and runs no code."""

import json
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from threading import Lock, Thread
from typing import Any

from ....engine.model import Stop
from ...checkers import Error, Unavailable
from .rules import classify_compiler

SLOW_SECONDS = 0.7
"""A crate that takes longer is not compiled for each keystroke."""
REST = 30
"""For how many times its duration a slow compiler is then left alone."""

Texts = Mapping[Path, str]


@dataclass(frozen=True)
class Finding:
    error: Error
    causes: tuple[tuple[int, int], ...]
    """The other spans that it points to, such as where a value was moved."""


class Compiler:
    """Compiles one draft at a time."""

    def __init__(self, check: Callable[[Path, Texts], list[Finding]]) -> None:
        self._check, self._turn = check, Lock()
        self._busy_since: float | None = None
        self._durations = deque([0.0], maxlen=2)  # The first run also builds the dependencies.
        self._rested_at = 0.0

    @property
    def is_quick(self) -> bool:
        is_held_up = self._busy_since and time.monotonic() - self._busy_since > SLOW_SECONDS
        return not is_held_up and time.monotonic() >= self._rested_at

    def findings(self, file: Path, texts: Texts, stop: Stop, seconds: float) -> list[Finding]:
        """Raises `Unavailable`. A run that is given up goes on, to leave the build warm."""
        outcome: Future[list[Finding]] = Future()
        Thread(target=self._work, args=[file, texts, outcome], daemon=True).start()
        deadline = time.monotonic() + seconds
        while not outcome.done():
            if stop() or time.monotonic() > deadline:
                outcome.cancel()
                raise Unavailable("rustc was too slow.")
            wait([outcome], timeout=0.01)
        return outcome.result()

    def _work(self, file: Path, texts: Texts, outcome: Future[list[Finding]]) -> None:
        with self._turn:
            if not outcome.set_running_or_notify_cancel():
                return
            self._busy_since = started = time.monotonic()
            try:
                outcome.set_result(self._check(file, texts))
            except Unavailable as error:
                outcome.set_exception(error)
            except (OSError, ValueError, KeyError) as error:
                outcome.set_exception(Unavailable(f"rustc failed ({error!r})."))
            self._durations.append(time.monotonic() - started)
            if (least := min(self._durations)) > SLOW_SECONDS:
                self._rested_at = time.monotonic() + REST * least
            self._busy_since = None


def read_findings(output: str, folder: Path, file: Path, source: str) -> list[Finding]:
    """Those in `file`, from the JSON of rustc or cargo, which name files from `folder`."""
    encoded = source.encode(errors="replace")

    def places(spans: list[Any]) -> Iterator[tuple[int, int]]:
        for span in spans:
            calls = [it for it in _expansions(span) if folder / it["file_name"] == file]
            if calls:
                start, end = (len(encoded[: calls[-1][it]].decode(errors="ignore")) for it in _ENDS)
                yield start, end

    findings = []
    for found in _errors(output):
        primary = [span for span in found["spans"] if span["is_primary"]]
        notes = found["children"]
        spans = [*found["spans"], *(span for note in notes for span in note["spans"])]
        words = [found["message"], *(it["label"] for it in (*primary, *spans))]
        headline = ": ".join(filter(None, words[:2]))
        message = "\n".join(filter(None, [headline, *words[2:], *(it["message"] for it in notes)]))
        rule = (found["code"] or {}).get("code", "")
        if (kind := classify_compiler(rule, message)) and (place := next(places(primary), None)):
            findings.append(Finding(Error(kind, rule, message, *place), tuple(places(spans))))
    return findings


_ENDS = ("byte_start", "byte_end")


def _errors(output: str) -> Iterator[Any]:
    for record in (json.loads(line) for line in output.split("\n") if line.startswith('{"')):
        found = record["message"] if record.get("reason") == "compiler-message" else record
        if found.get("level") == "error":
            yield found


def _expansions(span: Any) -> Iterator[Any]:
    """The span, then each macro call that it came from."""
    yield span
    if span["expansion"]:
        yield from _expansions(span["expansion"]["span"])
