"""Run the demo, the tests or the linters in .venv, which is made first. It needs only Python.

    python3 tasks.py demo|test|pytest|lint|install|wheel        (on Windows: py tasks.py ...)

Further arguments go to the demo's server or to pytest, and the variable PIP_FLAGS to pip.
"""

import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PROJECT, CONSTRAINTS = ROOT / "pyproject.toml", ROOT / ".ci/constraints.txt"


def run(*command: object, **variables: str) -> None:
    """Run a command in the clone, and exit with its status if it fails."""
    words = [str(it) for it in command]
    print(*words, flush=True)
    status = subprocess.call(words, cwd=ROOT, env={**os.environ, **variables})
    if status:
        sys.exit(status)


def install() -> None:
    """Make .venv, unless it is newer than the requirements."""
    mark = VENV / "installed"
    if mark.exists() and mark.stat().st_mtime >= PROJECT.stat().st_mtime:
        return
    (oldest,) = re.findall(r'requires-python = ">=3\.(\d+)"', PROJECT.read_text("utf-8"))
    if sys.version_info < (3, int(oldest)):
        sys.exit(f"{sys.executable} is too old. Run this with Python 3.{oldest} or later.")
    run(sys.executable, "-m", "venv", VENV)
    pip = (PYTHON, "-m", "pip", "install")
    run(*pip, "pip>=26")  # The one that comes with Python 3.11 takes twice as long to resolve.
    flags = shlex.split(os.environ.get("PIP_FLAGS", ""), posix=os.name != "nt")
    run(*pip, *flags, "--constraint", CONSTRAINTS, "--editable", ".[dev]")
    mark.touch()


def demo(*arguments: str) -> None:
    install()
    run(PYTHON, "-X", "utf8", "examples/demo.py", *arguments)


def pytest(*arguments: str) -> None:
    install()
    workers = [
        "--numprocesses=auto",
        "--maxprocesses=4",
        "--dist=loadfile",
        "--no-loadscope-reorder",
    ]
    command = (PYTHON.with_name("pytest"), *workers, "--durations=20", *arguments)
    run(*command, OMP_NUM_THREADS="1", PYTHONUTF8="1")


def lint() -> None:
    install()
    run(PYTHON.with_name("ruff"), "check")
    run(PYTHON.with_name("ruff"), "format", "--check")
    run(*(() if os.name == "nt" else ("nice", "-n", "19")), PYTHON.with_name("pyright"))
    run(PYTHON.with_name("lint-imports"))


def test(*arguments: str) -> None:
    """The linters get the time in which the tests wait."""
    install()
    with ThreadPoolExecutor() as pool:
        linting = pool.submit(lint)
        pytest(*arguments)
        linting.result()


def wheel() -> None:
    """Build the wheel that the VS Code extension ships. It needs no .venv."""
    dist = "editor-clients/vscode/dist"
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", dist, ".")


TASKS = {it.__name__: it for it in (demo, test, pytest, lint, install, wheel)}

if __name__ == "__main__":
    name, *arguments = sys.argv[1:] or [""]
    if name not in TASKS or (arguments and name not in ("demo", "test", "pytest")):
        sys.exit(__doc__)
    TASKS[name](*arguments)
