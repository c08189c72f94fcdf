from types import SimpleNamespace

import pytest

from tests.toys import byte_tokenizer
from treecoder.completion import Cursor, configure
from treecoder.completion.prompt.assembly import build_prompt
from treecoder.completion.prompt.context import choose_context
from treecoder.completion.prompt.gate import Gate
from treecoder.completion.request import resolve
from treecoder.constraints import LANGUAGES, Site
from treecoder.engine.models.tokenizer import read_vocabulary

QWEN = ["<|fim_prefix|>", "<|fim_middle|>", "<|fim_suffix|>"]
STARCODER = ["<fim_prefix>", "<fim_middle>", "<fim_suffix>"]


def prompt(text, marks=(), budget=1000, site=None):
    """The prompt as text, with each control token in «»."""
    vocabulary = read_vocabulary(byte_tokenizer(added=marks), 300)
    model = SimpleNamespace(vocabulary=vocabulary, max_tokens=4000, is_remote=False)
    site = site or Site(*text.split("‸"))
    gate = Gate(model, LANGUAGES["python"], site, configure([], {}))
    tokens = build_prompt(model, gate, choose_context(model, gate, budget))
    names = {id: f"«{name}»".encode() for name, id in vocabulary.controls.items()}
    return b"".join(names.get(token) or vocabulary.pieces[token] for token in tokens).decode()


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        (QWEN, "«<|fim_prefix|>»a\n«<|fim_suffix|>»)\nc\n«<|fim_middle|>»b("),
        (STARCODER, "«<fim_prefix>»a\n«<fim_suffix>»)\nc\n«<fim_middle>»b("),
        ([*STARCODER, "</assistant>"], "«<fim_suffix>»)\nc\n«<fim_prefix>»a\n«<fim_middle>»b("),
        (
            ["<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"],
            "«<｜fim▁begin｜>»a\n«<｜fim▁hole｜>»)\nc\n«<｜fim▁end｜>»b(",
        ),
        (["▁<PRE>", "▁<SUF>", "▁<MID>"], "«▁<PRE>» a\n«▁<SUF>»)\nc\n«▁<MID>»b("),
        (["[PREFIX]", "[SUFFIX]"], "«[SUFFIX]»)\nc\n«[PREFIX]»a\nb("),
    ],
    ids=["Qwen", "StarCoder", "Mellum", "DeepSeek", "CodeLlama", "Codestral"],
)
def test_the_vocabulary_decides_the_format(marks, expected):
    assert prompt("a\nb(‸)\nc\n", marks) == expected


def test_a_model_without_marks_reads_up_to_the_cursor():
    assert prompt("a\nb(‸)\n") == "a\nb("


def test_the_name_of_a_mark_in_the_file_stays_text():
    assert prompt('x = "<|fim_middle|>"\n‸', QWEN).count("«") == 3


@pytest.mark.parametrize(
    ("below", "suffix"),
    [
        ("def total(first, second):\n    pass\n", "\ndef total(first, second):"),
        ("\n" * 30 + "end = 1\n", "\n" * 9 + "end = 1"),
        ("\n    " + "long_" * 100, "\n\n    " + ("long_" * 6)[:26]),
        (" \n\n", "\n"),
    ],
    ids=["a line over its share", "many blank lines", "a very long line", "the file's end"],
)
def test_a_short_prompts_suffix_is_blank_only_at_the_files_end(below, suffix):
    assert f"«<|fim_suffix|>»{suffix}«" in prompt(f"a\nb = ‸\n{below}", QWEN, budget=128)


def numbered(count):
    return "".join(f"def step_{n}(item):\n    return item.part_{n}\n" for n in range(count))


@pytest.mark.parametrize("marks", [(), QWEN])
def test_typing_changes_only_the_end_of_the_prompt(marks):
    start, later = (
        prompt(f"{numbered(100)}def last(item):\n    {typed}‸\n{numbered(9)}", marks)
        for typed in ("", "return item.")
    )
    assert later == start + "return item."


def test_a_long_file_gives_the_header_and_a_like_place_within_the_budget():
    like = "def tax(order):\n    rate = rates[order.country]\n    return rate * order.net\n"
    filler = "".join(f"    unrelated_{n} = {n}\n" for n in range(60))
    text = f"{like}{numbered(200)}def duty(order):\n{filler}    rate = rates[order.country]\n    ‸"
    found = prompt(text, budget=500)
    assert "def duty(order):" in found
    assert "return rate * order.net" in found
    assert len(found) < 520


def test_a_huge_line_cannot_overflow_the_model():
    assert len(prompt(f"{'x' * 50_000}\n{'🧺' * 50_000}‸{'z' * 50_000}", QWEN).encode()) < 4000


ABOVE = "rate = rates[order.country] * discount(order.customer)\n"


def prompt_beside(root, names, above=ABOVE):
    """Each of the other open files holds its own name."""
    buffers = {root / name: f"{ABOVE}mark = {name!r}\n" for name in names}
    cursor = Cursor(above, "\n", root / "main.py", buffers=buffers)
    configuration = configure([root], {"test": {"exclude": ["secret*"]}})
    return prompt("", site=resolve(cursor, configuration).site)


def test_the_three_open_files_edited_last_are_read(tmp_path):
    names = ["a.py", "b.PY", "deep/c.py", "d.py"]
    found = prompt_beside(tmp_path, names)
    assert [name for name in names if repr(name) in found] == names[1:]


@pytest.mark.parametrize("name", ["secret.py", "ignored.py", "notes.md"])
def test_an_open_file_that_is_barred_or_of_another_language_is_not_read(tmp_path, name):
    (tmp_path / ".gitignore").write_text("ignored.py\n")
    found = prompt_beside(tmp_path, ["a.py", name])
    assert "a.py" in found
    assert name not in found


def test_an_open_file_with_no_like_place_adds_nothing(tmp_path):
    assert prompt_beside(tmp_path, ["a.py"], "import os\n") == "import os\n"


def test_an_open_file_of_another_workspace_is_not_read(tmp_path):
    assert "mark" not in prompt_beside(tmp_path / "own", [str(tmp_path / "other" / "a.py")])
