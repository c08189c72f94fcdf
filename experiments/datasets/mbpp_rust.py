"""MultiPL-E's MBPP in Rust. The first assert guides the search, and all of them judge it."""

import re
from typing import Literal

from .dataset import Contents, Dataset, Request
from .download import Download, github
from .exercise import Exercise, File
from .judges import RustTests
from .records import Record, read_problems
from .rust_stubs import STUB_FILE, TEST_FILE, as_tests
from .sources import Source
from .splits import divided

_URL = github("nuprl/MultiPL-E", "cd89cd52452e50b075cce51611a108413f091b5a")
SOURCE = Source(
    "multipl-e-rust",
    ("mbpp-rs-reworded.jsonl", "mbpp-rs*.jsonl"),
    (Download(f"{_URL}/prompts/mbpp-rs-reworded.jsonl"),),
)

_TESTS = re.compile(
    r"\s*\}\s*fn main\(\) \{\s*let candidate = (?P<function>\w+);"
    r"(?P<asserts>\s*(?P<first>assert.*?\);)\s*(?:\n\s*assert.*)?)\}\s*",
    re.DOTALL,
)


class MultiplRecord(Record):
    name: str
    language: Literal["rs"] = "rs"
    prompt: str
    """It ends with the function's opening brace."""
    tests: str
    """It starts with the closing one."""


def load(request: Request) -> Contents:
    problems = read_problems(request.name, SOURCE.files(request), MultiplRecord, _exercise)
    return Contents(divided(problems))


def _exercise(record: MultiplRecord, _: int) -> Exercise:
    tests = _TESTS.fullmatch(record.tests)
    if tests is None or not record.prompt.rstrip().endswith("{"):
        raise ValueError(
            "`prompt` must open a function, and `tests` must close it and hold a `main` that "
            "starts with `let candidate =`. Give --data one of MultiPL-E's Rust files."
        )
    function, head = tests["function"], record.prompt.rstrip() + "\n    todo!()"
    first = re.sub(r"\bcandidate\(", f"{function}(", tests["first"], count=1)
    text = "\n".join(re.findall(r"(?m)^/// ?(.*)", record.prompt))
    return Exercise(
        id=record.name,
        file=File(STUB_FILE, head + "\n}\n"),
        cursor=len(head),
        judge=RustTests((as_tests(f"let candidate = {function};{tests['asserts']}"),)),
        public_tests=File(TEST_FILE, as_tests(first)),
        texts=(("text", text), ("entry_point", function)),
    )


MBPP_RUST = Dataset("Short Rust functions", "deep", load)
