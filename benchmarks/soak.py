"""A working day in one server: `python -m benchmarks.soak`. Other flags go to `treecoder serve`.

It exits with 1 unless each request got exactly one answer, and memory stayed level.
"""

import argparse
import asyncio
import random
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from treecoder.headless import SERVER, Editor

from .support.model_process import own_model_processes
from .support.report import Row, print_table
from .support.workday import ResponseLog, Typist, write_projects

MAX_GROWTH = 0.1
WARM_UP = 0.1
"""The share of the requests in which checkers start and caches fill."""
WINDOW = 0.02
"""Memory is the median over this share of the requests, since compilers come and go."""
HUNG_S = 180


async def soak(command: Sequence[str], requests: int, seed: int) -> bool:
    memory: dict[int, Counter[str]] = {}
    with TemporaryDirectory() as scratch, own_model_processes() as models:
        root = Path(scratch).resolve()
        files, editor = (
            write_projects(root),
            Editor(root, {"deep.budget_ms": 2000}, command=command, env=models.env),
        )
        responses = ResponseLog(editor)
        async with editor:
            await editor.ready()
            typist = Typist(editor, files, random.Random(seed))
            while len(responses.asked) < requests:
                await asyncio.wait_for(typist.act(), HUNG_S)
                memory[len(responses.asked)] = _megabytes(
                    psutil.Process(editor.process.pid), models.pids()
                )
                print(f"\r{len(responses.asked)} of {requests}", end="", file=sys.stderr)
            print(file=sys.stderr)

    labels = [status.label for status in editor.statuses]
    wrong = {
        "Not answered": len(responses.asked - responses.answers.keys()),
        "Answered more than once": sum(count > 1 for count in responses.answers.values()),
        "Answered with an error": responses.errors,
        "Searches that failed": sum(it.endswith("failed") for it in labels),
    }
    counts = {"Requests": len(responses.asked), "Suggestions shown": typist.shown, **wrong}
    print_table(f"{len(files)} files", ["Count"], [Row(it, [n]) for it, n in counts.items()])

    warm = round(WARM_UP * requests)
    early, late = (_around(memory, end, WINDOW * requests) for end in (warm, requests))
    rows = [Row(name, [late[name], early[name]]) for name in late | early]
    print_table("Resident memory, MB", ["At the end", f"After {warm:,}"], rows)
    return not any(wrong.values()) and late["All"] < (1 + MAX_GROWTH) * early["All"]


def _megabytes(server: psutil.Process, model_pids: list[int]) -> Counter[str]:
    sizes = Counter(Model=sum(psutil.Process(it).memory_info().rss for it in model_pids))
    for process in server, *server.children(recursive=True):
        with suppress(psutil.Error):
            name = "Server" if process is server else Path(process.exe()).name
            sizes[name] += process.memory_info().rss
    sizes["All"] = sizes.total()
    return Counter({name: size // 2**20 for name, size in sizes.items()})


def _around(memory: dict[int, Counter[str]], end: int, span: float) -> Counter[str]:
    samples = [it for count, it in memory.items() if -max(span, 3) <= count - end <= 2]
    names = dict.fromkeys(name for it in samples for name in it)
    return +Counter({name: round(median(it[name] for it in samples)) for name in names})


def main(server: Sequence[str] = SERVER) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--requests", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    options, flags = parser.parse_known_args()
    if options.requests < 50:
        parser.error("--requests must be at least 50")
    sys.exit(not asyncio.run(soak([*server, *flags], options.requests, options.seed)))


if __name__ == "__main__":
    main()
