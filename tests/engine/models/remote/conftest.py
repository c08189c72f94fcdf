import os
import re
import shutil
import subprocess
from threading import Thread

import pytest

from tests.engine.models.remote import bigrams
from tests.engine.models.remote.mock import Mock
from treecoder.engine import RemoteOptions, load_model

KEY = "sk-7f3a-secret"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TREECODER_API_KEY", KEY)
    return KEY


@pytest.fixture(scope="session")
def tokenizer_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    bigrams.tokenizer().save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture
def mock():
    server = Mock()
    yield server
    server.close()


def serve_bigrams(tmp_path_factory, *options):
    if not (program := shutil.which("llama-server")):
        pytest.skip("needs llama-server on PATH")
    bigrams.save_gguf(file := tmp_path_factory.mktemp("gguf") / "bigrams.gguf")
    command = [program, "--model", file, "--host", "127.0.0.1", "--port", "0", "--threads", "1"]
    env = os.environ | {"LLAMA_API_KEY": KEY}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
    with subprocess.Popen([*command, *options], env=env, **pipes) as process:
        found = (re.search(r"listening on (http://\S+)", line) for line in process.stdout)
        url = next(filter(None, found))[1]
        Thread(target=process.stdout.read, daemon=True).start()  # A full pipe would block it.
        yield url
        process.kill()


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory):
    yield from serve_bigrams(tmp_path_factory)


@pytest.fixture
def speculating_server(tmp_path_factory):
    sizes = ["--spec-ngram-simple-size-n", "2", "--spec-ngram-simple-size-m", "2"]
    yield from serve_bigrams(tmp_path_factory, "--spec-type", "ngram-simple", *sizes)


@pytest.fixture(params=["llama-server", "vllm-mock"])
def url(request):
    if request.param == "llama-server":
        return request.getfixturevalue("llama_server")
    return request.getfixturevalue("mock").url


@pytest.fixture
def connect(tokenizer_folder):
    def connect(url, cache_mb=16, **options):
        options = {"tokenizer": str(tokenizer_folder), "top_j": 3} | options
        return load_model(url, cache_mb=cache_mb, remote=RemoteOptions(**options))

    return connect
