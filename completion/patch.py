"""From a body to the edits that put it into a file, as that file is now."""

import io
import re
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from ..constraints import Insertion, Site, Stub, Stubs
from .document import normalised

_LINE_END = re.compile(r"\r\n|\r|\n")


class Outdated(Exception):
    """The text that a body was written for has changed."""


@dataclass(frozen=True)
class Edit:
    """Offsets count the characters of the text as the user has it."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Patch:
    file: Site
    """The file as the search saw it."""
    stubs: Stubs
    stub: Stub
    body: str
    insertions: tuple[Insertion, ...] = ()

    def edits(self, text: str) -> list[Edit]:
        """In order, with the file's own line ends. Raises `Outdated` if the stub was edited."""
        old, new = self.file.before + self.file.after, normalised(text)
        lines = _matching_lines(old.split("\n"), new.split("\n"))
        stub = self._stub_in(new, lines.get(old.count("\n", 0, self.stub.start)))
        if stub is None or new[stub.head : stub.end] != old[self.stub.head : self.stub.end]:
            raise Outdated("The stub was edited during the search, so nothing was changed.")

        starts = _line_starts(text)

        def offset(at: int) -> int:
            return starts[new.count("\n", 0, at)] + at - (new.rfind("\n", 0, at) + 1)

        edits = [
            Edit(at, at, it.text)
            for it in self.insertions
            if new == old or f"\n{it.text}" not in f"\n{new}"  # The user may have added it.
            for at in [starts[_line_after(lines, it.line - 1)]]
        ]
        edits.append(Edit(offset(stub.start), offset(stub.end), stub.lead + self.body + stub.trail))
        in_order = sorted(edits, key=lambda edit: edit.start)
        return [replace(it, text=it.text.replace("\n", _line_end(text, it))) for it in in_order]

    def applied(self, text: str) -> str:
        for edit in reversed(self.edits(text)):
            text = text[: edit.start] + edit.text + text[edit.end :]
        return text

    def _stub_in(self, text: str, line: int | None) -> Stub | None:
        if line is None:
            return None
        at = sum(map(len, io.StringIO(text, newline="\n").readlines()[:line]))
        return self.stubs.find(replace(self.file, before=text[:at], after=text[at:]))


def inserting(text: str, line: int, lines: str) -> Edit:
    """The edit that puts whole lines before a line of the text as the user has it."""
    starts = _line_starts(text)
    edit = Edit(at := starts[min(line, len(starts) - 1)], at, lines)
    return replace(edit, text=lines.replace("\n", _line_end(text, edit)))


def _line_starts(text: str) -> list[int]:
    return [int(text.startswith("\ufeff")), *(it.end() for it in _LINE_END.finditer(text))]


def _matching_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """Where each unchanged line has gone. Only the span of the edits is diffed."""

    def shared(a: list[str], b: list[str]) -> int:
        pairs = enumerate(zip(a, b, strict=False))
        return next((n for n, (x, y) in pairs if x != y), min(len(a), len(b)))

    top = shared(old, new)
    bottom = shared(old[top:][::-1], new[top:][::-1])
    middle = SequenceMatcher(None, old[top : len(old) - bottom], new[top : len(new) - bottom])
    blocks = [(top + a, top + b, size) for a, b, size in middle.get_matching_blocks()]
    blocks += [(0, 0, top), (len(old) - bottom, len(new) - bottom, bottom)]
    return {a + n: b + n for a, b, size in blocks for n in range(size)}


def _line_after(lines: dict[int, int], line: int) -> int:
    """The new line below an old one or, if that is gone, below the nearest above it."""
    return next((lines[n] + 1 for n in range(line, -1, -1) if n in lines), 0)


def _line_end(text: str, edit: Edit) -> str:
    """That of the edit's own line, since a file may mix them."""
    found = _LINE_END.search(text, edit.end) or _LINE_END.search(text)
    return found[0] if found else "\n"
