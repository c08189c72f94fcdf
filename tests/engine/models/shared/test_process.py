"""The model process, as its clients see it."""

import gc
import json
import pickle
import random
import shutil
import signal
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from tests.engine.models.llama.files import save_gguf
from tests.server.test_faults import has_ended
from treecoder.engine import ModelError, load_model
from treecoder.engine.models.base import Interrupted
from treecoder.engine.models.shared import host, launch

pytestmark = pytest.mark.usefixtures("llama_cpp")  # Its process starts far sooner than torch's.
PATH = (1, 2, 3)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return save_gguf(tmp_path_factory.mktemp("gguf"))[0]


@pytest.fixture(autouse=True)
def folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    yield launch.processes_folder()
    gc.collect()
    shutil.rmtree(launch.processes_folder(), ignore_errors=True)


@pytest.fixture
def load(file):
    def load(sharing="start", model=file, cache_mb=8, **options):
        return load_model(str(model), threads=1, cache_mb=cache_mb, sharing=sharing, **options)

    return load


def records():
    return [json.loads(it.read_text()) for it in launch.processes_folder().glob("*.json")]


def processes():
    return [psutil.Process(it["pid"]) for it in records()]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_it_is_the_same_model_as_ones_own(load):
    own, shared = load("none"), load()
    for name in "description", "max_tokens", "chat", "shares_passes", "has_cache", "is_remote":
        assert getattr(shared, name) == getattr(own, name)
    text = "ab <|im_end|> é"
    assert shared.vocabulary.encode(text) == own.vocabulary.encode(text)
    assert shared.vocabulary.pieces == own.vocabulary.pieces
    assert shared.revision() == own.revision()
    paths = [PATH, (*PATH, 4), (5,)]
    np.testing.assert_array_equal(shared.logprobs(paths), own.logprobs(paths))
    assert shared.logprobs([]) == []
    with pytest.raises(ModelError, match="reads 1 to 2048 tokens"):
        shared.logprobs([(1,) * 3000])


def test_clients_that_start_together_share_one_process(load):
    with ThreadPoolExecutor() as pool:
        first, *others = pool.map(lambda _: load(), range(3))
    first.logprobs([PATH])
    assert len(processes()) == 1 and processes()[0] not in psutil.Process().children(True)
    assert all(it.remembers(PATH) and it.unread_tokens((*PATH, 4)) == 1 for it in others)


def test_a_command_joins_a_process_but_starts_none(load):
    assert load("join").logprobs([PATH]) and not records()
    editor = load()
    load("join").logprobs([PATH])
    assert editor.remembers(PATH)


def test_other_options_files_or_code_get_a_process_of_their_own(load, file, tmp_path, monkeypatch):
    copy = Path(shutil.copy(file, tmp_path))
    models = [load(model=copy), load(model=copy, cache_mb=4)]
    copy.touch()
    models.append(load(model=copy))
    monkeypatch.setattr(launch, "_code", lambda: "another version")
    models.append(load(model=copy))
    assert len(processes()) == len(models)


def test_only_the_user_can_reach_it_and_it_runs_no_pickle(load, folder, tmp_path):
    model = load()
    [record], [process] = records(), processes()
    assert stat.S_IMODE(Path(record["address"]).parent.stat().st_mode) == 0o700
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert not process.net_connections("inet")
    with pytest.raises(AuthenticationError):
        Client(record["address"], authkey=b"wrong")

    class Planted:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with Client(record["address"], authkey=bytes.fromhex(record["key"])) as connection:
        connection.send_bytes(pickle.dumps(Planted()))
        with pytest.raises(EOFError):
            connection.recv_bytes()
    assert model.logprobs([PATH]) and not (tmp_path / "ran").exists()


def test_a_folder_that_others_can_open_is_not_used_and_the_user_is_told(load, folder):
    folder.mkdir(parents=True)
    folder.chmod(0o755)
    model = load()
    assert model.logprobs([PATH]) and not records()
    assert model.notes == (
        f"The model is not shared with other windows: other users can open {folder}.",
    )


def test_a_path_too_long_for_a_socket_is_no_obstacle(load, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ("long" * 30)))
    model = load()
    assert model.logprobs([PATH]) and len(processes()) == 1


def test_it_outlives_its_last_client_for_a_while(load, monkeypatch):
    monkeypatch.setattr(launch, "IDLE_S", 2)
    monkeypatch.setattr("treecoder.engine.models.shared.link.Link._watch", lambda link: None)
    model = load()
    [process] = processes()
    model._link._lease.close()  # As when an editor exits.
    left_at = time.monotonic()
    until(lambda: has_ended(process))
    assert time.monotonic() - left_at >= 2 and not records()


def test_it_ends_at_once_when_its_last_client_takes_another_model(load):
    first, second = load(), load()
    [process] = processes()
    del first
    assert second.logprobs([PATH]) and processes() == [process]
    del second
    until(lambda: has_ended(process))


def test_a_command_does_not_end_a_process_that_waits_for_its_editor(load, monkeypatch):
    monkeypatch.setattr(launch, "IDLE_S", 2)
    editor, command = load(), load("join")
    [process] = processes()
    del editor
    assert command.logprobs([PATH])
    left_at = time.monotonic()
    del command
    until(lambda: has_ended(process))
    assert time.monotonic() - left_at >= 2


def test_a_launcher_that_keeps_its_output_open_is_no_obstacle(load, tmp_path, monkeypatch):
    """As the python.exe of a virtual environment does on Windows."""
    (launcher := tmp_path / "python").write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    model = load()
    assert not model.notes and len(processes()) == 1


def test_a_process_whose_files_were_deleted_ends_and_leaves_its_successor_be(load, folder):
    first = load()
    [old] = processes()
    old.suspend()
    try:
        shutil.rmtree(folder)
        second = load()
        [new] = processes()
    finally:
        old.resume()
    until(lambda: has_ended(old))
    assert first.logprobs([PATH]) and second.logprobs([PATH]) and processes() == [new]


def test_what_it_printed_as_it_crashed_outlasts_the_restart(load, folder):
    model = load()
    [process] = processes()
    process.send_signal(signal.SIGSEGV)
    until(lambda: has_ended(process))
    assert model.logprobs([PATH])
    assert "Segmentation fault" in next(folder.glob("*.log")).read_text()


def test_a_pipe_that_windows_reports_as_broken_stops_its_call():
    def poll():
        raise BrokenPipeError

    assert host._has_spoken(SimpleNamespace(poll=poll))


def test_if_it_dies_another_is_started_and_no_call_is_lost(load):
    steps = []
    first, second = load(report=steps.append), load()
    expected = first.logprobs([PATH])
    for _ in range(2):
        [process] = processes()
        process.kill()
        np.testing.assert_array_equal(second.logprobs([PATH]), expected)
        np.testing.assert_array_equal(first.logprobs([PATH]), expected)
        assert processes() != [process]
    until(lambda: steps.count("") == 2)
    assert sum("starting again" in it for it in steps) == 2


def test_a_process_that_hangs_holds_no_call_past_its_stop(load):
    model = load()
    [process] = processes()
    process.suspend()
    try:
        with pytest.raises(Interrupted):
            model.logprobs([PATH], lambda: True)
        assert not model.remembers(PATH)
    finally:
        process.resume()
    assert len(model.logprobs([(4,), (5,)])) == 2


def test_a_newcomer_does_without_a_process_that_hangs(load, monkeypatch):
    first = load()
    [process] = processes()
    monkeypatch.setattr(launch, "START_S", 0.5)
    process.suspend()
    try:
        editor, command = load(), load("join")
        assert editor.logprobs([PATH]) and command.logprobs([PATH])
    finally:
        process.resume()
    assert "is not shared" in editor.notes[0] and first.logprobs([(4,)])


def test_a_failed_load_is_told_by_the_models_name_and_is_not_kept(
    load, file, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("cut.gguf").write_bytes(file.read_bytes()[:-100])
    with pytest.raises(ModelError, match=r"^Model cut\.gguf could not be loaded"):
        load(model="cut.gguf")
    until(lambda: not records())


@pytest.mark.parametrize("work", ["deep", "idle"])
def test_another_windows_long_work_gives_way_to_a_keystroke(load, work):
    busy, typing, done = load(cache_mb=64), load(cache_mb=64), Event()
    prompts = [tuple(random.Random(n).choices(range(256), k=2000)) for n in range(200)]
    model = busy.when_idle() if work == "idle" else busy
    with ThreadPoolExecutor() as pool:
        long = pool.submit(model.logprobs, prompts, done.is_set, background=work == "deep")
        until(lambda: typing.unread_tokens(min(prompts)) < 2000)
        for n in range(5):
            typing.logprobs([(*PATH, n)])
        assert not long.done()
        done.set()
        assert isinstance(long.exception(), Interrupted)
