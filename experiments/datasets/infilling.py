"""HumanEval with a line or a span cut out of each solution, to be filled in inline mode."""

import re

from .dataset import Contents, Dataset, Request
from .download import Download, github
from .exercise import Exercise, File
from .humaneval import CheckedRecord
from .python_stubs import STUB_FILE
from .records import read_problems
from .sources import Source
from .splits import divided, shuffled

_FILE = "HumanEval-SingleLineInfilling.jsonl"
_URL = github("openai/human-eval-infilling", "88062ff9859c875d04db115b698ed4b0f0395170")
SOURCE = Source("humaneval-infilling", (_FILE,), (Download(f"{_URL}/data/{_FILE}.gz"),))


class InfillingRecord(CheckedRecord):
    suffix: str


def load(request: Request) -> Contents:
    problems = read_problems(request.name, SOURCE.files(request), InfillingRecord, _exercise)
    return Contents(divided(shuffled(problems), family=_task))


def _exercise(record: InfillingRecord, _: int) -> Exercise:
    before, middle, after = record.prompt, record.canonical_solution, record.suffix
    if before.endswith("\n") and middle.endswith("\n"):
        # Whole lines are missing. An editor would be on an empty one, after its indentation.
        before, after = before + middle.removesuffix(middle.lstrip(" \t")), "\n" + after
    return Exercise(
        id=record.task_id,
        file=File(STUB_FILE, before + after),
        cursor=len(before),
        judge=record.judge,
        reference=record.prompt + middle + record.suffix,
        texts=(("before", before), ("after", after), ("entry_point", record.entry_point)),
    )


def _task(problem: Exercise) -> str:
    """The holes of one task show each other's answers."""
    task = re.search(r"HumanEval/\d+", problem.id)
    return task[0] if task else problem.fields["entry_point"]


INFILLING = Dataset("Missing lines of Python functions", "inline", load)
