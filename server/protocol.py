"""pygls' protocol, with documents and notebooks kept in our own buffers."""

from collections.abc import Sequence
from threading import Event
from typing import TYPE_CHECKING, Any, cast

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol, lsp_method

from .buffer import Buffer

if TYPE_CHECKING:
    from .lsp import Server


class Protocol(LanguageServerProtocol):
    def cancellation(self) -> Event:
        """Set when the request being handled is cancelled, which pygls tells no command."""
        event = Event()
        if self.msg_id is not None and (request := self._request_futures.get(self.msg_id)):
            request.add_done_callback(lambda _: event.set())
        return event

    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls drops a request that it cannot read, and the editor would wait for ever."""
        try:
            return super().structure_message(data)
        except JsonRpcException as error:
            if "id" in data and "method" in data:
                cause = f"The parameters of {data['method']} are not as LSP 3.18 defines them."
                self._send_response(data["id"], error=types.ResponseError(error.code, cause))
            raise

    def get_result_type(self, method: str) -> Any:
        """Some editors answer an edit with null, which pygls would drop and leave us waiting."""
        return None if method == types.WORKSPACE_APPLY_EDIT else super().get_result_type(method)

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> Any:
        self._open(params.text_document, params.text_document.uri)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> Any:
        self._change(params.text_document, params.content_changes)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> Any:
        self._close(params.text_document.uri)

    @lsp_method(types.NOTEBOOK_DOCUMENT_DID_OPEN)
    def lsp_notebook_document__did_open(self, params: types.DidOpenNotebookDocumentParams) -> Any:
        notebook = params.notebook_document
        self._ls.session.buffers.notebooks[notebook.uri] = [it.document for it in notebook.cells]
        for item in params.cell_text_documents:
            self._open(item, notebook.uri)

    @lsp_method(types.NOTEBOOK_DOCUMENT_DID_CHANGE)
    def lsp_notebook_document__did_change(
        self, params: types.DidChangeNotebookDocumentParams
    ) -> Any:
        uri, changes = params.notebook_document.uri, params.change.cells
        if structure := changes and changes.structure:
            cells, edit = self._ls.session.buffers.notebooks.setdefault(uri, []), structure.array
            added = [cell.document for cell in edit.cells or ()]
            cells[edit.start : edit.start + edit.delete_count] = added
            for closed in structure.did_close or ():
                self._close(closed.uri)
            for item in structure.did_open or ():
                self._open(item, uri)
        for content in (changes and changes.text_content) or ():
            self._change(content.document, content.changes)

    @lsp_method(types.NOTEBOOK_DOCUMENT_DID_CLOSE)
    def lsp_notebook_document__did_close(self, params: types.DidCloseNotebookDocumentParams) -> Any:
        for uri in self._ls.session.buffers.notebooks.pop(params.notebook_document.uri, ()):
            self._close(uri)

    @property
    def _ls(self) -> "Server":
        return cast("Server", self._server)

    def _open(self, item: types.TextDocumentItem, file_uri: str) -> None:
        self._close(item.uri)
        encoding = self.workspace.position_encoding or "utf-16"
        self._ls.session.buffers[item.uri] = Buffer(item, encoding, file_uri)
        self._ls.idle.begin(item.uri, types.Position(0, 0), item.text)

    def _change(
        self,
        document: types.VersionedTextDocumentIdentifier,
        changes: Sequence[types.TextDocumentContentChangeEvent],
    ) -> None:
        self._ls.inline.note_edit(document.uri)
        self._ls.idle.stop()
        if buffer := self._ls.session.buffers.get(document.uri):
            buffer.version = document.version
            for change in changes:
                buffer.apply(change)
                if isinstance(change, types.TextDocumentContentChangePartial):
                    self._ls.idle.begin(document.uri, change.range.start, change.text)

    def _close(self, uri: str) -> None:
        self._ls.inline.supersede(uri)
        self._ls.deep.cancel(uri)
        self._ls.idle.stop(uri)
        self._ls.session.buffers.pop(uri, None)
