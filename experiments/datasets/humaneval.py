"""HumanEval: Python functions from docstrings. Only the docstring's own examples are public."""

import ast
from dataclasses import replace

from .dataset import Contents, Dataset, Request
from .docstring_examples import asserts_in, true_ones
from .download import Download, github
from .exercise import Exercise, File
from .judges import PythonTests
from .python_stubs import STUB_FILE, parse, public_tests
from .records import Record, read_problems
from .sources import Source
from .splits import divided

_URL = github("openai/human-eval", "6d43fb980f9fee3c892a914eda09951f772ad10d")
SOURCE = Source("humaneval", ("HumanEval.jsonl",), (Download(f"{_URL}/data/HumanEval.jsonl.gz"),))


class CheckedRecord(Record):
    """What HumanEval shares with the sets that were cut from it."""

    task_id: str
    prompt: str
    canonical_solution: str
    entry_point: str
    test: str

    @property
    def judge(self) -> PythonTests:
        return PythonTests((f"{self.test}\ncheck({self.entry_point})\n",))


class HumanEvalRecord(CheckedRecord):
    suffix: str | None = None


def load(request: Request) -> Contents:
    problems = read_problems(request.name, SOURCE.files(request), HumanEvalRecord, _exercise)
    claims = [(it.reference or "", asserts_in(it.file.text, _function(it))) for it in problems]
    examples = true_ones(claims, sandboxed=request.configuration.settings.sandbox != "none")
    # Even an empty file of tests is named, or `tests` would fall back on the false examples.
    problems = [
        replace(problem, public_tests=public_tests(*asserts))
        for problem, asserts in zip(problems, examples, strict=True)
    ]
    return Contents(divided(problems))


def _exercise(record: HumanEvalRecord, _: int) -> Exercise:
    if record.suffix is not None:
        raise ValueError("it has a `suffix`, so it is for infilling. Use humaneval-infilling.")
    function = (parse(record.prompt.rstrip() + "\n", "prompt").body or [None])[-1]
    if not isinstance(function, ast.FunctionDef) or function.name != record.entry_point:
        raise ValueError(f"`prompt` does not end in the function {record.entry_point}. Mend it.")

    # One function has an import above its docstring, and so would not count as a stub.
    lines = record.prompt.rstrip().split("\n")
    imports = [it for it in function.body if isinstance(it, ast.Import | ast.ImportFrom)]
    kept = [it for n, it in enumerate(lines, 1) if all(n != node.lineno for node in imports)]
    indent = lines[function.body[0].lineno - 1][: function.body[0].col_offset]
    stub = "\n".join([*map(ast.unparse, imports), *kept, f"{indent}pass\n"]).lstrip("\n")
    texts = [it.value for it in function.body if isinstance(it, ast.Expr)]
    text = next((str(it.value).strip() for it in texts if isinstance(it, ast.Constant)), "")
    return Exercise(
        id=record.task_id,
        file=File(STUB_FILE, stub),
        cursor=len(stub) - 1,
        judge=record.judge,
        reference=record.prompt + record.canonical_solution,
        texts=(("text", text), ("prompt", record.prompt), ("entry_point", function.name)),
    )


def _function(problem: Exercise) -> str:
    return problem.fields["entry_point"]


HUMANEVAL = Dataset("Python functions from their docstrings", "deep", load)
