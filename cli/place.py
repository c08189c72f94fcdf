"""A place in a file, as a command's argument names it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from .flags import refuse


@dataclass(frozen=True)
class Place:
    path: Path
    before: str
    after: str
    """With `before`, the file exactly as it was saved."""


def read_place(name: str, number: int, column: int = 1) -> Place:
    """The line and the column count from 1."""
    try:
        text = Path(name).read_bytes().decode()
    except UnicodeDecodeError:
        refuse(f"{name} is not UTF-8. Save it as UTF-8.")
    except OSError as error:
        refuse(f"{name} cannot be read: {error.strerror}.")
    starts = [int(text.startswith("\ufeff")), *(it.end() for it in re.finditer(r"\r\n?|\n", text))]
    if not 1 <= number <= len(starts):
        refuse(f"{name} has lines 1 to {len(starts)}, and no line {number}.")
    start = starts[number - 1]
    columns = len(re.split(r"[\r\n]", text[start:], maxsplit=1)[0]) + 1
    if not 1 <= column <= columns:
        refuse(f"Line {number} of {name} has columns 1 to {columns}, and no column {column}.")
    path = Path(os.path.abspath(name))  # noqa: PTH100 (a link keeps its name)
    return Place(path, text[: start + column - 1], text[start + column - 1 :])
