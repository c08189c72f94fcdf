"""A real scheduler and two workers."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from distributed import Client

from treecoder.experiments import read_runs

LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def cluster(tmp_path_factory):
    log = tmp_path_factory.mktemp("cluster")
    env = os.environ | {"WORKER_LOG": str(log), "PYTHONPATH": str(Path(__file__).parents[2])}
    file = ("--scheduler-file", str(log / "scheduler.json"))
    worker = ("worker", "--no-nanny", "--nthreads", "2", "--preload", "tests.experiments.worker")
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *it, *LOCAL, *file], env=env, cwd=log)
        for it in (("scheduler", "--port", "0"), worker, worker)
    ]
    try:
        with Client(scheduler_file=file[1], set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield SimpleNamespace(address=address, log=log, workers=processes[1:])
    finally:
        for process in processes:
            process.kill()
            process.wait()


def findings(folder):
    [run] = read_runs(folder)
    return [it.model_dump(exclude={"seconds"}) for it in run.results]


def test_a_cluster_that_loses_a_worker_finds_what_one_machine_does(scores, here, toy, cluster):
    flags = ("--method", "sample", "-k", 2, "--seed", 3, "--time-limit", 0)
    scores(*flags, "--out", "far", "--cluster", cluster.address)
    assert not toy.prompts
    assert {it.poll() for it in cluster.workers} == {None, -signal.SIGKILL}
    assert len([*cluster.log.glob("loaded-by-*")]) == 2

    scores(*flags, "--out", "near")
    assert findings(here / "far") == findings(here / "near")
    assert len({str(it["answers"]) for it in findings(here / "near")}) > 1


@pytest.mark.parametrize(
    ("scheme", "message"), [("tcp", "No Dask scheduler answers at"), ("tls", "cannot connect to")]
)
def test_an_address_that_is_of_no_use_is_named(scheme, message, command, monkeypatch):
    monkeypatch.setattr("treecoder.experiments.cluster.CONNECT_S", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"{scheme}://127.0.0.1:{unheard.getsockname()[1]}"
        refused = command("eval", "mbpp", "--data", "mbpp.jsonl", "--cluster", address)
    assert refused.exit_code == 2 and f"{message} {address}" in refused.stderr
