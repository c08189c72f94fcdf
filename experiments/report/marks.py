"""Which runs tuning has singled out. It is kept beside them, so that every later report knows."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import TypeAdapter

from ..problem import ExperimentError
from ..results import Run
from .files import replace_text

_MARKS = TypeAdapter(dict[str, list[str]])


def mark_runs(folder: Path, dataset: str, marks: Mapping[str, Iterable[Run]]) -> None:
    """They take the place of the data set's earlier marks."""
    names = {mark: [run.file.name for run in runs] for mark, runs in marks.items()}
    replace_text(folder / f"{dataset}.marks.json", json.dumps(names, indent=2) + "\n")


def read_marks(folder: Path) -> dict[str, list[str]]:
    """By the name of a run's file."""
    marks: dict[str, list[str]] = {}
    for file in folder.glob("*.marks.json"):
        try:
            names = _MARKS.validate_json(file.read_bytes())
        except (OSError, ValueError):
            raise ExperimentError(f"{file} is damaged. Delete it, or run `tune` again.") from None
        for mark in names:
            for name in names[mark]:
                marks.setdefault(name, []).append(mark)
    return marks
