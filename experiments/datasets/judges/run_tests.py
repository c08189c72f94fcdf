"""Run solution.py, then the files of tests. A pass is reported only after the last test."""

import os
import sys
import traceback
from pathlib import Path
from types import FunctionType, ModuleType


def run_tests(files: list[str]) -> None:
    assert files, "there are no tests"
    sys.path.append(str(Path.cwd()))
    solution = sys.modules["solution"] = ModuleType("solution")
    exec(compile(Path("solution.py").read_bytes(), "solution.py", "exec"), vars(solution))
    for file in files:
        names = {**vars(solution), "__name__": "__main__"}
        exec(compile(Path(file).read_bytes(), file, "exec"), names)
        for name, test in list(names.items()):
            is_own = isinstance(test, FunctionType) and test.__code__.co_filename == file
            if is_own and name.startswith("test"):
                test()


def describe(error: BaseException, files: list[str]) -> str:
    lines = [it.line for it in traceback.extract_tb(error.__traceback__) if it.filename in files]
    what = traceback.format_exception_only(error)[-1].strip()[:200]
    return f"{what} in `{lines[-1]:.200}`" if lines else what


if __name__ == "__main__":
    files = sys.argv[1:]
    report_file = Path(os.environ.pop("TREECODER_REPORT"))
    with report_file.open("a", encoding="utf-8", errors="replace") as report:
        print("started", file=report, flush=True)
        try:
            run_tests(files)
            report.write("passed")
        except BaseException as error:
            report.write(describe(error, files))
    os._exit(0)  # A thread that the answer left running must not hold the verdict up.
