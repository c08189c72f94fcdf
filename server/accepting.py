"""Add the import that a suggestion needs, once the editor says that it was accepted."""

from dataclasses import dataclass

from lsprotocol import types

from ..completion import Suggestion
from ..completion.document import normalised
from ..completion.patch import Edit, inserting

ACCEPT = "treecoder.accept"


def command_for(uri: str, suggestion: Suggestion) -> types.Command | None:
    if not suggestion.insertions:
        return None
    line, text = suggestion.insertions[0].line, "".join(it.text for it in suggestion.insertions)
    return types.Command("Add the import", ACCEPT, arguments=[uri, line, text])


@dataclass(frozen=True)
class Import:
    line: int
    text: str

    def edits(self, text: str) -> list[Edit]:
        is_there = f"\n{self.text.strip()}\n" in f"\n{normalised(text)}\n"
        return [] if is_there else [inserting(text, self.line, self.text)]
