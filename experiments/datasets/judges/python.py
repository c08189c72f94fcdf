"""Judge Python by tests that must be seen to reach their end."""

import warnings
from dataclasses import dataclass
from pathlib import Path

from ....constraints.sandbox import Limits
from ...problem import ExperimentError, Grade
from .judge import court, python

_RUNNER = Path(__file__).with_name("run_tests.py")


@dataclass(frozen=True)
class PythonTests:
    tests: str
    """Statements that see the answer's names. The `test_` functions among them are then called."""
    seconds: float = 30

    def grade(self, source: str, *, sandboxed: bool) -> Grade:
        if fault := syntax_fault(source):
            return Grade(False, False, fault)
        files = {"solution.py": source, "tests.py": self.tests}
        with court(files, [*python().paths, _RUNNER], sandboxed=sandboxed) as place:
            run = place.run_python(_RUNNER, limits=Limits(self.seconds))
        started, _, verdict = run.report.partition("\n")
        if not (started or run.breach):
            raise ExperimentError(f"The judge's Python did not start: {run.output or run.ending}")
        if verdict == "passed" and not run.breach:
            return Grade(True, True)
        has_failed = verdict and not run.breach
        return Grade(False, True, verdict if has_failed else f"{run.ending} before the tests ended")


def syntax_fault(source: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "solution.py", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"{type(error).__name__}: {error}"
    return None
