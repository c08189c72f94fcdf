"""The default model's path from an editor: Qwen's real vocabulary, under a scripted model."""

import itertools
import json
import sys
from pathlib import Path

import pytest

from tests.qwen import vocabulary_file
from treecoder.completion.length.starts import MIN_CHARS
from treecoder.headless import Editor

SERVER = (sys.executable, "-m", "tests.server.infilling", "serve")
SETTINGS = {"inline": {"budget_ms": 120_000, "constraints": ["syntax"]}}
TAX = "def order_tax(order):\n    return order.net * rate_for(order.country)\n"
LANGUAGES = {"py": "python", "rs": "rust", "sql": "sql"}
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    return tmp_path_factory.mktemp("script")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    (root := tmp_path_factory.mktemp("project") / "shop").mkdir()
    (root / "pyproject.toml").touch()
    (root / "tax.py").write_text(TAX)
    return root


@pytest.fixture(scope="module")
def editor(run, root, script):
    vocabulary_file()
    (script / "finished.json").write_text("[]")
    env = {"SCRIPT": str(script), "XDG_CONFIG_HOME": str(script)}
    env["PYTHONPATH"] = str(Path(__file__).parents[2])
    editor = run(Editor(root, SETTINGS, command=SERVER, env=env).__aenter__())
    run(editor.ready())
    yield editor
    run(editor.__aexit__())


@pytest.fixture
def open_at(editor, root, script):
    """Opens a text with the cursor at its ‸, for a model that knows the `finished` texts."""
    documents = []

    def open_at(text, *finished, suffix="py"):
        (new := script / "new.json").write_text(json.dumps(finished))
        new.replace(script / "finished.json")
        path = root / f"draft{next(NUMBERS)}.{suffix}"
        documents.append(editor.open(path, LANGUAGES[suffix], text.replace("‸", "")))
        documents[-1].cursor = text.index("‸")
        return documents[-1]

    yield open_at
    for document in documents:
        document.close()


def prompts_with(script, text):
    lines = (script / "prompts.jsonl").read_text().split("\n")[:-1]
    return [it for it in map(json.loads, lines) if text in it]


@pytest.mark.parametrize(
    ("suffix", "above", "line", "below"),
    [
        ("py", "def first(self, ids):\n", "    return self._rows[ids[-1]].name", "\n\nx = 1\n"),
        ("py", "def greet(who):\n\tif who:\n", '\t\tprint(f"né 你好🧺{who}")', "\n\treturn who\n"),
        ("rs", "fn lines(text: &str) -> usize {\n", "    text.parse::<usize>().unwrap()", "\n}\n"),
        ("sql", "-- Late orders\n", "SELECT COUNT(*) FROM late;", "\n\nSELECT 1;\n"),
    ],
    ids=["Python", "tabs and Unicode", "Rust", "SQL"],
)
def test_the_line_is_finished_after_every_key(suffix, above, line, below, open_at, run):
    document = open_at(f"{above}‸{below}", above + line + below, suffix=suffix)
    for typed, key in enumerate(line):
        found = run(document.ask(by_hand=len(line) - typed < MIN_CHARS))
        assert found[:1] == [line[typed:]], f"after {line[:typed]!r}"
        document.type(key)
    assert run(document.ask()) == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_function_is_written_line_by_line_into_one_growing_prompt(line_end, open_at, run, script):
    head, below = f"def mean_{len(line_end)}(values):\n", "\n\n\nlimit = 3\n"
    lines = ["total = sum(values)", "count = len(values)", "return total / count"]
    finished = head + "\n".join(f"    {it}" for it in lines) + below
    document = open_at(f"{head}    ‸{below}".replace("\n", line_end), finished)
    for number, line in enumerate(lines):
        document.type(f"{line_end}    " if number else "")
        assert run(document.ask(by_hand=True))[0] == line
        document.type(line)
    assert document.text == finished.replace("\n", line_end)
    assert prompts_with(script, f"{head}«<|fim_suffix|>»{below}«<|fim_middle|>»    {lines[0]}\n")
    assert not prompts_with(script, f"{head}    {lines[0]}")


def test_other_files_come_first_under_their_paths(open_at, run, script):
    head = "def order_duty(order):\n"
    document = open_at(f"{head}    ‸\n", f"{head}    return order_tax(order) / 2\n")
    assert run(document.ask(by_hand=True))[0] == "return order_tax(order) / 2"
    assert prompts_with(
        script,
        f"«<|repo_name|>»shop\n«<|file_sep|>»tax.py\n{TAX}«<|file_sep|>»{Path(document.uri).name}\n"
        f"«<|fim_prefix|>»{head}«<|fim_suffix|>»\n«<|fim_middle|>»    return",
    )


@pytest.mark.parametrize("context_tokens", [128, 1536])
def test_the_lines_below_decide_what_is_written(context_tokens, editor, open_at, run):
    editor.configure({"inline": SETTINGS["inline"] | {"context_tokens": context_tokens}})
    head, names = f"def report_{context_tokens}(rows):\n", ", ".join(f"c_{n}" for n in range(9))
    below = f"\n    print(widths, {names})\n"
    finished = [f"{head}    return rows\n", f"{head}    widths = map(len, rows){below}"]
    assert run(open_at(f"{head}    ‸{below}", *finished).ask())[0] == "widths = map(len, rows)"
    editor.configure(SETTINGS)


@pytest.mark.parametrize(
    ("text", "middle"),
    [
        ("a = 1\nb = max(‸)\nc = 2\n", "abs(a), 0"),
        ('a = 2\nb = {"‸": a}\n', "key"),
        ("a = 3\nif ‸:\n    pass\n", "a > len([a])"),
        ("a = 4\nb = ‸ + a\n", "a * 2"),
        ("a = 5\nb = ‸", "a - 1"),
        ('a = "<|fim_middle|><|endoftext|>"\nb = ‸\n', 'a + "<|file_sep|>"'),
    ],
)
def test_an_end_token_ends_the_middle_and_is_never_shown(text, middle, open_at, run):
    document = open_at(text, text.replace("‸", middle).rstrip() + "\n")
    assert run(document.ask())[0] == middle
    document.type(middle)
    assert run(document.ask()) == []


def test_a_bracket_that_the_editor_closes_is_not_written_twice(open_at, run):
    document = open_at("a = 6\nb = ‸\nc = 2\n", "a = 6\nb = round(abs(a), 2)\nc = 2\n")
    assert run(document.ask())[0] == "round(abs(a), 2)"
    document.type("round()")
    document.cursor -= 1
    assert run(document.ask())[0] == "abs(a), 2"


def test_deep_mode_has_a_body_filled_in(editor, open_at, run):
    editor.configure(SETTINGS | {"deep": {"constraints": ["syntax"], "width": 2}})
    head, below = 'def middle(values):\n    """The median."""\n', "\n\n\nlimit = 4\n"
    finished = f"{head}    ordered = sorted(values)\n    return ordered[len(ordered) // 2]{below}"
    document = open_at(f"{head}    pass‸{below}", finished)
    run(document.run("Implement"))
    editor.configure(SETTINGS)
    assert document.text == finished
