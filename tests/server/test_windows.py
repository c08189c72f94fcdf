"""Several editors on the real model, which they share."""

import asyncio
import json
from contextlib import AsyncExitStack

import psutil

from tests.server.test_faults import until
from treecoder.headless import Editor

SETTINGS = {
    "kernel": "float32",
    "inline": {"budget_ms": 120_000, "constraints": ["syntax"]},
    "suggest": {"ahead": False},
}
SECRETS = ["walrus", "harbour", "lantern", "pepper"]


def test_four_editors_type_on_while_their_model_is_killed_twice(
    run, small_model_folder, user_state
):
    def model_process():
        [record] = user_state.glob("treecoder/models/*.json")
        return psutil.Process(json.loads(record.read_text())["pid"])

    async def type_lines(editor, word, answers):
        document = editor.open(f"untitled:{word}", "python", f"key_0 = '{word}'\nkey_1 = '{word}'")
        for n in range(2, 5):
            document.type(f"\nkey_{n} = '")
            answers.append((word, await document.ask(by_hand=True)))
            document.type(f"{word}'")

    async def scenario():
        async with AsyncExitStack() as stack:
            settings, answers = SETTINGS | {"model": str(small_model_folder)}, []
            editors = [await stack.enter_async_context(Editor(None, settings)) for _ in SECRETS]
            await asyncio.gather(*(it.ready() for it in editors))
            assert not any(
                "torch" in it.path for it in psutil.Process(editors[0].process.pid).memory_maps()
            )
            typing = asyncio.gather(*map(type_lines, editors, SECRETS, [answers] * 4))
            for answered in 1, 5:
                await until(lambda count=answered: len(answers) >= count)
                (victim := model_process()).kill()
                await until(lambda it=victim: not it.is_running() or it.status() == "zombie")
                await until(lambda: "starting again" in editors[0].statuses[-1].message)
                await until(lambda: editors[0].statuses[-1].state == "ready")
            await typing
            return answers

    answers = run(scenario())
    assert len(answers) == 3 * len(SECRETS) and all(found for _, found in answers)
    seen = {(word, it) for word, found in answers for it in SECRETS if it in str(found)}
    assert seen == {(word, word) for word in SECRETS}


def test_a_model_that_was_missing_is_tried_again_once_it_is_there(
    run, small_model_folder, tmp_path
):
    async def scenario():
        async with Editor(None, SETTINGS | {"model": str(tmp_path / "model")}) as editor:
            await until(lambda: editor.statuses and editor.statuses[-1].state == "error")
            (tmp_path / "model").symlink_to(small_model_folder)
            document = editor.open("untitled:1", "python", "import o")
            await document.ask()
            await until(lambda: editor.statuses[-1].state == "ready")
            return await document.ask(by_hand=True)

    assert run(scenario())[0] == "s"
