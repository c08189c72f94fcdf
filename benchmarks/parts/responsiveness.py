"""What a running search does to the server's other duties, and how soon it can be stopped."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import psutil
from lsprotocol import types
from pygls.exceptions import JsonRpcMethodNotFound

from treecoder.headless import Editor

from ..support.completers import TreeCoder
from ..support.holes import Hole
from ..support.report import Row

QUIET_SECONDS = 0.3


async def measure(treecoder: TreeCoder, holes: Sequence[Hole]) -> list[Row]:
    """Half the holes are searched to the end under a stream of pings; the rest are cancelled."""
    editor = treecoder.editor
    pings: list[float] = []
    for hole in holes[::2]:
        search = asyncio.create_task(treecoder.complete(hole, hole.column))
        while not search.done():
            await asyncio.sleep(0.02)
            pings.append(await _ping(editor))

    answers: list[float] = []
    stops: list[float] = []
    for index, hole in enumerate(holes[1::2]):
        params = treecoder.type_up_to(hole, hole.column).request()
        method = types.TEXT_DOCUMENT_INLINE_COMPLETION
        answer = editor.protocol.send_request_async(method, params, msg_id=f"cancel-{index}")
        await asyncio.sleep(0.1 + 0.03 * index)
        started = time.perf_counter()
        editor.protocol.notify(types.CANCEL_REQUEST, types.CancelParams(f"cancel-{index}"))
        await answer
        answers.append(time.perf_counter() - started)
        stops.append(await _last_busy(psutil.Process(treecoder.pids[-1])) - started)

    return [
        Row(f"{label}, {len(seconds)} times: {name}, ms", [1000 * statistic(seconds)])
        for label, seconds in (
            ("Another request answered during a search", pings),
            ("A cancelled request answered", answers),
            ("CPU idle after a cancel", stops),
        )
        for name, statistic in (("p50", np.median), ("longest", max))
    ]


async def _ping(editor: Editor) -> float:
    """Time a request through the server's loop, which even an unknown method goes through."""
    started = time.perf_counter()
    with suppress(JsonRpcMethodNotFound):
        await editor.protocol.send_request_async("benchmark/ping", {})
    return time.perf_counter() - started


async def _last_busy(process: psutil.Process) -> float:
    used, busy_at = process.cpu_times()[:2], time.perf_counter()
    while time.perf_counter() - busy_at < QUIET_SECONDS:
        await asyncio.sleep(0.005)
        if (now := process.cpu_times()[:2]) != used:
            used, busy_at = now, time.perf_counter()
    return busy_at
