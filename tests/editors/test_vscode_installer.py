"""The parts of the VS Code installer that need no window, run by Node.js."""

import json
import os
import runpy
import shutil
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path, PureWindowsPath

import pytest

from tests.editors.installing import write_wheel

ROOT = Path(__file__).parents[2]
EXTENSION = ROOT / "editor-clients/vscode"
MAX_PATH = 259
PRELUDE = """
import { Layout } from "./layout";
import { missingWheel, PipProgress, unreachableIndex } from "./pip";
import { usablePythons } from "./pythons";
import { runPython } from "./run-python";
const given = JSON.parse(process.argv[2]);
const output = { info() {}, warn() {} };
const options = { cwd: ".", signal: new AbortController().signal, output };
"""


@pytest.fixture
def evaluate(tmp_path):
    """Gives what a function body returns. It finds the keyword arguments in `given`."""
    node, esbuild = shutil.which("node"), EXTENSION / "node_modules/.bin/esbuild"
    if not (node and esbuild.exists()):
        pytest.skip("needs node and the npm packages, which .ci/install-vscode installs")

    def evaluate(body, path=os.environ["PATH"], **given):
        code = f"{PRELUDE}(async () => {{ {body} }})().then(it => console.log(JSON.stringify(it)))"
        command = [esbuild, "--bundle", "--platform=node", f"--outfile={tmp_path / 'main.js'}"]
        subprocess.run(command, input=code, text=True, cwd=EXTENSION / "src", check=True)
        # None of the user's settings for pip, so that it asks only the index that a test names.
        variables = {"PATH": str(path), "PIP_CONFIG_FILE": os.devnull}
        command = [node, "main.js", json.dumps(given)]
        return json.loads(subprocess.check_output(command, cwd=tmp_path, env=variables))

    return evaluate


def pip_install(folder, *arguments):
    quiet = ["--disable-pip-version-check", "--no-cache-dir", "--no-compile", "--retries=1"]
    flags = [*quiet, "--only-binary=:all:", "--progress-bar=raw", f"--target={folder / 'target'}"]
    return {"python": sys.executable, "args": ["-m", "pip", "install", *flags, *arguments]}


def test_on_windows_every_installed_file_has_a_path_within_the_limit(evaluate):
    lending = runpy.run_path(str(ROOT / ".ci/lend_dependencies.py"))
    records = (it.read_text("RECORD") for it in lending["closure"](lending["declared"]([])))
    longest = max((line.split(",")[0] for it in records for line in it.splitlines()), key=len)
    home = PureWindowsPath(r"C:\Users", "twenty-letters-at-most.DOMAIN")
    storage = home / r"AppData\Roaming\Code\User\globalStorage\treecoder.treecoder"
    prefix = evaluate(
        'return new Layout("win32").environmentPrefix(given.storage, given.home)',
        storage=str(storage),
        home=str(home),
    )
    assert len(str(PureWindowsPath(f"{prefix}XXXXXX", "Lib/site-packages", longest))) <= MAX_PATH
    assert PureWindowsPath(prefix).is_relative_to(home)


@pytest.mark.parametrize(
    ("platform", "python", "program"),
    [
        ("win32", r"C:\conda\envs\shop\python.exe", r"C:\conda\envs\shop\Scripts\treecoder"),
        ("win32", r"C:\shop\.venv\Scripts\python.exe", r"C:\shop\.venv\Scripts\treecoder"),
        ("darwin", "/opt/conda/bin/python", "/opt/conda/bin/treecoder"),
    ],
)
def test_the_server_is_looked_for_where_an_interpreter_installs(
    evaluate, platform, python, program
):
    body = 'return new Layout(given.platform).programsOf(given.python, "treecoder")'
    assert program in evaluate(body, platform=platform, python=python)


def test_each_kind_of_python_on_path_is_tried_once(evaluate, tmp_path):
    (programs := tmp_path / "my programs").mkdir()
    for name in "python3", "python3.11":
        (programs / name).symlink_to(sys.executable)
    other = f'_PYTHON_HOST_PLATFORM=linux-other exec "{sys.executable}" "$@"'
    for name, script in ("python3.99", other), ("python", "exit 1"), ("python3-config", "exit"):
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    body = """const names = [];
        for await (const it of usablePythons(["/no/python"], options)) names.push(it.name);
        return names"""
    own, other = evaluate(body, path=programs)
    assert own.startswith(f"Python 3.{sys.version_info.minor} (cpython, ")
    assert other.endswith("linux-other)")


def test_pips_output_becomes_a_few_plain_steps(evaluate, tmp_path):
    wheels, weights = tmp_path / "wheels", tmp_path / "weights"
    weights.write_bytes(b"0" * 3_000_000)
    write_wheel(wheels, "shop", "1.0", requires=["big_one"], script=weights)
    write_wheel(wheels, "big_one", "2.0", script=weights)
    handler = partial(SimpleHTTPRequestHandler, directory=wheels)
    with HTTPServer(("127.0.0.1", 0), handler) as index:
        threading.Thread(target=index.serve_forever, daemon=True).start()
        links = f"--find-links=http://127.0.0.1:{index.server_port}/"
        body = """const progress = new PipProgress();
            const lines = await runPython(given.python, given.args, options);
            return lines.flatMap((it) => progress.read(it) ?? [])"""
        steps = evaluate(body, **pip_install(tmp_path, "--no-index", links, "shop"))
        index.shutdown()
    assert steps[0] == "Downloading shop (0 MB in all so far)"
    assert steps[-2:] == ["Downloading big_one (6 MB in all so far)", "Unpacking 2 packages"]


def test_a_missing_wheel_is_told_from_an_index_that_is_away(evaluate, tmp_path):
    body = """const error = await runPython(given.python, given.args, options).catch((it) => it);
        return [missingWheel(error), unreachableIndex(error)]"""
    write_wheel(tmp_path, "shop", "1.0", requires=["torch>=2.7"])
    offline = pip_install(tmp_path, "--no-index", f"--find-links={tmp_path}", "shop")
    assert evaluate(body, **offline) == ["torch", False]
    (tmp_path / "limits.txt").write_text("torch<3")  # pip then reports a conflict.
    offline["args"].append("--constraint=limits.txt")
    assert evaluate(body, **offline) == ["torch", False]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        away = f"--index-url=http://127.0.0.1:{closed.getsockname()[1]}/"
        assert evaluate(body, **pip_install(tmp_path, away, "torch")) == [None, True]
