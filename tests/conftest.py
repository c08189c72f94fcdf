import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.mock_hub import MockHub
from treecoder.constraints.rust.types import discovery, project
from treecoder.constraints.tools.checkers import checker
from treecoder.constraints.types import trial
from treecoder.engine import ModelError, load_model
from treecoder.engine.models import hub

SMALL_MODEL = os.environ.get("TREECODER_TEST_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")
PATIENCE_S = 120
LONGEST = (
    "tests/editors/test_vscode.py",
    "tests/editors/",
    "tests/constraints/rust/test_types.py",
    "tests/constraints/test_soundness.py",
    "tests/server/",
    "tests/experiments/",
    "tests/engine/test_real_model.py",
    "tests/constraints/rust/",
    "tests/constraints/python/",
    "tests/cli/",
)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Long files go first, so that no worker ends the run alone on one of them."""

    def rank(item):
        return next((n for n, it in enumerate(LONGEST) if item.nodeid.startswith(it)), len(LONGEST))

    items.sort(key=rank)


def pytest_collection_finish():
    """A full collection over torch's and transformers' objects outlasts a test's deadline."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared")
    return folder


@pytest.fixture(scope="session")
def small_model_folder():
    try:
        return hub.find(SMALL_MODEL, lambda message: None)[1]
    except ModelError:
        pytest.skip(f"needs {SMALL_MODEL}, which could not be downloaded")


@pytest.fixture(scope="session")
def small_model(small_model_folder):
    """The probe would choose a kernel by the load of the moment, and each rounds in its own way."""
    return load_model(str(small_model_folder), device="cpu", kernel="float32")


@pytest.fixture
def downloaded(small_model_folder, tmp_path_factory, monkeypatch):
    """The real model as the hub's client stores it, under the id `a/model`. Then it is offline."""
    with MockHub(small_model_folder) as mock:
        mock.stand_in(monkeypatch, tmp_path_factory.mktemp("hub"))
        mock.open()
        folder = hub.find("a/model", lambda message: None)[1]
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return folder


@pytest.fixture(scope="session", autouse=True)
def patient():
    """On a loaded machine, the checks would be left out for being slow."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trial, "STEERING_SECONDS", PATIENCE_S)
        patch.setattr(checker, "STARTING_SECONDS", PATIENCE_S)
        patch.setattr(checker, "HUNG_SECONDS", PATIENCE_S)
        patch.setattr(discovery, "PATIENCE_S", PATIENCE_S)
        patch.setattr(project, "PATIENCE_S", PATIENCE_S)
        yield


@pytest.fixture(autouse=True)
def user_config(tmp_path_factory, monkeypatch):
    """The folder of the user's settings, empty in each test."""
    home = tmp_path_factory.mktemp("config")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    (home / "treecoder").mkdir()
    return home / "treecoder"


@pytest.fixture(scope="session", autouse=True)
def user_state(tmp_path_factory):
    """Keeps the servers' logs and model processes apart from the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder := tmp_path_factory.mktemp("state")))
        yield folder


@pytest.fixture(scope="module", autouse=True)
def no_lingering_model(user_state):
    """A model process ends when its record is deleted."""
    yield
    for record in user_state.glob("treecoder/models/*.json"):
        record.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def llama_cpp():
    return pytest.importorskip("llama_cpp", reason="needs the extra `gguf`")


@pytest.fixture(scope="session")
def vocabularies():
    if not (folder := os.environ.get("TREECODER_TEST_VOCABULARIES")):
        pytest.skip("needs llama.cpp's vocabularies in TREECODER_TEST_VOCABULARIES")
    return Path(folder)
