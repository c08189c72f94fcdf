"""An open notebook, through which the changes to its cells are sent."""

from collections.abc import Sequence

from lsprotocol import types
from pygls.lsp.client import LanguageClient


class Notebook:
    def __init__(
        self, editor: LanguageClient, uri: str, language_id: str, texts: Sequence[str]
    ) -> None:
        self._editor, self._uri, self._version = editor, uri, 0
        self.cells = [f"cell:{uri}#{number}" for number in range(len(texts))]
        """Their URIs, in order."""
        cells = [types.NotebookCell(types.NotebookCellKind.Code, it) for it in self.cells]
        items = [
            types.TextDocumentItem(cell, language_id, 0, text)
            for cell, text in zip(self.cells, texts, strict=True)
        ]
        notebook = types.NotebookDocument(uri, "jupyter-notebook", 0, cells)
        editor.notebook_document_did_open(types.DidOpenNotebookDocumentParams(notebook, items))

    def delete(self, index: int) -> None:
        closed = types.TextDocumentIdentifier(self.cells.pop(index))
        array = types.NotebookCellArrayChange(index, delete_count=1)
        structure = types.NotebookDocumentCellChangeStructure(array, did_close=[closed])
        self.change(types.NotebookDocumentCellChanges(structure))

    def change(self, cells: types.NotebookDocumentCellChanges) -> None:
        self._version += 1
        notebook = types.VersionedNotebookDocumentIdentifier(self._version, self._uri)
        event = types.NotebookDocumentChangeEvent(cells=cells)
        self._editor.notebook_document_did_change(
            types.DidChangeNotebookDocumentParams(notebook, event)
        )
