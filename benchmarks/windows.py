"""What a second editor costs beside the first, and whether four survive their model's death.

Run `python -m benchmarks.windows FILE`, with a Python file of a real project. Linux only.
It exits with 1 unless each request was answered, and with no other editor's text.
"""

import argparse
import asyncio
import time
from contextlib import AsyncExitStack
from pathlib import Path

import psutil

from treecoder.completion.config.workspace import find_workspace
from treecoder.headless import Editor

from .support.completers import MODEL
from .support.model_process import ModelProcesses, own_model_processes
from .support.report import Row, print_table
from .writing import cpu

WORDS = ("walrus", "harbour", "pepper", "saffron")
KEY_PAUSE_S = 0.3
ANSWERS_BETWEEN_KILLS = 10


def memory_mb(pids: list[int]) -> float:
    """The proportional set size, in which a page that processes share counts once."""
    return sum(psutil.Process(it).memory_full_info().pss for it in pids) / 2**20


async def measure_costs(file: Path, model: str) -> None:
    seconds, alone, checked = [], [0.0], [0.0]
    async with AsyncExitStack() as stack:
        models, servers = stack.enter_context(own_model_processes()), []
        for _ in range(2):
            began, editor = (
                time.monotonic(),
                Editor(find_workspace(file), {"model": model}, env=models.env),
            )
            await stack.enter_async_context(editor)
            await editor.ready()
            seconds.append(time.monotonic() - began)
            document = editor.open(file, "python")
            document.type("\n\ndef main():\n    ")
            await cpu.wait_until_quiet()
            await document.ask(by_hand=True)
            await cpu.wait_until_quiet()
            servers.append(editor.process.pid)
            checkers = {it.pid for pid in servers for it in psutil.Process(pid).children(True)}
            alone.append(memory_mb([*servers, *models.pids()]))
            checked.append(memory_mb([*servers, *models.pids(), *checkers]))
    rows = [
        Row("Seconds to ready", seconds[::-1], 1),
        Row("Memory added, checkers aside, MB", [alone[2] - alone[1], alone[1]]),
        Row("Memory added with the checkers, MB", [checked[2] - checked[1], checked[1]]),
    ]
    print_table("Editors", ["Second", "First"], rows)


async def kill_twice(models: ModelProcesses, answers: list[tuple[str, list[str]]]) -> None:
    """Kill the model's process twice, each time after it has given some suggestions."""
    for kills_left in 2, 1, 0:
        since = len(answers)
        while sum(bool(found) for _, found in answers[since:]) < ANSWERS_BETWEEN_KILLS:
            await asyncio.sleep(0.05)
        if kills_left:
            psutil.Process(*models.pids()).kill()
            await asyncio.sleep(KEY_PAUSE_S)


async def measure_faults(model: str) -> bool:
    answers: list[tuple[str, list[str]]] = []
    asked, is_over = [], asyncio.Event()

    async def type_on(editor: Editor, word: str) -> None:
        lines = "".join(f"key_{n} = '{word}'\n" for n in range(3))
        document = editor.open(f"untitled:{word}", "python", lines)
        while not is_over.is_set():
            document.replace(len(lines), len(document.text), f"key_{len(asked)} = '")
            asked.append(word)
            answers.append((word, await asyncio.wait_for(document.ask(), 30)))
            await asyncio.sleep(KEY_PAUSE_S)

    async with AsyncExitStack() as stack:
        models = stack.enter_context(own_model_processes())
        editors = [Editor(None, {"model": model}, env=models.env) for _ in WORDS]
        for editor in editors:
            await (await stack.enter_async_context(editor)).ready()
        typing = asyncio.gather(*map(type_on, editors, WORDS))
        await kill_twice(models, answers)
        is_over.set()
        await typing
    seen = [(word, it) for word, found in answers for it in WORDS if it in str(found)]
    foreign = sum(word != it for word, it in seen)
    rows = [
        Row("Requests", [len(asked)]),
        Row("Answers", [len(answers)]),
        Row("With the editor's own word", [len(seen) - foreign]),
        Row("With another's word", [foreign]),
    ]
    print_table("Four editors, two kills", ["TreeCoder"], rows)
    return len(asked) == len(answers) and not foreign


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.windows", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", default=MODEL)
    options = parser.parse_args()
    cpu.adopt_orphans()
    asyncio.run(measure_costs(options.file.resolve(), options.model))
    raise SystemExit(not asyncio.run(measure_faults(options.model)))
