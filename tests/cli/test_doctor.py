import json

import pytest
from typer.testing import CliRunner

from treecoder.cli import app
from treecoder.completion.config import loading
from treecoder.completion.recommendation import Speed, largest_model
from treecoder.engine import TableModel

OFF = [f"--set={language}.enabled=false" for language in ("python", "rust")]


def doctor(*arguments):
    result = CliRunner().invoke(app, ["doctor", "--json", *map(str, arguments)])
    return result.exit_code, {it["name"]: it for it in json.loads(result.stdout)["checks"]}


def test_a_sound_set_up(tmp_path, user_config, monkeypatch):
    model = TableModel({"total = price * count": {"\n": 1}})
    model.description, model.notes = "a toy on cpu (float32)", ()
    monkeypatch.setattr(loading, "load_model", lambda **_: model)
    (user_config / "config.toml").write_text("inline.width = 5\ninline.budget_ms = 90000")
    (tmp_path / "treecoder.toml").write_text('inline.width = 6\npython.checker = "ty"')
    (tmp_path / "schema.sql").write_text("CREATE TABLE books (id INT);")
    status, found = doctor(tmp_path, "--set=rust.enabled=false")
    assert status == 0
    assert all(found[name]["ok"] for name in ("model", "speed", "python types, inline", "trust"))
    assert "ms for each token" in found["speed"]["detail"]
    assert "books (1 in all)" in found["sql schema"]["detail"]
    assert f"width = 6 (from {tmp_path / 'treecoder.toml'})" in found["settings"]["detail"]
    assert f"90000 (from {user_config / 'config.toml'})" in found["settings"]["detail"]


@pytest.mark.parametrize(
    ("line_ms", "tokens_per_second", "memory_gb", "as_gguf", "expected"),
    [
        (400, 300, 16, False, "Qwen/Qwen2.5-Coder-0.5B"),
        (200, 600, 16, False, "Qwen/Qwen2.5-Coder-1.5B"),
        (200, 200, 16, False, "Qwen/Qwen2.5-Coder-0.5B"),  # It would read too slowly.
        (50, 5000, 16, False, "Qwen/Qwen2.5-Coder-1.5B"),  # 7B would not fit the memory.
        (50, 5000, 18, True, "ggml-org/Qwen2.5-Coder-7B-Q8_0-GGUF"),
        (1500, 300, 16, False, None),
    ],
)
def test_the_largest_model_that_fits(line_ms, tokens_per_second, memory_gb, as_gguf, expected):
    measured = Speed(0.5e9, line_ms, tokens_per_second)
    found = largest_model(measured, 1000, memory_gb * 10**9, as_gguf=as_gguf)
    assert (found and found[0]) == expected


def test_a_model_is_recommended_from_the_speed_of_the_real_one(tmp_path, small_model, monkeypatch):
    monkeypatch.setattr(loading, "load_model", lambda **_: small_model)
    found = doctor(tmp_path, "--set=inline.budget_ms=1", "--set=inline.context_tokens=64", *OFF)[1]
    assert round(small_model.parameters / 1e6) == 135
    assert found["recommended model"]["detail"].startswith("No size of Qwen2.5-Coder")


def test_each_fault_comes_with_its_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (tmp_path / "treecoder.toml").write_text('model = "theirs"\nsql.schema = ["gone.sql"]')
    status, found = doctor(tmp_path, "--quick", *OFF)
    remedies = {name: it["remedy"] for name, it in found.items() if not it["ok"]}
    assert status == 0 and "model" not in found
    assert "treecoder trust" in remedies["ignored setting"]
    assert "`sql.schema`" in remedies["sql schema"]
    assert "sandbox" in remedies["sandbox"]


def test_a_model_that_cannot_load_fails_the_command(tmp_path):
    status, found = doctor(tmp_path, "--model", tmp_path, *OFF)
    assert (status, found["model"]["ok"]) == (1, False)
    assert found["model"]["remedy"].startswith("Set `model`")


@pytest.mark.parametrize(
    "value",
    [
        '["nosuchdb://ada:hunter2@db.invalid/shop"]',
        '["nosuchdb://ada:a@b/c hunter2@db.invalid/shop"]',
        """['nosuchdb://ada:a"hunter2@db.invalid/shop']""",
        '["nosuchdb://db.invalid/shop?user=ada&password=hunter2"]',
        '["nosuchdb://db.invalid/?odbc_connect=UID%3Dada%3BPWD%3Dhunter2"]',
        "nosuchdb://ada:hunter2@db.invalid/shop",
    ],
)
def test_a_database_password_is_never_printed(tmp_path, value):
    arguments = ["doctor", str(tmp_path), "--quick", f"--set=sql.schema={value}", *OFF]
    output = CliRunner().invoke(app, arguments).output
    assert "db.invalid" in output and "hunter2" not in output


def test_the_build_cache_is_measured(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (builds := tmp_path / "cache/treecoder/builds/key").mkdir(parents=True)
    (builds / "product").write_bytes(bytes(3 * 2**20))
    found = doctor(tmp_path, "--quick", *OFF)[1]["build cache"]
    assert (found["ok"], found["detail"]) == (True, f"3 MB of 10,240 MB, in {builds.parent}.")
