"""What each technique is worth, by switching it off: `python -m benchmarks.techniques`."""

import argparse
import asyncio
import sys
import time
from collections.abc import Sequence

import numpy as np
import psutil

from . import latency
from .completers import TreeCoder, start_treecoder
from .holes import PACKAGES, Hole, cut_holes
from .report import Row, print_table

NOT_RETRACING = """
from treecoder.cli import main
from treecoder.engine.models.worker import LocalModel

del LocalModel.remembers
main()
"""
READING_S = 3
"""From the end of one line to the first word of the next."""


async def while_typing(holes: Sequence[Hole], threads: int) -> None:
    async with (
        start_treecoder(threads, []) as whole,
        start_treecoder(threads, [], [sys.executable, "-c", NOT_RETRACING, "serve"]) as first,
        start_treecoder(threads, ["suggest.min_probability=0"]) as second,
    ):
        sides = [whole, first, second]
        rows = latency.summarise(sides, await latency.type_lines(sides, holes, 0))
        print_table(f"Typing {len(holes)} lines", ["All", "No retracing", "No floor"], rows)


async def on_the_next_line(holes: Sequence[Hole], threads: int) -> None:
    async with (
        start_treecoder(threads, []) as whole,
        start_treecoder(threads, ["suggest.ahead=false"]) as without,
    ):
        waits = [[await _after_enter(side, hole) for side in (whole, without)] for hole in holes]
    rows = [Row("p50, ms", [*np.median(waits, 0)]), Row("Mean, ms", [*np.mean(waits, 0)])]
    print_table(f"The first request on {len(holes)} new lines", ["All", "No idle work"], rows)


async def _after_enter(treecoder: TreeCoder, hole: Hole) -> float:
    """The line above the hole is typed, and after a pause the hole's first word."""
    *top, above = hole.lines[: hole.number]
    head = "".join(f"{line}\n" for line in top)
    text = "\n".join([head, *hole.lines[hole.number + 1 :]])
    document = treecoder.editor.open(hole.path, hole.language, text)
    document.cursor = len(head)
    document.type(above)
    await document.ask()
    await asyncio.sleep(READING_S)
    started = time.perf_counter()
    document.type(f"\n{hole.line[: hole.column]}")
    await document.ask()
    document.close()
    return 1000 * (time.perf_counter() - started)


async def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.techniques", description=__doc__)
    parser.add_argument("--lines", type=int, default=24, help="how many lines to type")
    parser.add_argument("--threads", type=int, default=psutil.cpu_count(logical=False))
    options = parser.parse_args()
    holes = cut_holes(PACKAGES, options.lines, 0)
    await while_typing(holes, options.threads)
    await on_the_next_line(holes[: max(1, len(holes) // 2)], options.threads)


if __name__ == "__main__":
    asyncio.run(main())
