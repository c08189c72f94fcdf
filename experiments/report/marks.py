"""Which runs tuning has singled out. It is kept beside them, so that every later report knows."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from ..problem import ExperimentError
from .files import replace_text

_MARKS = TypeAdapter(dict[str, list[str]])


def mark_runs(folder: Path, dataset: str, marks: dict[str, list[str]]) -> None:
    """Each mark with the names of its runs' files. They replace the data set's earlier marks."""
    replace_text(folder / f"{dataset}.marks.json", json.dumps(marks, indent=2) + "\n")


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
