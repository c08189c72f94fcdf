"""Have the typist rewrite each function once with each completer, and report the keys saved.

TreeCoder has its default settings apart from the model, and a server for each project, which is
ready before the clock starts. A Rust project is trusted, since rustc otherwise leaves out a crate
whose dependencies have build scripts. The peer may read its prompt while the typist thinks.

The sides take turns by function. A turn's CPU time runs from opening the file until all processes
are quiet after closing it, so it includes the start of the checkers in a project's first turn.
"""

import argparse
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from ..support.completers import (
    MODEL,
    NO_DEADLINE_MS,
    Completer,
    Peer,
    TreeCoder,
    peak_memory_mb,
    start_peer,
    start_server,
)
from ..support.report import Row, append_records, print_table
from . import cpu, spider
from .buffers import PeerBuffer, TreeCoderBuffer
from .functions import LANGUAGES, Function, Language, WorkingCopy, draw, language_of
from .typist import NO_CLOCK, Pace, Writing, write


@dataclass(frozen=True)
class Turn:
    """One side's writing of one function."""

    side: str
    function: Function
    writing: Writing
    cpu_s: float
    server_cpu_s: float
    peak_mb: int


async def run(options: argparse.Namespace) -> None:
    cpu.adopt_orphans()
    async with AsyncExitStack() as stack:
        projects = _projects(options, Path(stack.enter_context(TemporaryDirectory())))
        peer = None
        if options.side != TreeCoder.name:
            peer = await stack.enter_async_context(start_peer(options.peer, options.threads))
        for language, folders in projects.items():
            if not (functions := draw(folders, language, options.functions, options.seed)):
                raise SystemExit(f"The {language.title} projects hold nothing to rewrite.")
            turns: dict[str, list[Turn]] = {}
            for _, group in groupby(functions, key=lambda function: function.project):
                async for turn in _rewrite(list(group), language, peer, options):
                    turns.setdefault(turn.side, []).append(turn)
                    append_records(options.save, _records(turn, language))
                    Console(stderr=True).print(_progress(turn), markup=False, soft_wrap=True)
            rows = _summarise(list(turns.values()), has_clock=not options.no_clock)
            print_table(f"Writing {language.title}", list(turns), rows)


def _projects(options: argparse.Namespace, scratch: Path) -> dict[Language, list[Path]]:
    """The projects in each chosen language. Spider's stand in if no SQL project is given."""
    projects: dict[Language, list[Path]] = {LANGUAGES[name]: [] for name in options.languages}
    for project in options.projects:
        projects.get(language_of(project), []).append(project.resolve())
    if options.data and projects.get(LANGUAGES["sql"]) == []:
        projects[LANGUAGES["sql"]] = spider.write_projects(options.data, scratch)
    if not any(projects.values()):
        raise SystemExit(f"None of the --projects is written in {' or '.join(options.languages)}.")
    return {language: folders for language, folders in projects.items() if folders}


async def _rewrite(
    functions: Sequence[Function],
    language: Language,
    peer: Peer | None,
    options: argparse.Namespace,
) -> AsyncIterator[Turn]:
    """Rewrite the functions of one project."""
    pace = NO_CLOCK if options.no_clock else Pace()
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory())).resolve()
        copy, treecoder = WorkingCopy(functions, language, scratch), None
        if options.side != Peer.name:
            treecoder = await stack.enter_async_context(_start(copy.root, language, options))
        for function in functions:
            before, after = copy.begin(function)
            if treecoder:
                file = copy.root / function.file, language.name, before, after
                open_file = partial(TreeCoderBuffer, treecoder.editor, *file)
                yield await _take_turn(treecoder, open_file, function, pace)
            if peer:
                yield await _take_turn(peer, partial(PeerBuffer, peer, before), function, pace)
            copy.finish(function)


@asynccontextmanager
async def _start(
    root: Path, language: Language, options: argparse.Namespace
) -> AsyncIterator[TreeCoder]:
    settings = {"model": MODEL} | ({"inline.budget_ms": NO_DEADLINE_MS} if options.no_clock else {})
    async with start_server(root, settings, options.set, options.server) as treecoder:
        if language.name == "rust":
            await treecoder.editor.trust()
        yield treecoder


async def _take_turn(
    completer: Completer,
    open_file: Callable[[], TreeCoderBuffer | PeerBuffer],
    function: Function,
    pace: Pace,
) -> Turn:
    await cpu.wait_until_quiet()
    all_before, own_before = cpu.all_seconds(), cpu.own_seconds(completer.pids)
    buffer = open_file()
    writing = await write(buffer, function.body, pace)
    await buffer.close()
    await cpu.wait_until_quiet()
    used = cpu.all_seconds() - all_before, cpu.own_seconds(completer.pids) - own_before
    return Turn(completer.name, function, writing, *used, peak_memory_mb(completer))


def _summarise(sides: Sequence[Sequence[Turn]], *, has_clock: bool) -> Iterator[Row]:
    def total(of: Callable[[Turn], float]) -> list[float]:
        return [sum(map(of, turns)) for turns in sides]

    def share(label: str, scale: int, parts: list[float], wholes: list[float]) -> Row:
        pairs = zip(parts, wholes, strict=True)
        return Row(label, [scale * part / whole if whole else 0 for part, whole in pairs], 1)

    keys = total(lambda turn: turn.writing.keys_by_hand)
    saved = total(lambda turn: turn.writing.keys_by_hand - turn.writing.keys_pressed)
    requests = total(lambda turn: len(turn.writing.requests))
    shown = total(lambda turn: sum(bool(it.answer.text) for it in turn.writing.requests))
    right = total(lambda turn: sum(it.is_right for it in turn.writing.requests))
    late = total(lambda turn: sum(it.answer.is_late for it in turn.writing.requests))
    seconds = total(lambda turn: turn.writing.seconds)
    cpu_s, server_cpu_s = total(lambda turn: turn.cpu_s), total(lambda turn: turn.server_cpu_s)
    yield Row("Functions", [len(turns) for turns in sides])
    yield Row("Keys", keys)
    yield share("Keys saved, %", 100, saved, keys)
    yield Row("Requests", requests)
    yield Row("Ghost texts shown", shown)
    yield share("Right, % of those shown", 100, right, shown)
    if has_clock:
        yield share("Late, % of requests", 100, late, requests)
        yield share("CPU seconds a minute", 60, cpu_s, seconds)
        yield share("CPU seconds a minute, checkers aside", 60, server_cpu_s, seconds)
    else:
        yield Row("CPU seconds", cpu_s, 1)
        yield Row("CPU seconds, checkers aside", server_cpu_s, 1)
    yield Row("Peak memory, checkers aside, MB", [max(it.peak_mb for it in side) for side in sides])


def _progress(turn: Turn) -> str:
    keys = f"{turn.writing.keys_pressed} of {turn.writing.keys_by_hand} keys pressed"
    return f"{turn.function.name}, {turn.side}: {keys}, {turn.cpu_s:.1f} CPU seconds"


def _records(turn: Turn, language: Language) -> Iterator[dict[str, object]]:
    for request in turn.writing.requests:
        yield {
            "side": turn.side,
            "language": language.name,
            "function": turn.function.name,
            "typed": request.typed,
            "truth": request.truth,
            "answer": request.answer.text,
            "taken": request.is_taken,
            "right": request.is_right,
            "late": request.answer.is_late,
            "ms": round(request.ms),
            "label": request.answer.label,
            "checks": request.answer.checks,
        }
