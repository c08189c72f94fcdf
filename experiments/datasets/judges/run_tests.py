"""Runs in the sandbox: solution.py, then tests.py. It reports a pass only after the last test."""

import os
import sys
import traceback
from pathlib import Path
from types import ModuleType


def run_tests() -> None:
    solution = sys.modules["solution"] = ModuleType("solution")
    exec(compile(Path("solution.py").read_text(), "solution.py", "exec"), vars(solution))
    names = dict(vars(solution))
    exec(compile(Path("tests.py").read_text(), "tests.py", "exec"), names)


def describe(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [it.line for it in frames if it.filename == "tests.py"]
    what = traceback.format_exception_only(error)[-1].strip()[:200]
    return f"{what} in `{lines[-1]:.200}`" if lines else what


if __name__ == "__main__":
    with Path(os.environ.pop("TREECODER_REPORT")).open("a") as report:
        print("started", file=report, flush=True)
        try:
            run_tests()
            report.write("passed")
        except BaseException as error:
            report.write(describe(error))
    os._exit(0)  # A thread that the answer left running must not hold the verdict up.
