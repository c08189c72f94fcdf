"""Run a contest's test cases, and compare answers as LiveCodeBench does."""

import faulthandler
import json
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

RECURSION_LIMIT = 50_000


class Output(str):
    """Equal to a text with the same lines, but for blanks around them and how numbers are spelt."""

    def __eq__(self, other: object) -> bool:
        ours, theirs = self.strip().split("\n"), str(other).strip().split("\n")
        return len(ours) == len(theirs) and all(map(_is_same_line, ours, theirs))

    __hash__ = str.__hash__


def _is_same_line(ours: str, theirs: str) -> bool:
    with suppress(InvalidOperation):
        return ours.strip() == theirs.strip() or _numbers(ours) == _numbers(theirs)
    return False


def _numbers(line: str) -> list[Decimal]:
    return [Decimal(word) for word in line.split()]


def printed(program: Callable[[], object], given: str) -> Output:
    """The input is a real file, since contest code also reads `open(0)` and `stdin.buffer`."""
    sys.setrecursionlimit(RECURSION_LIMIT)
    with TemporaryDirectory() as folder:
        source, sink = Path(folder, "input"), Path(folder, "output")
        source.write_text(given, encoding="utf-8")
        stdin, descriptor = sys.stdin, os.dup(0)
        with source.open() as text, sink.open("w", encoding="utf-8") as out, redirect_stdout(out):
            os.dup2(text.fileno(), 0)
            sys.stdin = text
            try:
                with suppress(SystemExit):
                    program()
            finally:
                sys.stdin = stdin
                os.dup2(descriptor, 0)
                os.close(descriptor)
        return Output(sink.read_text(encoding="utf-8", errors="replace"))


def run_cases(names: dict[str, Any], method: str | None, seconds: float) -> None:
    """Those in cases.json, on the solution's `names`. One that takes too long ends the process."""
    sys.setrecursionlimit(RECURSION_LIMIT)
    for number, (given, expected) in enumerate(json.loads(Path("cases.json").read_bytes()), 1):
        faulthandler.dump_traceback_later(seconds, exit=True)
        if method:
            arguments = map(json.loads, given.strip().split("\n"))
            got, expected = getattr(names["Solution"](), method)(*arguments), json.loads(expected)
            got = list(got) if isinstance(got, tuple) else got
        else:
            got = printed(names["solve"], given)
        faulthandler.cancel_dump_traceback_later()
        assert got == expected, f"test {number} gave {got!r:.60}, expected {expected!r:.60}"
