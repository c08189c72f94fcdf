"""The open documents, and the one place where LSP positions become offsets."""

import io
from dataclasses import replace
from functools import cached_property

from lsprotocol import types

from ..completion import Cursor, NothingToComplete
from ..completion.prompt.stable import StablePrompt
from ..constraints.tools.uris import path_of_uri
from ..engine import Edit

_CODE_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Buffer:
    """An open document. pygls' own also breaks lines at form feeds and U+2028, unlike LSP."""

    def __init__(self, item: types.TextDocumentItem, encoding: str, notebook_uri: str = "") -> None:
        """A cell takes the path of its notebook."""
        self.path = path_of_uri(notebook_uri or item.uri)
        self.version = item.version
        self.language_id = item.language_id
        self._codec, self._unit_bytes = _CODE_UNITS[encoding]
        self._lines = _split(item.text)
        self.prompt = StablePrompt()

    @cached_property
    def text(self) -> str:
        """Kept until the next edit, since each request brings the text of every open file."""
        return "".join(self._lines)

    def position(self, offset: int) -> types.Position:
        *above, line = _split(self.text[:offset])
        return types.Position(len(above), self._units(line))

    def text_edit(self, edit: Edit) -> types.TextEdit:
        start, end, text = edit.resolve(self.text)
        return types.TextEdit(types.Range(self.position(start), self.position(end)), text)

    def apply(self, change: types.TextDocumentContentChangeEvent) -> None:
        vars(self).pop("text", None)
        if not isinstance(change, types.TextDocumentContentChangePartial):
            self._lines = _split(change.text)
            return
        (first, start), (last, end) = map(self._clamp, (change.range.start, change.range.end))
        # The line above is split again too, since its CR and a new LF make one line end.
        top = max(0, first - 1)
        head = "".join(self._lines[top:first]) + self._lines[first][:start]
        lines = _split(head + change.text + self._lines[last][end:])
        below = self._lines[last + 1 :]
        # A new list, so that a copy of the buffer keeps its text.
        self._lines = [*self._lines[:top], *(lines[:-1] if below else lines), *below]

    def cursor(self, position: types.Position) -> Cursor:
        number, column = self._clamp(position)
        line = self._lines[number]
        if (number, self._units(line[:column])) != (position.line, position.character):
            raise NothingToComplete(
                f"The document has no position {position.line + 1}:{position.character + 1}. "
                "If this keeps happening, close the file and open it again."
            )
        before = "".join([*self._lines[:number], line[:column]])
        after = "".join([line[column:], *self._lines[number + 1 :]])
        return Cursor(before, after, self.path, self.language_id)

    def _clamp(self, position: types.Position) -> tuple[int, int]:
        """The nearest line and column that exist, with the column in characters."""
        if position.line >= len(self._lines):
            return len(self._lines) - 1, len(self._lines[-1])
        line = self._lines[position.line].rstrip("\r\n")
        # A lone surrogate stays one character wide, and half a character is dropped.
        head = line.encode(self._codec, "replace")[: position.character * self._unit_bytes]
        return position.line, len(head.decode(self._codec, "ignore"))

    def _units(self, text: str) -> int:
        return len(text.encode(self._codec, "replace")) // self._unit_bytes


def _split(text: str) -> list[str]:
    """Lines with their ends. The last has none, and may be empty."""
    lines = io.StringIO(text, newline="").readlines()
    return [*lines, ""] if not lines or lines[-1].endswith(("\n", "\r")) else lines


class Documents(dict[str, Buffer]):
    """The open documents by URI, in the order in which they were last opened or edited."""

    def __init__(self) -> None:
        self.notebooks: dict[str, list[str]] = {}
        """The URIs of each notebook's cells, in order."""

    def cursor(self, uri: str, position: types.Position) -> Cursor:
        """The cursor at a position, with the other open files. Raises `NothingToComplete`."""
        if (own := self.get(uri)) is None:
            raise NothingToComplete(f"{uri} is not open. The editor must send didOpen first.")
        cells = {cell for cells in self.notebooks.values() for cell in cells}
        files = (it for key, it in self.items() if key not in cells and it is not own)
        return replace(own.cursor(position), buffers={it.path: it.text for it in files if it.path})

    def cells_above(self, uri: str) -> list[str] | None:
        """The texts of the earlier cells in the same language. None if the document is no cell."""
        for cells in self.notebooks.values():
            if uri in cells:
                above = (self[it] for it in cells[: cells.index(uri)] if it in self)
                return [it.text for it in above if it.language_id == self[uri].language_id]
        return None
