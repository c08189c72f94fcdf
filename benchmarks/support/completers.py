"""The two completers that are compared, TreeCoder and its peer llama-server, as one interface."""

import asyncio
import json
import re
import socket
import subprocess
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Protocol

import httpx2

from treecoder.headless import SERVER, Document, Editor

from .holes import Hole
from .model_process import own_model_processes

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
NO_DEADLINE_MS = 600_000
WHOLE_LINES = 'suggest.length="line"'
"""The setting for holes, which are scored by whole lines."""


class Completer(Protocol):
    name: str
    pids: list[int]
    """Its processes, checkers aside. The last one runs the model."""

    async def complete(self, hole: Hole, column: int) -> str | None:
        """The hole's line once the first suggestion at `column` is accepted, if one is shown."""
        ...

    def rest(self) -> None:
        """Leave the CPU to the other side."""
        ...


def peak_memory_mb(completer: Completer) -> int:
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in completer.pids)
    return sum(int(re.findall(r"VmHWM:\s*(\d+)", it)[0]) for it in statuses) // 1024


class TreeCoder:
    name = "TreeCoder"

    def __init__(self, editor: Editor, model_pids: Sequence[int]) -> None:
        self.editor = editor
        self.pids = [editor.process.pid, *model_pids]
        self._open: tuple[Hole, Document, int] | None = None

    def type_up_to(self, hole: Hole, column: int) -> Document:
        if self._open and self._open[0] is hole:
            _, document, typed = self._open
        else:
            self.rest()
            document, typed = self.editor.open(hole.path, hole.language, hole.with_line("")), 0
            document.cursor = sum(len(line) + 1 for line in hole.lines[: hole.number])
        document.type(hole.line[typed:column])
        self._open = hole, document, column
        return document

    async def complete(self, hole: Hole, column: int) -> str | None:
        suggestions = await self.type_up_to(hole, column).ask()
        return hole.line[:column] + suggestions[0] if suggestions else None

    def rest(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None


class Peer:
    """llama-server as a plain completer: greedy, to the end of the line, prompt cache on."""

    name = "llama.cpp"

    def __init__(self, pid: int, http: httpx2.AsyncClient) -> None:
        self.pids, self._http = [pid], http

    async def complete(self, hole: Hole, column: int) -> str | None:
        return await self.complete_line(hole.around(hole.line[:column])[0])

    async def complete_line(self, before: str, max_tokens: int = 64) -> str | None:
        """The last line of `before`, completed. Cancelling the call stops llama-server too."""
        *above, line = before.split("\n")
        start = max(0, (len(above) - 48) // 16 * 16)
        # A trailing space belongs to the next token. Leaving it in would make a straw man.
        typed = line.removesuffix(" ")
        request = {
            "prompt": "\n".join([*above[start:], typed]),
            "n_predict": max_tokens,
            "temperature": 0,
            "stop": ["\n"],
            "cache_prompt": True,
            "stream": True,  # So that it notices a closed connection at the next token.
        }
        written = ""
        async with self._http.stream("POST", "/completion", json=request) as response:
            response.raise_for_status()
            async for event in response.aiter_lines():
                if event.startswith("data: "):
                    written += json.loads(event.removeprefix("data: "))["content"]
        return typed + written.rstrip() if written.strip() else None

    async def likeliest(self, tokens: Sequence[int]) -> int:
        request = {"prompt": tokens, "n_predict": 1, "temperature": 0, "return_tokens": True}
        response = await self._http.post("/completion", json=request)
        return response.raise_for_status().json()["tokens"][0]

    def rest(self) -> None:
        """It does nothing between requests."""

    async def is_up(self) -> bool:
        try:
            return (await self._http.get("/health")).is_success
        except httpx2.TransportError:
            return False


@asynccontextmanager
async def start_treecoder(
    threads: int,
    assignments: list[str],
    server: Sequence[str] = SERVER,
    root: Path | None = None,
) -> AsyncIterator[TreeCoder]:
    settings = {"model": MODEL, "threads": threads, "inline": {"budget_ms": NO_DEADLINE_MS}}
    async with start_server(root, settings, assignments, server) as treecoder:
        yield treecoder


@asynccontextmanager
async def start_server(
    root: Path | None, settings: Mapping[str, object], assignments: list[str], server: Sequence[str]
) -> AsyncIterator[TreeCoder]:
    """An editor whose server is ready, with a model process that no other has used."""
    command = [*server, *(f"--set={assignment}" for assignment in assignments)]
    with own_model_processes() as models:
        async with Editor(root, settings, command=command, env=models.env) as editor:
            await editor.ready()
            yield TreeCoder(editor, models.pids())


@asynccontextmanager
async def start_peer(folder: Path, threads: int) -> AsyncIterator[Peer]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [folder / "llama-server", "--model", folder / "peer-q8_0.gguf", "--parallel", "1"]
    command += ["--host", "127.0.0.1", "--port", port, "--threads", threads, "--ctx-size", 4096]
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    url = f"http://127.0.0.1:{port}"
    try:
        async with httpx2.AsyncClient(base_url=url, timeout=None, trust_env=False) as http:
            peer = Peer(process.pid, http)
            while not await peer.is_up():
                if process.poll() is not None:
                    raise SystemExit(f"The peer did not start. Try: {' '.join(map(str, command))}")
                await asyncio.sleep(0.2)
            yield peer
    finally:
        process.terminate()
        process.wait()
