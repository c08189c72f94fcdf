"""Keeps a benchmark's model process apart from the user's own, and from other benchmarks'."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil


@dataclass(frozen=True)
class ModelProcesses:
    folder: Path

    @property
    def env(self) -> dict[str, str]:
        """For each server that is to share them. Linux only."""
        return {"XDG_STATE_HOME": str(self.folder)}

    def pids(self) -> list[int]:
        records = self.folder.glob("treecoder/models/*.json")
        return [json.loads(it.read_bytes())["pid"] for it in records]


@contextmanager
def own_model_processes() -> Iterator[ModelProcesses]:
    with TemporaryDirectory() as folder:
        processes = ModelProcesses(Path(folder))
        try:
            yield processes
        finally:
            for pid in processes.pids():
                with suppress(psutil.NoSuchProcess):
                    psutil.Process(pid).kill()
