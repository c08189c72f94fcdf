"""Run the benchmarks: `python -m benchmarks --peer DIR --only PART`, and nothing beside them."""

import argparse
import asyncio
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import psutil

from treecoder.headless import SERVER

from . import law, vetoes
from .parts import agreement, fidelity, latency, quality, responsiveness, rust_holes, sql_holes
from .support.completers import (
    WHOLE_LINES,
    Completer,
    Peer,
    TreeCoder,
    start_peer,
    start_treecoder,
)
from .support.holes import PACKAGES, cut_holes
from .support.report import append_records, print_table
from .writing import measure as writing
from .writing.functions import LANGUAGES

NEED_PEER = ("writing", "typing", "holes", "sql", "rust", "agreement")
NEED_DATA = ("sql", "rust", "vetoes", "law")
PARTS = (
    *("writing", "typing", "checks", "responsiveness", "holes", "sql", "rust"),
    *("vetoes", "fidelity", "agreement", "law"),
)
SIDES = (TreeCoder.name, Peer.name)
SYNTAX_ONLY = 'inline.constraints=["syntax"]'


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--peer", type=Path, help="a folder with llama-server and peer-q8_0.gguf")
    add("--data", type=Path, help="a folder with spider, sql-dialects and humanevalpack-rust")
    add("--only", nargs="+", choices=PARTS, default=PARTS)
    add("--holes", type=int, default=200)
    add("--other-holes", type=int, default=60, help="how many in SQL, and in Rust")
    add("--lines", type=int, default=24, help="how many lines to type")
    add("--pauses", type=int, nargs="+", default=[0, 200], metavar="MS")
    add("--packages", nargs="+", default=PACKAGES, help="installed packages to cut lines from")
    add("--threads", type=int, default=psutil.cpu_count(logical=False))
    add("--seed", type=int, default=0)
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a TreeCoder setting")
    add("--save", type=Path, metavar="FILE", help="for each hole or request, a line of JSON")
    add("--server", type=shlex.split, default=SERVER, help="its command, for writing and holes")
    add = parser.add_argument_group("writing").add_argument
    add("--projects", type=Path, nargs="+", default=[], metavar="FOLDER", help="what to rewrite")
    add("--languages", nargs="+", choices=LANGUAGES, default=list(LANGUAGES))
    add("--functions", type=int, default=18, help="how many in each language")
    add("--side", choices=SIDES, help="run only this side")
    add("--no-clock", action="store_true", help="no pauses and no budget, for a quick trial")
    options = parser.parse_args()
    has_peer = options.peer and (options.peer / "llama-server").exists()
    for part in options.only:
        is_alone = part == "writing" and options.side == TreeCoder.name
        if part in NEED_PEER and not has_peer and not is_alone:
            parser.error(f"{part} needs --peer, a folder with llama-server in it")
        if part in NEED_DATA and not options.data:
            parser.error(f"{part} needs --data")
    if "writing" in options.only and not (options.projects or options.data):
        parser.error("writing needs --projects. Run: python -m benchmarks.writing.applications -h")
    return options


@asynccontextmanager
async def start_both(
    options: argparse.Namespace, *assignments: str
) -> AsyncIterator[list[Completer]]:
    """Start TreeCoder and the peer afresh, so that no benchmark finds another's cache."""
    async with (
        start_treecoder(options.threads, [*assignments, *options.set]) as treecoder,
        start_peer(options.peer, options.threads) as peer,
    ):
        yield [treecoder, peer]


async def main(options: argparse.Namespace) -> None:
    if options.save:
        options.save.write_text("")
    if "writing" in options.only:
        await writing.run(options)
    if set(options.only) == {"writing"}:
        return
    holes = cut_holes(options.packages, max(options.holes, options.lines), options.seed)
    lines, holes = holes[: options.lines], holes[: options.holes]
    for pause_ms in options.pauses if "typing" in options.only else ():
        async with start_both(options) as completers:
            waits = await latency.type_lines(completers, lines, pause_ms)
            title = f"Typing {len(lines)} lines, {pause_ms} ms pause"
            print_table(title, SIDES, latency.summarise(completers, waits))
    if "checks" in options.only:
        async with (
            start_treecoder(options.threads, options.set) as checked,
            start_treecoder(options.threads, [*options.set, SYNTAX_ONLY]) as plain,
        ):
            waits = await latency.type_lines([checked, plain], lines, 0)
            rows = latency.summarise([checked, plain], waits)
            print_table(f"Typing {len(lines)} lines", ["All checks", "Syntax only"], rows)
    if "responsiveness" in options.only:
        async with start_treecoder(options.threads, options.set) as treecoder:
            print_table("While busy", SIDES[:1], await responsiveness.measure(treecoder, lines))
    if "holes" in options.only:
        async with start_peer(options.peer, options.threads) as peer:
            assignments = [WHOLE_LINES, *options.set]
            start = partial(start_treecoder, options.threads, assignments, options.server)
            filled, memory = await quality.fill_by_package(start, peer, holes)
        records = (
            {"typed": hole.line[: hole.column], "true": hole.line}
            | dict(zip(SIDES, found, strict=True))
            for hole, *found in zip(holes, *filled, strict=True)
        )
        append_records(options.save, records)
        print_table(f"{len(holes)} holes", SIDES, [*quality.score(holes, filled), memory])
    for name, module in ("SQL", sql_holes), ("Rust", rust_holes):
        if name.lower() in options.only:
            async with start_both(options, WHOLE_LINES) as completers:
                count = options.other_holes
                rows = await module.measure(completers, options.data, count, options.seed)
            print_table(f"{count} {name} holes", SIDES, rows)
    if "vetoes" in options.only:
        true_lines = cut_holes(options.packages, 1000, options.seed)
        print_table(f"{len(true_lines)} true lines", ["types"], vetoes.measure(true_lines))
        rust_rows = rust_holes.measure_vetoes(options.data, 200, options.seed)
        print_table("200 true Rust lines", ["types"], rust_rows)
    if "fidelity" in options.only:
        print_table("Against float32", SIDES[:1], fidelity.measure(options.threads))
    if "agreement" in options.only:
        async with start_peer(options.peer, options.threads) as peer:
            file = options.peer / "peer-q8_0.gguf"
            rows = await agreement.measure(peer, file, holes, options.threads)
        print_table("Against llama-server", ["GGUF backend"], rows)
    if "law" in options.only:
        print(law.table(law.measure(options.data)))


asyncio.run(main(arguments()))
