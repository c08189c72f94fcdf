"""A problem for deep mode: a file with a stub, tests that guide, and a judge."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...completion import Cursor
from ..problem import Grade, Scene
from .judges import Judge


@dataclass(frozen=True)
class File:
    name: str
    text: str

    def write(self, folder: Path) -> Path:
        path = folder / self.name
        path.write_text(self.text, encoding="utf-8", errors="replace", newline="\n")
        return path


@dataclass(frozen=True)
class Exercise:
    id: str
    stub: File
    cursor: int
    """An offset on one of the stub's lines."""
    judge: Judge
    public_tests: File | None = None
    reference: str | None = None
    texts: tuple[tuple[str, str], ...] = ()
    """The data set's own `fields`."""

    @property
    def fields(self) -> Mapping[str, str]:
        tests = self.public_tests.text if self.public_tests else ""
        return {"id": self.id, "code": self.stub.text, "public_tests": tests, **dict(self.texts)}

    def stage(self, folder: Path) -> Scene:
        text, path = self.stub.text, self.stub.write(folder)
        tests = (self.public_tests.write(folder),) if self.public_tests else ()
        cursor = Cursor(text[: self.cursor], text[self.cursor :], path)
        return Scene(cursor, folder, tests, self.settings())

    def settings(self) -> Mapping[str, Mapping[str, Any]]:
        return {}

    def grade(self, source: str, *, sandboxed: bool = True) -> Grade:
        return self.judge.grade(source, sandboxed=sandboxed)
