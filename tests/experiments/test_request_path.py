"""An inline experiment scores what an editor would show."""

import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def run(scores, here):
    """The scores and the conditions of a run on three missing lines."""
    shutil.copy(Path(__file__).with_name("released") / "lines.jsonl", here)

    def run(*flags):
        flags = '--set=inline.constraints=["syntax"]', "--split=all", *flags
        found = scores(*flags, dataset="humaneval-infilling", data="lines.jsonl")
        header = json.loads(Path(found["results"]).read_text().splitlines()[0])
        return found, header["conditions"]

    return run


def test_a_search_has_the_editors_floor_and_a_baseline_has_none(run):
    high = "--set=suggest.min_probability=0.6"
    outcomes = [run(), run(high), run(high, "--method=best-of-n")]
    assert [(found["answered"], it["min_probability"]) for found, it in outcomes] == [
        (3, 0.03),
        (0, 0.6),
        (3, 0),
    ]


def test_the_context_is_as_long_as_in_an_editor_and_stays_so(run, toy, here, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(here / "cache"))
    toy.shares_passes, toy.tokens_per_second = True, 200
    first, conditions = run()
    assert conditions["settings"]["inline"]["context_tokens"] == 768

    toy.tokens_per_second = 5000
    assert run()[0]["results"] == first["results"]
    assert run("--time-limit=0")[1]["settings"]["inline"]["context_tokens"] == 1536


def test_runs_that_differ_only_in_floor_or_context_can_be_told_apart(run, command, here):
    run(), run("--set=suggest.min_probability=0.6")
    flags = '--set=inline.constraints=["syntax"]', "--set=inline.context_tokens=200", "--no-audit"
    printed = command("eval", "humaneval-infilling", "--data=lines.jsonl", *flags).stdout

    assert "probability floor 0.03, context of 200 tokens" in printed
    page = (here / "treecoder-results" / "report.html").read_text(encoding="utf-8")
    for floor, tokens in (0.03, 1536), (0.6, 1536), (0.03, 200):
        assert f"(probability floor {floor}, context of {tokens} tokens)" in page
