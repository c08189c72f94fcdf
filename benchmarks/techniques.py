"""What each technique is worth, by switching it off: `python -m benchmarks.techniques`."""

import argparse
import asyncio
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import psutil

from . import latency
from .completers import TreeCoder, start_treecoder
from .holes import PACKAGES, Hole, cut_holes
from .report import Row, print_table

SERVER = """
from treecoder.cli import main
from treecoder.completion import context, inline
{patch}
main()
"""
READING_S = 3
"""From the end of one line to the first word of the next."""


@dataclass(frozen=True)
class Variant:
    name: str
    settings: tuple[str, ...] = ()
    patch: str = ""
    """A statement that the server runs first, where no setting switches the technique off."""

    def command(self) -> list[str]:
        return [sys.executable, "-c", SERVER.format(patch=self.patch), "serve"]


VARIANTS = (
    Variant("All"),
    Variant("No guessing", patch="inline.Guessing = lambda model: model"),
    Variant("No retracing", patch="inline.Retracing = lambda strategy: strategy"),
    Variant("No excerpts", patch="context.by_likeness = lambda *_: (); context.ABOVE_SHARE = 0.86"),
    Variant("No lines below", patch="context.BELOW_LINES = 0"),
    Variant("No floor", ("suggest.min_probability=0",)),
    Variant("No beam", ("inline.width=1",)),
    Variant("No types", ('inline.constraints=["syntax"]',)),
)


async def while_typing(holes: Sequence[Hole], threads: int, settings: list[str]) -> None:
    """One server at a time, since all of them would not fit in memory."""
    columns = []
    for variant in VARIANTS:
        assignments = [*settings, *variant.settings]
        async with start_treecoder(threads, assignments, variant.command()) as treecoder:
            [waits] = await latency.type_lines([treecoder], holes, 0)
        columns.append(dict(_figures(waits)))
    rows = [Row(it.name, [*column.values()]) for it, column in zip(VARIANTS, columns, strict=True)]
    print_table(f"Typing {len(holes)} lines", [*columns[0]], rows)


def _figures(waits: Sequence[latency.Wait]) -> Iterator[tuple[str, float]]:
    yield "Shown", sum(it.shown for it in waits)
    yield "Exact", sum(it.exact for it in waits)
    yield "Cold p50, ms", float(np.median([it.ms for it in waits if it.cold]))
    yield "Warm p50, ms", float(np.median(warm := [it.ms for it in waits if not it.cold]))
    yield "Warm mean, ms", float(np.mean(warm))


async def on_the_next_line(holes: Sequence[Hole], threads: int, settings: list[str]) -> None:
    async with (
        start_treecoder(threads, settings) as whole,
        start_treecoder(threads, [*settings, "suggest.ahead=false"]) as without,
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
    add = parser.add_argument
    add("--lines", type=int, default=48, help="how many lines to type")
    add("--threads", type=int, default=psutil.cpu_count(logical=False))
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a TreeCoder setting")
    options = parser.parse_args()
    holes = cut_holes(PACKAGES, options.lines, 0)
    await while_typing(holes, options.threads, options.set)
    await on_the_next_line(holes[: max(1, len(holes) // 2)], options.threads, options.set)


if __name__ == "__main__":
    asyncio.run(main())
