"""The real server over real stdio, driven by the headless client."""

import asyncio
import json
import re

import pytest
from lsprotocol import types

from tests.toys import byte_tokenizer, save_checkpoint
from treecoder.headless import Editor

PATIENT = {"budget_ms": 120_000}
PETS = (
    "class Pet:\n    def __init__(self, name, age, owner):\n"
    "        self.name = name\n        self.age = age\n        self.owner = ‸\n"
)


@pytest.fixture(scope="module")
def start(run, tmp_path_factory):
    editors = []

    def start(*args, **options):
        home = str(tmp_path_factory.mktemp("home"))
        env = {"XDG_CONFIG_HOME": home, "XDG_STATE_HOME": home, "HF_HUB_OFFLINE": "1"}
        editors.append(Editor(*args, env=env, **options))
        return run(editors[-1].__aenter__())

    yield start
    for editor in editors:
        run(editor.__aexit__())


@pytest.fixture(scope="module")
def editor(run, start, small_model_folder, tmp_path_factory):
    settings = {"model": str(small_model_folder), "kernel": "float32", "inline": PATIENT}
    editor = start(tmp_path_factory.mktemp("workspace"), settings)
    run(editor.ready())
    return editor


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    """Qwen2's architecture and marks, with random weights."""
    folder = tmp_path_factory.mktemp("tiny")
    marks = ["<|fim_prefix|>", "<|fim_middle|>", "<|fim_suffix|>"]
    tokenizer = byte_tokenizer(special=["<|endoftext|>"], added=marks)
    save_checkpoint(folder, "qwen2", tokenizer, tie_word_embeddings=True)
    return str(folder)


def edit(editor, text, language="python", uri="untitled:1"):
    document = editor.open(uri, language, text.replace("‸", ""))
    document.cursor = text.index("‸")
    return document


def slow(name):
    """A file that the model has not read, and needs a while for."""
    return "".join(f"{name}_{n} = {n}\n" for n in range(200)) + f"{name}_200 = ‸\n"


@pytest.mark.parametrize(
    ("language", "text", "inserted"),
    [
        ("python", PETS, "owner"),
        ("python", "a = 1\nb = 2\nc = 3\nprint('🧺', a)\nprint('🧺', b)\nprint('🧺', ‸)\n", "c"),
        ("sql", "SELECT a.id FROM a;\nSELECT b.id FROM b;\nSELECT c.‸ FROM c;\n", "id"),
        (
            "rust",
            "fn f(p: Point) {\n    let x = p.x.abs();\n    let y = p.y.abs();\n    let z = ‸\n}\n",
            "p.z.abs();",
        ),
    ],
)
def test_ask_and_accept(run, editor, language, text, inserted):
    document = edit(editor, text, language)
    run(document.accept(run(document.ask())[0]))
    assert document.text == text.replace("‸", inserted)
    assert "syntax" in editor.statuses[-1].checks


def test_an_item_is_a_pure_insertion_at_the_cursor(run, editor):
    request = edit(editor, PETS).request()

    async def ask():
        return await editor.text_document_inline_completion_async(request)

    assert editor.capabilities.inline_completion_provider is not None
    assert run(ask()).items[0].range == types.Range(request.position, request.position)


def test_typing_along_a_suggestion(run, editor):
    document = edit(editor, PETS)
    document.type("ow")
    assert run(document.ask())[0] == "ner"


def test_a_superseded_request_is_answered_first_and_empty(run, editor):
    async def scenario():
        old = asyncio.create_task(edit(editor, slow("old"), uri="untitled:2").ask())
        await asyncio.sleep(0.05)
        new = await edit(editor, PETS).ask()
        return old.done() and old.result(), new[0]

    assert run(scenario()) == ([], "owner")


@pytest.mark.parametrize("how", ["cancel", "edit", "close"])
def test_a_request_overtaken_by_events_is_answered_empty(run, editor, how):
    document = edit(editor, slow(how))

    async def scenario():
        method = types.TEXT_DOCUMENT_INLINE_COMPLETION
        answer = editor.protocol.send_request_async(method, document.request(), msg_id=how)
        {
            "cancel": lambda: editor.protocol.notify(types.CANCEL_REQUEST, types.CancelParams(how)),
            "edit": lambda: document.type("2"),
            "close": document.close,
        }[how]()
        return await answer

    assert list(run(scenario()).items) == []


def test_requests_that_run_out_of_time_add_up_to_an_answer(run, editor):
    document = edit(editor, slow("late"))
    editor.configure({"inline": {"budget_ms": 100}})
    try:
        assert run(document.ask()) == []
        assert "within 100 ms" in editor.statuses[-1].message
        assert next(filter(None, (run(document.ask()) for _ in range(2000))))[0] == "200"
    finally:
        editor.configure({})


def test_bad_requests_get_an_empty_list_and_a_reason(run, editor):
    def refused(document):
        assert run(document.ask()) == []
        assert editor.statuses[-1].state == "ready"
        return editor.statuses[-1].message

    assert "no checks for cobol" in refused(edit(editor, PETS, "cobol"))
    assert "`exclude`" in refused(edit(editor, PETS, uri="file:///project/.env.py"))
    document = edit(editor, PETS)
    document.text, document.cursor = "\n" * 99, 99
    assert "no position 100:1" in refused(document)
    document.close()
    assert "is not open" in refused(document)
    assert run(edit(editor, PETS).ask())[0] == "owner"


def test_a_bad_change_of_settings_is_shown_and_the_old_ones_stay(run, editor):
    editor.configure({"inline": {"widht": 2}})
    assert run(edit(editor, PETS).ask())[0] == "owner"
    assert 'Did you mean "width"?' in editor.messages[-1]


def test_settings_files_are_followed_as_they_change(run, editor, tmp_path):
    document = edit(editor, PETS, uri=tmp_path / "my pets é.py")
    assert run(document.ask())
    (tmp_path / "treecoder.toml").write_text('exclude = ["my*"]')
    assert run(document.ask()) == []


def test_field_cases_that_the_small_model_can_solve(run, editor, shared):
    cases = {case["id"]: case for case in json.loads((shared / "field-cases.json").read_text())}
    for name in "repeats-suffix", "indent-tabs", "missing-newline", "already-broken-file":
        document = edit(editor, cases[name]["text"], cases[name]["language"])
        run(document.accept(run(document.ask())[0]))
        assert all(re.search(pattern, document.text) for pattern in cases[name]["match"]), name
        assert not any(re.search(pattern, document.text) for pattern in cases[name]["forbid"]), name


def test_a_bad_start_is_mended_by_changing_the_settings(run, start, tiny_model):
    editor = start(settings={"model": "nobody/nothing", "kernal": "float32"}, encoding="utf-8")
    assert editor.capabilities.position_encoding == "utf-8"
    with pytest.raises(RuntimeError, match='Did you mean "kernel"'):
        run(editor.ready())
    assert run(edit(editor, PETS).ask()) == []

    editor.configure({"kernel": "float32"})
    with pytest.raises(RuntimeError, match=r"nobody/nothing .* could not be downloaded"):
        run(editor.ready())
    assert run(edit(editor, PETS).ask()) == []

    editor.configure({"kernel": "float32", "model": tiny_model})
    assert tiny_model in run(editor.ready()).message


def test_even_a_random_model_shows_nothing_that_breaks_the_file(run, start, tiny_model):
    editor = start(settings={"model": tiny_model, "inline": {**PATIENT, "width": 8, "margin": 9}})
    run(editor.ready())
    for text in PETS, "print(‸)\n", "x = [1, ‸]\n":
        for suggestion in run(edit(editor, text).ask()):
            compile(text.replace("‸", suggestion), "accepted", "exec")
        assert editor.statuses[-1].rejected


def test_the_server_ends_with_its_editor_even_while_loading(run, start, small_model_folder):
    editor = start(settings={"model": str(small_model_folder)})
    run(editor.next_status())
    editor.process.stdin.close()
    assert run(editor.process.wait()) == 1
    assert all(status.state == "loading" for status in editor.statuses)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_accepting_a_begun_name_adds_its_import(run, editor, line_end):
    lines = ["import os", "", "path = os.getcwd()", "counts = defaultd‸", ""]
    document = edit(editor, line_end.join(lines))
    [best, *_] = run(document.ask())
    run(document.accept(best))
    lines[1:1] = ["from collections import defaultdict"]
    assert document.text == line_end.join(lines).replace("‸", best)
    assert editor.statuses[-1].checks == ["syntax", "types"]
