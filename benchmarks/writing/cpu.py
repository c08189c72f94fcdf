"""The CPU time of the processes that the benchmark has started. Linux only."""

import asyncio
import ctypes
import time
from contextlib import suppress

import psutil

PR_SET_CHILD_SUBREAPER = 36
QUIET_S = 0.5
QUIET_CPU_S = 0.03
MAX_BUSY_S = 600


def adopt_orphans() -> None:
    """Keep a process whose parent has ended as our child, so that its time is still counted."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def own_seconds(pids: list[int]) -> float:
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def all_seconds() -> float:
    """The time of every process below this one, with that of their children that have ended."""
    seconds = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


async def wait_until_quiet() -> None:
    deadline = time.monotonic() + MAX_BUSY_S
    while time.monotonic() < deadline:
        used = all_seconds()
        await asyncio.sleep(QUIET_S)
        if all_seconds() - used < QUIET_CPU_S:
            return
    raise SystemExit(f"A server or checker is still busy {MAX_BUSY_S} s after its last request.")
