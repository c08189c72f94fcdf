"""Find a data set's files: where the user points, or else at its publisher."""

from dataclasses import dataclass
from pathlib import Path

from ..problem import ExperimentError
from .dataset import Request
from .download import Download, downloaded


@dataclass(frozen=True)
class Source:
    folder: str
    """The name of the set's own folder, within one that holds several sets."""
    patterns: tuple[str, ...]
    """Of its files' names, without `.gz`. The first that matches anything counts."""
    downloads: tuple[Download, ...] = ()

    def files(self, request: Request) -> list[Path]:
        if request.data is None and self.downloads:
            data = downloaded(request.name, self.downloads, request.report)
        else:
            data = existing(request)
        if not data.is_dir():
            return [data]
        for folder in (data / self.folder, data / request.name, data):
            for pattern in self.patterns:
                found = [*folder.glob(f"{pattern}.gz"), *folder.glob(pattern)]
                if one_of_each := {it.name.removesuffix(".gz"): it for it in found}:
                    return sorted(one_of_each.values())
        raise ExperimentError(
            f"{data} holds no {self.patterns[0]}, nor does {data / self.folder}. "
            f"Give --data a file of {request.name}, or the folder that holds it."
        )


def existing(request: Request) -> Path:
    """The path that the user gave."""
    if request.data is None:
        raise ExperimentError(f"{request.name} is made from your own files. Name them with --data.")
    if not (data := request.data.expanduser()).exists():
        raise ExperimentError(f"{data} does not exist. Correct the path.")
    return data
