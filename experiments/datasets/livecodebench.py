"""LiveCodeBench: contest problems, as programs on standard input or as LeetCode's methods."""

import json
from collections.abc import Iterator
from itertools import islice

from pydantic import Json

from .dataset import Contents, Dataset, Request
from .download import Download
from .exercise import Exercise, File
from .judges.cases import CONTEST, Case, ContestCases, unpacked
from .python_stubs import STUB_FILE, docstring, parse, public_tests
from .records import Record, read_problems
from .sources import Source
from .splits import divided, shuffled

MAX_PUBLIC_CASES, MAX_CASE_CHARS = 10, 10_000
"""For guiding the search. The judge runs them all."""
CHECKED_AT_ONCE_CHARS = 100_000
"""Larger private tests are not unpacked until they are needed."""

_URL = (
    "https://huggingface.co/datasets/livecodebench/code_generation_lite/resolve/"
    "0fe84c3912ea0c4d4a78037083943e8f0c4dd505"
)
SOURCE = Source(
    "livecodebench",
    ("test*.jsonl",),
    (Download(f"{_URL}/test5.jsonl"), Download(f"{_URL}/test6.jsonl")),
)

# The publisher's judge imports much of the standard library unseen. Here the file says so itself.
_IMPORTS = """\
import bisect
import heapq
import itertools
import math
import sys
from collections import Counter, defaultdict, deque
from typing import List, Optional
"""


class Metadata(Record):
    func_name: str | None = None


class LiveCodeBenchRecord(Record):
    question_id: str
    question_title: str = ""
    question_content: str
    difficulty: str = ""
    starter_code: str = ""
    public_test_cases: Json[list[Case]] | list[Case]
    private_test_cases: str | None = None
    metadata: Json[Metadata] | Metadata = Metadata()


def load(request: Request) -> Contents:
    problems = read_problems(request.name, SOURCE.files(request), LiveCodeBenchRecord, _exercise)
    return Contents(divided(shuffled(problems)))


def _exercise(record: LiveCodeBenchRecord, _: int) -> Exercise:
    method, private = record.metadata.func_name, record.private_test_cases or ""
    has_private = len(private) > CHECKED_AT_ONCE_CHARS or unpacked(private)
    if not (record.public_test_cases or has_private):
        raise ValueError("it has no tests, so nothing could judge it. Remove it.")
    if bool(method) != bool(record.starter_code.strip()):
        raise ValueError("`starter_code` and the `func_name` of `metadata` go together. Mend it.")

    if method:
        indent, head, tail = " " * 8, record.starter_code.rstrip(), ""
        asserts = _calls(method, record.public_test_cases)
    else:
        indent, head, tail = (
            " " * 4,
            "def solve():",
            '\n\nif __name__ == "__main__":\n    solve()\n',
        )
        asserts = _runs(record.public_test_cases)
    above = f"{_IMPORTS}\n\n{head}\n{docstring(record.question_content, indent)}{indent}pass"
    parse(above, "starter_code")
    return Exercise(
        id=record.question_id,
        file=File(STUB_FILE, f"{above}\n{tail}"),
        cursor=len(above),
        judge=ContestCases(record.question_id, method, tuple(record.public_test_cases), private),
        public_tests=public_tests("from contest import printed", *_few(asserts)),
        support=(File(CONTEST.name, CONTEST.read_text(encoding="utf-8")),),
        texts=(
            ("text", record.question_content),
            ("title", record.question_title),
            ("difficulty", record.difficulty),
            ("entry_point", method or "solve"),
        ),
    )


def _runs(cases: list[Case]) -> Iterator[str]:
    return (f"assert printed(solve, {it.input!r}) == {it.output.strip()!r}" for it in cases)


def _calls(method: str, cases: list[Case]) -> Iterator[str]:
    for case in cases:
        try:
            *arguments, expected = map(json.loads, [*case.input.strip().split("\n"), case.output])
        except ValueError as error:
            raise ValueError(f"a public test holds invalid JSON ({error}). Mend it.") from None
        call = f"Solution().{method}({', '.join(map(repr, arguments))})"
        # The judge takes a tuple for a list.
        yield f"assert {f'list({call})' if isinstance(expected, list) else call} == {expected!r}"


def _few(asserts: Iterator[str]) -> Iterator[str]:
    return islice((it for it in asserts if len(it) <= MAX_CASE_CHARS), MAX_PUBLIC_CASES)


LIVECODEBENCH = Dataset("Contest problems in Python", "deep", load)
