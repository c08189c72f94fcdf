"""What docs/limits.md promises of the server's process, its disk and its network."""

import asyncio
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.mock_hub import MockHub
from treecoder.headless import Editor

COMMAND = (sys.executable, str(Path(__file__).with_name("faulty.py")))
PATIENT = {"inline": {"budget_ms": 120_000}}
FOLDERS = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE")

needs_bwrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


def scenario(test):
    @functools.wraps(test)
    def run(*args, **options):
        asyncio.run(asyncio.wait_for(test(*args, **options), 120))

    return run


@pytest.fixture
def home(tmp_path):
    for name in "home", "tmp":
        (tmp_path / name).mkdir()
    return tmp_path / "home"


@pytest.fixture
def hub(tmp_path):
    (folder := tmp_path / "model").mkdir()
    for name in "config.json", "model.safetensors":
        (folder / name).write_text(name)
    with MockHub(folder) as hub:
        yield hub


@pytest.fixture
def start(tmp_path, home, hub):
    env = dict.fromkeys(FOLDERS, str(home))
    env |= {"TMPDIR": str(tmp_path / "tmp"), "HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0"}
    return lambda *wrapper, **settings: Editor(
        None, PATIENT | settings, command=(*wrapper, *COMMAND, "serve"), env=env
    )


def on_a_full_disk(home, free_kb=0):
    """Nothing can be written but in `home`, which has so much room."""
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--size", str(1024 * (4 + free_kb))]
    fill = 'head -c 4096 /dev/zero > "$0/ballast" && exec "$@"'
    return ["bwrap", *mounts, "--tmpfs", str(home), "sh", "-c", fill, str(home)]


async def best(editor, text="x="):
    return (await editor.open("untitled:1", "python", text).ask())[0]


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def family(editor):
    return psutil.Process(editor.process.pid).children(recursive=True)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("ending", ["pipe closed", "process gone", "signals"])
@scenario
async def test_it_leaves_nothing_behind_though_a_search_is_stuck(
    start, tmp_path, monkeypatch, ending
):
    window = subprocess.Popen(["sleep", "600"])
    as_window = SimpleNamespace(environ=os.environ, getpid=lambda: window.pid)
    monkeypatch.setattr("treecoder.headless.editor.os", as_window)
    editor = await start().__aenter__()
    left = [psutil.Process(window.pid), server := psutil.Process(editor.process.pid)]
    try:
        await editor.ready()
        assert await best(editor) == "1"
        search = asyncio.create_task(best(editor, "stuck\nx="))
        await until(lambda: "sleep" in [it.name() for it in family(editor)])
        left += (children := family(editor))
        for child in children:
            child.suspend()  # So that none ends by itself.
        if ending == "pipe closed":
            editor.process.stdin.close()
        elif ending == "process gone":
            window.kill()
            window.wait()
        while editor.process.returncode is None:
            if ending == "signals":  # Again and again, so also while it leaves.
                with suppress(psutil.NoSuchProcess):
                    server.send_signal(signal.SIGTERM)
                    server.send_signal(signal.SIGHUP)
            await asyncio.sleep(0.005)
        search.cancel()
        await until(lambda: all(map(has_ended, children)))
        assert editor.process.returncode == 1
        assert not [*(tmp_path / "tmp").iterdir()]
    finally:
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        window.wait()
        await editor.stop()


@scenario
async def test_of_two_editors_one_works_on_when_the_others_server_is_killed(start, home):
    async with start() as first, start() as second:
        await asyncio.gather(first.ready(), second.ready())
        assert await asyncio.gather(best(first), best(second)) == ["1", "1"]
        checkers = family(first)
        first.process.kill()
        await first.process.wait()
        await until(lambda: all(map(has_ended, checkers)))
        assert await best(second, "\nx=") == "1"
    lines = next(home.rglob("server.log")).read_text().splitlines()
    assert {int(it.split()[2]) for it in lines} == {first.process.pid, second.process.pid}


@scenario
async def test_a_model_is_downloaded_once_the_network_is_back(start, hub):
    async with start(model="a/model") as editor:
        with pytest.raises(RuntimeError, match="out of reach"):
            await editor.ready()
        hub.open()
        await editor.ready()
        assert await best(editor) == "1"


@needs_bwrap
@scenario
async def test_a_read_only_home_costs_only_the_log_and_downloads(start, home, hub):
    hub.open()
    mounts = "--dev-bind", "/", "/", "--ro-bind", str(home), str(home)
    async with start("bwrap", *mounts) as editor:
        await editor.ready()
        assert await best(editor) == "1"
        editor.configure({"model": "a/model"})
        with pytest.raises(RuntimeError, match=r"Read-only file system.*set HF_HUB_CACHE"):
            await editor.ready()
    assert "".join(editor.log).count("There will be no log file") == 1


@needs_bwrap
@scenario
async def test_on_a_full_disk_the_other_checks_decide(start, home, hub):
    hub.open()
    async with start(*on_a_full_disk(home)) as editor:
        await editor.ready()
        assert await best(editor) == "nope"
        assert editor.statuses[-1].checks == ["syntax"]
        assert "Make room on the disk" in editor.statuses[-1].message
        editor.configure({"model": "a/model"})
        with pytest.raises(RuntimeError, match=r"No space left on device.*set HF_HUB_CACHE"):
            await editor.ready()
    stderr = "".join(editor.log)
    assert stderr.count("server.log will lack some lines") == 1 and "Traceback" not in stderr


@needs_bwrap
def test_on_a_full_disk_the_doctor_says_so(home):
    doctor = [*on_a_full_disk(home), *COMMAND, "doctor", "--json", "--set=python.checker=pyrefly"]
    run = subprocess.run(doctor, cwd=home.parent, capture_output=True, text=True)
    found = {it["name"]: it for it in json.loads(run.stdout)["checks"]}
    assert all("Make room" in str(found[name]) for name in ("python", "rust types", "sandbox"))


SAVE = """
import os, pathlib, sys
from treecoder.completion.saving import save

os.chdir(sys.argv[1])
(file := pathlib.Path("a.py")).write_bytes(old := b"old")
for new_kb in 12, 8:  # No room for a draft; then room for it, but not for a copy in place.
    try:
        save(file, old=old, new=b"n" * 1024 * new_kb)
    except OSError as error:
        print(error.strerror, file.read_bytes() == old, sorted(os.listdir()))
    os.link(file, f"{new_kb}.py")
"""


@needs_bwrap
def test_on_a_full_disk_a_file_keeps_its_old_text(home):
    command = [*on_a_full_disk(home, free_kb=12), sys.executable, "-c", SAVE, home]
    assert subprocess.run(command, capture_output=True, text=True).stdout.splitlines() == [
        "No space left on device True ['a.py', 'ballast']",
        "No space left on device True ['12.py', 'a.py', 'ballast']",
    ]
