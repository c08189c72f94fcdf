"""A problem that brings its own workspace: a file to finish, tests that guide, and a judge."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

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
    file: File
    cursor: int
    """An offset in the file."""
    judge: Judge
    public_tests: File | None = None
    support: tuple[File, ...] = ()
    """Whatever else the workspace holds."""
    reference: str | None = None
    texts: tuple[tuple[str, str], ...] = ()
    """The data set's own `fields`."""

    @property
    def fields(self) -> Mapping[str, str]:
        tests = self.public_tests.text if self.public_tests else ""
        return {"id": self.id, "code": self.file.text, "public_tests": tests, **dict(self.texts)}

    def stage(self, folder: Path) -> Scene:
        for file in self.support:
            file.write(folder)
        text, path = self.file.text, self.file.write(folder)
        tests = (self.public_tests.write(folder),) if self.public_tests else ()
        return Scene(Cursor(text[: self.cursor], text[self.cursor :], path), folder, tests)

    def grade(self, source: str, *, sandboxed: bool = True) -> Grade:
        return self.judge.grade(source, sandboxed=sandboxed)
