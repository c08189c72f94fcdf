"""Pause background work while the process has anything else to do.

A forward pass takes and releases the GIL thousands of times a second, and each time it would wait
5 ms behind a busy Python thread. So the work comes in short slices, and after each it looks at
how much CPU time the other threads have used.
"""

import time
from threading import Lock

SLICE_S = 0.005
MAX_PAUSE_PER_WORK = 30
"""A process that is never idle still gives the work about 3% of its time."""

_GLANCE_S = 0.0005
_PAUSE_S = 0.02
_BUSY_SHARE = 0.15


class Pacer:
    """Paces the thread that made it. The work of other paced threads is no reason to pause."""

    _lock = Lock()
    _paced_cpu_s = 0.0

    def __init__(self) -> None:
        self._own_cpu_s = time.thread_time()
        self._others_cpu_s, self._looked_at = self._unpaced_cpu_s(), time.perf_counter()

    def give_way(self) -> None:
        """Call this between small steps of work. It returns at once until a slice is used up."""
        if time.perf_counter() - self._looked_at < SLICE_S:
            return
        deadline = time.perf_counter() + MAX_PAUSE_PER_WORK * (time.thread_time() - self._own_cpu_s)
        is_busy = self._are_others_busy(_GLANCE_S)
        while is_busy and time.perf_counter() < deadline:
            is_busy = self._are_others_busy(_PAUSE_S)

    def _are_others_busy(self, sleep_s: float) -> bool:
        """Sleep, and tell whether the other threads have worked since the last look."""
        self._unpaced_cpu_s()
        time.sleep(sleep_s)
        earlier, self._others_cpu_s = self._others_cpu_s, self._unpaced_cpu_s()
        self._looked_at = time.perf_counter()
        return self._others_cpu_s - earlier > _BUSY_SHARE * max(sleep_s, SLICE_S / 2)

    def _unpaced_cpu_s(self) -> float:
        """Book this thread's CPU time as paced, and return the rest of the process's."""
        earlier, self._own_cpu_s = self._own_cpu_s, time.thread_time()
        with Pacer._lock:
            Pacer._paced_cpu_s += self._own_cpu_s - earlier
            return time.process_time() - Pacer._paced_cpu_s
