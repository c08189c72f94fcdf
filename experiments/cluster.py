"""Spreads problems over the workers of a Dask cluster, each of which keeps one model loaded."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

from distributed import Client, KilledWorker, as_completed

from ..completion import Settings
from .experiment import Experiment
from .problem import ExperimentError, Mode, Problem
from .results import Result, digest_of
from .solver import Equipment, Solver

CONNECT_S = 10

_one_at_a_time = threading.Lock()
"""A worker may have many threads, but two searches would slow each other."""


class Cluster:
    def __init__(self, address: str, report: Callable[[str], None]) -> None:
        self._address, self._report, self._revision = address, report, ""
        try:
            self._client: Any = Client(address, timeout=CONNECT_S, set_as_default=False)
        except (TypeError, RuntimeError) as error:  # The address and Dask's TLS settings disagree.
            raise ExperimentError(
                f"Dask cannot connect to {address} ({error}). "
                "Check the address, and distributed.comm.tls in Dask's configuration."
            ) from None
        except (OSError, ValueError) as error:
            raise ExperimentError(
                f"No Dask scheduler answers at {address} ({error}). "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from None

    def equip(self, settings: Settings) -> Equipment:
        with self._telling():
            if not self._client.nthreads():
                self._report(f"Waiting for a worker. Start one: dask worker {self._address}")
            equipment = self._client.submit(_equip, settings, pure=False).result()
        self._revision = equipment.revision
        return replace(equipment, machine=f"Dask workers, such as {equipment.machine}")

    def solve_all(
        self, experiment: Experiment, mode: Mode, problems: Sequence[Problem]
    ) -> Generator[Result, None, None]:
        """The scheduler hands the problems of a worker that dies to another."""
        job = _Job(experiment, mode, self._revision)
        futures = {self._client.submit(job.solve, _Sealed(it), pure=False): it for it in problems}
        try:
            with self._telling():
                for future in as_completed([*futures], loop=self._client.loop):
                    result = _result(future, futures.pop(future))
                    future.release()  # Or it would be solved again if its worker died.
                    yield result
        finally:
            for future in futures:
                future.release()

    def judges(self, experiment: Experiment, mode: Mode, problem: Problem, text: str) -> set[str]:
        job = _Job(experiment, mode, self._revision)
        with self._telling():
            return self._client.submit(job.judges, _Sealed(problem), text, pure=False).result()

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _telling(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise ExperimentError(
                "Workers died while loading the model. Give them more memory (--memory-limit)."
            ) from None
        except (CancelledError, OSError) as error:
            raise ExperimentError(
                f"The cluster at {self._address} failed ({error}). "
                "The results so far are kept, and the same command goes on from them."
            ) from None


def _result(future: Any, problem: Problem) -> Result:
    try:
        return future.result()
    except KilledWorker:
        error = "Each worker that took it died. They may need more memory."
        return Result(id=problem.id, digest=digest_of(problem), error=error)


class _Sealed:
    """Dask takes a dataclass among a task's arguments apart, to look for futures in it."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class _Job:
    def __init__(self, experiment: Experiment, mode: Mode, revision: str) -> None:
        self.experiment, self.revision = experiment, revision
        self.mode: Mode = mode

    def solve(self, sealed: _Sealed) -> Result:
        if (own := _equip(self.experiment.settings)).revision != self.revision:
            raise ExperimentError(
                f"One worker has revision {own.revision} of the model, and another "
                f"{self.revision}. Give all of them the same files."
            )
        with _one_at_a_time:
            return _solver().solve(self.experiment, self.mode, sealed.problem)

    def judges(self, sealed: _Sealed, text: str) -> set[str]:
        with _one_at_a_time:
            return _solver().judges(self.experiment, self.mode, sealed.problem, text)


def _equip(settings: Settings) -> Equipment:
    with _one_at_a_time:
        return _solver().equip(settings)


@cache
def _solver() -> Solver:
    return Solver()
