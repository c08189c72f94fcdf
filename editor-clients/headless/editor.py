"""The client's side of the protocol, on pygls."""

import asyncio
import os
import re
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from lsprotocol import types
from pygls.lsp.client import LanguageClient

SERVER = (sys.executable, "-m", "treecoder.cli", "serve", "--stdio")

_CODE_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Editor(LanguageClient):
    """Use it with `async with`, which starts the server and shuts it down."""

    def __init__(
        self,
        root: Path | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        encoding: str = "utf-16",
        command: Sequence[str] = SERVER,
        env: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__("treecoder-headless", "1")
        self.encoding = encoding
        self.statuses: list[Any] = []
        """The parameters of every `treecoder/status` so far."""
        self._statuses_given = 0
        self.messages: list[str] = []
        self.log: deque[str] = deque(maxlen=200)
        """The end of the server's stderr."""
        self._root, self._settings, self._command, self._env = root, settings, command, env

        @self.feature("treecoder/status")
        def _(params: Any) -> None:
            self.statuses.append(params)

        @self.feature(types.WINDOW_SHOW_MESSAGE)
        def _(params: types.ShowMessageParams) -> None:
            self.messages.append(params.message)

    @property
    def process(self) -> asyncio.subprocess.Process:
        assert self._server is not None, "the editor was not started"
        return self._server

    async def __aenter__(self) -> Self:
        await self.start_io(*self._command, env={**os.environ, **(self._env or {})})
        self._async_tasks.append(asyncio.create_task(self._keep_log()))
        general = types.GeneralClientCapabilities(position_encodings=[self.encoding])
        result = await self.initialize_async(
            types.InitializeParams(
                types.ClientCapabilities(general=general),
                process_id=os.getpid(),
                root_uri=self._root.absolute().as_uri() if self._root else None,
                initialization_options=self._settings,
            )
        )
        self.capabilities = result.capabilities
        self.initialized(types.InitializedParams())
        return self

    async def __aexit__(self, *_: object) -> None:
        if self.process.returncode is None:
            await self.shutdown_async(None)
            self.exit(None)
        await self.stop()

    async def next_status(self) -> Any:
        """The oldest status that this method has not given yet, waiting for it if need be."""
        while self._statuses_given == len(self.statuses):
            if self.process.returncode is not None:
                raise RuntimeError("The server has ended:\n" + "".join(self.log))
            await asyncio.sleep(0.01)
        self._statuses_given += 1
        return self.statuses[self._statuses_given - 1]

    async def ready(self) -> Any:
        """Wait until the model is loaded. Raises if it cannot be."""
        while (status := await self.next_status()).state == "loading":
            pass
        if status.state == "error":
            raise RuntimeError(status.message)
        return status

    def configure(self, settings: Mapping[str, Any]) -> None:
        """Change the settings. `ready` then waits for the server's answer to them."""
        self._statuses_given = len(self.statuses)
        params = types.DidChangeConfigurationParams({"treecoder": settings})
        self.workspace_did_change_configuration(params)

    def open(self, file: Path | str, language_id: str, text: str | None = None) -> "Document":
        """Open a path or a URI, with `text` as its unsaved contents if that is given."""
        if text is None:
            text = Path(file).read_bytes().decode("utf-8-sig")
        uri = file.absolute().as_uri() if isinstance(file, Path) else file
        item = types.TextDocumentItem(uri, language_id, 0, text)
        self.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return Document(self, uri, text)

    async def _keep_log(self) -> None:
        """An unread pipe would fill up and block the server."""
        while self.process.stderr and (data := await self.process.stderr.read(4096)):
            self.log.append(data.decode(errors="replace"))


class Document:
    """An open file with a cursor, which is an offset into `text` and starts at its end."""

    def __init__(self, editor: Editor, uri: str, text: str) -> None:
        self.uri, self.text, self.cursor = uri, text, len(text)
        self._editor = editor
        self._version = 0

    def type(self, text: str) -> None:
        self.replace(self.cursor, self.cursor, text)

    def replace(self, start: int, end: int, text: str) -> None:
        """Edit by offsets, and leave the cursor after the new text."""
        span = types.Range(self.position(start), self.position(end))
        self.text, self.cursor = self.text[:start] + text + self.text[end:], start + len(text)
        self._version += 1
        self._editor.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(self._version, self.uri),
                [types.TextDocumentContentChangePartial(span, text)],
            )
        )

    async def ask(self) -> list[str]:
        """The suggestions at the cursor, best first."""
        result = await self._editor.text_document_inline_completion_async(self.request())
        assert isinstance(result, types.InlineCompletionList)
        return [str(item.insert_text) for item in result.items]

    def accept(self, suggestion: str) -> None:
        """Insert a suggestion with the file's own line ends."""
        self.type(suggestion.replace("\n", "\r\n") if "\r\n" in self.text else suggestion)

    def close(self) -> None:
        params = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(self.uri))
        self._editor.text_document_did_close(params)

    def request(self) -> types.InlineCompletionParams:
        return types.InlineCompletionParams(
            types.InlineCompletionContext(types.InlineCompletionTriggerKind.Automatic),
            types.TextDocumentIdentifier(self.uri),
            self.position(self.cursor),
        )

    def position(self, offset: int) -> types.Position:
        lines = re.split(r"\r\n|\r|\n", self.text[:offset])
        codec, unit_bytes = _CODE_UNITS[self._editor.encoding]
        return types.Position(len(lines) - 1, len(lines[-1].encode(codec)) // unit_bytes)
