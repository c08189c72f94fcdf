"""The code actions, over real stdio."""

import asyncio
import sys
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcRequestCancelled

from treecoder.headless import Editor

STUB = '# 🧺\ndef double(x):\n    """\n    >>> double(3)\n    6\n    """\n    pass'
DONE = STUB.replace("pass", "return x + x")
SETTINGS = {"trusted": True, "deep": {"constraints": ["syntax", "tests"]}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@pytest.fixture(scope="module")
def start(run, folder):
    editors = []

    def start(settings=(), **options):
        env = {"XDG_CONFIG_HOME": str(folder), "GATE": str(folder / "gate")}
        if not settings:
            options["command"] = (
                sys.executable,
                str(Path(__file__).parent / "gated.py"),
                "serve",
            )
        editors.append(Editor(folder, SETTINGS | dict(settings), env=env, **options))
        return run(editors[-1].__aenter__())

    yield start
    for editor in editors:
        run(editor.__aexit__())


@pytest.fixture(scope="module")
def editor(start):
    return start()


@pytest.fixture
def meanwhile(run, editor, folder):
    """Start "Implement function", do something while the search waits, and give its result."""

    async def scenario(document, action):
        (folder / "gate").unlink(missing_ok=True)
        editor.reports.clear()
        result = asyncio.create_task(document.run("Implement function"))
        await until_searching(editor)
        await asyncio.sleep(0) if (step := action()) is None else await step
        await editor.open("untitled:0", "python", "").actions()  # The server has now heard of it.
        (folder / "gate").touch()
        return await result

    return lambda document, action=lambda: None: run(scenario(document, action))


async def until_searching(editor):
    while not any(it.value.get("message") == "Reading the file" for it in editor.reports):
        await asyncio.sleep(0.01)


@pytest.fixture
def document(editor, folder):
    return editor.open(folder / "maths.py", "python", STUB)


def test_an_action_is_offered_on_stubs_and_written_bodies(run, editor):
    def titles(language, text):
        return [it.title for it in run(editor.open("untitled:1", language, text).actions())]

    assert titles("python", STUB) == titles("rust", "fn f() { todo!() }") == ["Implement function"]
    assert titles("sql", "-- All") == ["Write query"]
    assert titles("python", DONE) == titles("rust", "fn f() { 1 }") == ["Rewrite function"]
    assert titles("sql", "-- All\nSELECT 1") == ["Rewrite query"]
    assert titles("python", "x = 1") == titles("sql", "SELECT 1") == titles("cobol", STUB) == []


def test_one_versioned_edit_says_which_checks_it_passed(editor, folder, meanwhile):
    document = editor.open(folder / "maths.py", "python", STUB.replace("\n", "\r\n"))
    editor.edits.clear()
    assert meanwhile(document)["applied"]
    assert document.text == DONE.replace("\n", "\r\n")
    [edit] = editor.edits
    passed = "Passed syntax, tests. Nothing else passed, so none confirms it on further inputs."
    assert edit.label == f"Implement function. {passed}"
    assert edit.edit.document_changes[0].text_document.version == 0 and not edit.edit.changes
    assert editor.messages[-1] == passed
    first, *_, before_last, last = (it.value for it in editor.reports)
    assert (first["kind"], first["cancellable"], last["kind"]) == ("begin", True, "end")
    assert before_last["message"] == "Trying candidate 2"


def test_the_edit_follows_a_stub_that_moves(document, meanwhile):
    result = meanwhile(document, lambda: document.replace(0, 0, "import os\n\n"))
    assert document.text == "import os\n\n" + DONE
    assert "before the file's latest edits" in result["message"]


def test_a_stub_that_the_user_edits_is_left_to_them(editor, document, meanwhile):
    editor.log.clear()
    result = meanwhile(document, lambda: document.type("ed = 1"))
    assert (result["applied"], document.text) == (False, STUB + "ed = 1")
    assert "edited during the search" in editor.messages[-1]
    assert any("return x + x" in entry for entry in editor.log)  # So is the server's stderr.


@pytest.mark.parametrize("how", ["button", "action", "close"])
def test_a_search_can_be_cancelled(editor, document, meanwhile, how):
    actions = {
        "button": editor.cancel_progress,
        "action": lambda: document.run("Cancel"),
        "close": document.close,
    }
    assert meanwhile(document, actions[how])["message"] == "Cancelled. Nothing was changed."
    assert document.text == STUB and editor.reports[-1].value["kind"] == "end"


def test_cancelling_the_request_frees_the_way_for_the_next(
    run, editor, folder, document, meanwhile
):
    async def scenario():
        (folder / "gate").unlink(missing_ok=True)
        editor.reports.clear()
        params = types.ExecuteCommandParams("treecoder.implement", [document.uri, 1])
        answer = editor.protocol.send_request_async(types.WORKSPACE_EXECUTE_COMMAND, params, "it")
        await until_searching(editor)
        editor.protocol.notify(types.CANCEL_REQUEST, types.CancelParams("it"))
        await answer

    with pytest.raises(JsonRpcRequestCancelled):
        run(scenario())
    assert meanwhile(document)["applied"] and document.text == DONE


def test_a_second_stub_waits_its_turn_and_both_are_written(run, editor, folder, meanwhile):
    document = editor.open(folder / "two.py", "python", "def one(x): pass\n" + STUB)
    second = []

    def ask_again():
        document.cursor = 0
        second.append(asyncio.create_task(document.run("Implement function")))

    async def finish():
        return await second[0]

    meanwhile(document, ask_again)
    assert run(finish())["applied"]
    assert document.text == "def one(x):\n    return x\n" + DONE


def test_when_nothing_passes_the_failure_is_shown(editor, folder, meanwhile):
    document = editor.open(folder / "maths.py", "python", text := STUB.replace("6", "7"))
    assert not meanwhile(document)["applied"] and document.text == text
    assert "The best attempt failed tests" in editor.messages[-1]


def test_an_editor_that_declares_nothing_and_answers_null(run, start, folder):
    (folder / "gate").touch()
    editor = start(bare=True, encoding="utf-8")
    document = editor.open("untitled:1", "sql", "-- 🧺 All")
    assert run(document.run("Write query"))["applied"]
    assert document.text == "-- 🧺 All\nSELECT 1;"
    assert editor.edits[0].edit.changes and not editor.reports
    assert "Write query: Trying candidate 1" in [it.message for it in editor.statuses]


def test_inline_completion_answers_during_a_real_search(run, start, folder, small_model_folder):
    patient = {"inline.budget_ms": 120_000, "deep.budget_ms": 240_000}
    editor = start({"model": str(small_model_folder), "kernel": "int8", **patient})
    run(editor.ready())  # While it imports torch, the server may give up on the progress bar.
    hopeless = editor.open(folder / "hard.py", "python", STUB.replace("6", "'0x7f3a'"))
    setter = "def adopt(self, name, owner):\n    self.name = name\n    self.owner = "
    typing = editor.open("untitled:1", "python", setter)

    async def scenario():
        search = asyncio.create_task(hopeless.run("Implement function"))
        await until_searching(editor)
        suggestions, was_running = await typing.ask(), not search.done()
        editor.cancel_progress()
        return bool(suggestions), was_running, (await search)["applied"]

    assert run(scenario()) == (True, True, False)
