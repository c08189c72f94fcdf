import os
from pathlib import Path

import pytest
from hypothesis import settings

from treecoder.engine import ModelError, load_model
from treecoder.engine.models import hub

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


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
    return load_model(str(small_model_folder), device="cpu")


@pytest.fixture(autouse=True)
def user_config(tmp_path_factory, monkeypatch):
    """The folder of the user's settings, empty in each test."""
    home = tmp_path_factory.mktemp("config")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    (home / "treecoder").mkdir()
    return home / "treecoder"


@pytest.fixture(scope="session", autouse=True)
def user_state(tmp_path_factory):
    """Keeps the servers' logs out of the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield
