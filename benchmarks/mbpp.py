"""Deep mode on MBPP: guided by a problem's first assert, and judged by all of them.

Run nothing else meanwhile: `python -m benchmarks.mbpp --data DIR`.
"""

import argparse
import ast
import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from treecoder.cli.flags import overrides
from treecoder.completion import Cursor, configure, implement
from treecoder.completion.loading import ModelRecipe
from treecoder.constraints import LANGUAGES, NotReady, Site, Workspace
from treecoder.engine import Model, Outcome

from .report import Row, print_table

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
BUDGET_S = 12
TESTS = "test_solution.py"
SPLITS = {"test": range(11, 511), "validation": range(511, 601), "training": range(601, 975)}
SIDES = {
    "Deep mode": {},
    "One sample": {"deep": {"strategy": "sampling", "width": 1, "constraints": []}},
    "Greedy": {"deep": {"strategy": "distinct", "width": 1, "constraints": []}},
}
"""All read the same prompt. The sample is drawn at deep mode's temperature."""


@dataclass(frozen=True)
class Problem:
    task_id: int
    stub: str
    """A file that ends in the function, with the problem's text as its docstring."""
    setup: str
    asserts: tuple[str, ...]

    def tests(self, count: int | None = None) -> str:
        return "\n".join(["from solution import *", self.setup, *self.asserts[:count], ""])


@dataclass(frozen=True)
class Attempt:
    solved: bool
    answered: bool
    seconds: float
    candidates: int


def read_problems(data: Path, split: str, count: int) -> list[Problem]:
    records = map(json.loads, (data / "mbpp" / "mbpp.jsonl").read_text("utf-8").splitlines())
    return [_problem(it) for it in records if it["task_id"] in SPLITS[split]][:count]


def _problem(record: Mapping[str, Any]) -> Problem:
    """Of the reference solution, only the signature is shown, and classes that the tests build."""
    setup, asserts = record["test_setup_code"].replace("\r", ""), tuple(record["test_list"])
    words = re.findall(r"\w+", f"{asserts[0]} {setup}")
    named = [it for it in ast.parse(record["code"]).body if getattr(it, "name", None) in words]
    functions = [it for it in named if isinstance(it, ast.FunctionDef)]
    function = min(functions, key=lambda it: words.index(it.name))
    function.body = [ast.Expr(ast.Constant(record["text"].strip())), ast.Pass()]
    given = [it for it in named if it.name != function.name]
    stub = "\n\n\n".join(map(ast.unparse, [*given, function])) + "\n"
    return Problem(record["task_id"], stub, setup, asserts)


def attempt(
    model: Model, problem: Problem, folder: Path, settings: Mapping[str, Any], seed: int
) -> Attempt:
    """`folder` is the workspace. With one for all problems, the type checker starts once."""
    file = _write(folder, problem.stub, problem.tests(1))
    cursor = Cursor(problem.stub[:-1], "\n", file)
    started = time.monotonic()
    result = implement(model, cursor, configure([folder], settings, trusted=True), seed=seed)
    seconds = time.monotonic() - started
    solved = bool(result.patch and passes(problem, result.patch.applied(problem.stub)))
    return Attempt(solved, bool(result.patch), seconds, result.candidates)


def _write(folder: Path, stub: str, tests: str) -> Path:
    (folder / TESTS).write_text(tests, "utf-8")
    (file := folder / "solution.py").write_text(stub, "utf-8")
    return file


@cache
def passes(problem: Problem, source: str) -> bool:
    """Does a whole file pass all the asserts, in the sandbox?"""
    with TemporaryDirectory() as name:
        folder = Path(name)
        file = _write(folder, problem.stub, problem.tests())
        workspace = Workspace(folder, trusted=True)
        site = Site("", path=file, workspace=workspace, stub=problem.stub, tests=(folder / TESTS,))
        judge = LANGUAGES["python"].constraints["tests"](site)
        verdict = judge.finish(judge.extend(judge.start(), source.encode())[0])
    if verdict.outcome is Outcome.UNAVAILABLE:
        raise NotReady(verdict.reason)
    return verdict.outcome is Outcome.PASSED


def measure(
    data: Path,
    problems: int = 50,
    budget_s: float = BUDGET_S,
    *,
    split: str = "test",
    assignments: Sequence[str] = (),
    seed: int = 0,
) -> None:
    """Print a line for each problem, then deep mode against each baseline."""
    own = {"model": MODEL, "deep": {"budget_ms": round(1000 * budget_s)}}
    settings = {"benchmark": own} | overrides(None, list(assignments))
    model = ModelRecipe.of(configure([], settings).settings).load(lambda message: None)
    found: dict[str, list[Attempt]] = {side: [] for side in SIDES}
    with TemporaryDirectory() as folder:
        for problem in read_problems(data, split, problems):
            # Only the first side pays for reading the prompt, and that is deep mode.
            for side, table in SIDES.items():
                chosen, draws = settings | {side: table}, seed + problem.task_id
                found[side].append(attempt(model, problem, Path(folder), chosen, draws))
            print(problem.task_id, *map(_so_far, found, found.values()), sep=" | ", flush=True)
    ours, *baselines = SIDES
    title = f"{len(found[ours])} MBPP {split} problems, {budget_s:g} s each"
    for baseline in baselines:
        print_table(title, (ours, baseline), _rows(found[ours], found[baseline]))


def _so_far(side: str, attempts: list[Attempt]) -> str:
    last, solved = attempts[-1], sum(it.solved for it in attempts)
    mark = "✓" if last.solved else "✗"
    return f"{side} {mark} {solved}/{len(attempts)}, {last.candidates} in {last.seconds:.1f} s"


def _rows(*sides: list[Attempt]) -> Iterator[Row]:
    yield Row("Solved: all asserts pass", [sum(it.solved for it in side) for side in sides])
    yield Row("Answered", [sum(it.answered for it in side) for side in sides])
    yield Row("Candidates", [sum(it.candidates for it in side) for side in sides])
    yield Row("Seconds in all", [sum(it.seconds for it in side) for side in sides])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.mbpp", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="a folder with mbpp/mbpp.jsonl in it")
    add("--problems", type=int, default=50, help="how many, from the start of the split")
    add("--budget-s", type=float, default=BUDGET_S, help="for each problem")
    add("--split", choices=SPLITS, default="test")
    add("--set", action="append", default=[], dest="assignments", metavar="KEY=VALUE")
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    if not (options.data / "mbpp" / "mbpp.jsonl").is_file():
        parser.error(f"{options.data} does not hold mbpp/mbpp.jsonl")
    measure(**vars(options))


if __name__ == "__main__":
    main()
