"""The LSP messages that the server understands."""

from importlib.metadata import version
from threading import Event
from typing import Any, cast

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from ..completion import Outdated
from . import status
from .accepting import ACCEPT, Import, command_for
from .applying import apply
from .buffer import Buffer
from .capabilities import declares
from .deep import CANCEL, IMPLEMENT, DeepMode
from .options import SECTION, EditorOptions
from .session import Session

_KIND = types.CodeActionKind.RefactorRewrite
_KNOWS_ACTIONS = "text_document.code_action.code_action_literal_support"


class Server(LanguageServer):
    def __init__(self, options: EditorOptions) -> None:
        super().__init__("treecoder", version("treecoder-lsp"), protocol_cls=_Protocol)
        self.session = Session(options, self._send_status, self._show_error)
        self.deep = DeepMode(self, self.session)
        protocol = cast(_Protocol, self.protocol)
        protocol.session, protocol.deep = self.session, self.deep
        self.feature(types.INITIALIZE)(initialize)
        self.feature(types.INITIALIZED)(initialized)
        self.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)(did_change_configuration)
        self.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)(did_change_folders)
        # pygls advertises inline completion only if it is given options.
        self.feature(types.TEXT_DOCUMENT_INLINE_COMPLETION, types.InlineCompletionOptions())(
            inline_completion
        )
        self.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([_KIND]))(code_action)
        self.command(ACCEPT)(accept)
        self.command(IMPLEMENT)(implement)
        self.command(CANCEL)(cancel)

    def _send_status(self, params: dict[str, Any]) -> None:
        self.protocol.notify(status.METHOD, params)

    def _show_error(self, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(types.MessageType.Error, message))


def initialize(ls: Server, params: types.InitializeParams) -> None:
    ls.session.options = ls.session.options.initialized_with(params)


def initialized(ls: Server, _params: types.InitializedParams) -> None:
    ls.session.adopt(ls.session.options)


async def did_change_configuration(ls: Server, params: types.DidChangeConfigurationParams) -> None:
    """Some editors send the settings along, and others wait to be asked."""
    workspace = ls.client_capabilities.workspace
    if isinstance(params.settings, dict) and SECTION in params.settings:
        changed = params.settings[SECTION]
    elif workspace and workspace.configuration:
        question = types.ConfigurationParams([types.ConfigurationItem(section=SECTION)])
        [changed] = await ls.workspace_configuration_async(question) or [None]
    else:
        return
    ls.session.change_settings(changed)


def did_change_folders(ls: Server, _params: types.DidChangeWorkspaceFoldersParams) -> None:
    ls.session.adopt(ls.session.options.with_folders(list(ls.workspace.folders)))


async def inline_completion(
    ls: Server, params: types.InlineCompletionParams
) -> types.InlineCompletionList:
    uri = params.text_document.uri
    completion = await ls.session.suggest(uri, params.position)
    # Without a range, VS Code replaces the rest of the line.
    here = types.Range(params.position, params.position)
    items = [
        types.InlineCompletionItem(it.text, range=here, command=command_for(uri, it))
        for it in completion.suggestions
    ]
    return types.InlineCompletionList(items)


async def accept(ls: Server, uri: str, line: int, text: str) -> None:
    try:
        if (buffer := ls.session.buffers.get(uri)) and Import(line, text).edits(buffer.text):
            await apply(ls, uri, buffer, Import(line, text), "Add the import")
    except Outdated as error:
        ls.session.report(f"Add `{text.strip()}` yourself. {error}")


async def code_action(
    ls: Server, params: types.CodeActionParams
) -> list[types.Command] | list[types.CodeAction]:
    if (only := params.context.only) and not any(_KIND.value.startswith(it) for it in only):
        return []
    offers = await ls.deep.offers(params.text_document.uri, params.range.start)
    if not declares(ls, _KNOWS_ACTIONS):
        return offers
    return [types.CodeAction(it.title, _KIND, command=it) for it in offers]


async def implement(ls: Server, uri: str, line: int) -> dict[str, Any]:
    return await ls.deep.run(uri, line, cast(_Protocol, ls.protocol).cancellation())


def cancel(ls: Server) -> None:
    ls.deep.cancel()


class _Protocol(LanguageServerProtocol):
    """Keeps documents in our own buffers, in place of pygls' workspace."""

    session: Session
    deep: DeepMode

    def cancellation(self) -> Event:
        """Set when the request being handled is cancelled, which pygls tells no command."""
        event = Event()
        if self.msg_id is not None and (request := self._request_futures.get(self.msg_id)):
            request.add_done_callback(lambda _: event.set())
        return event

    def get_result_type(self, method: str) -> Any:
        """Some editors answer an edit with null, which pygls would drop and leave us waiting."""
        return None if method == types.WORKSPACE_APPLY_EDIT else super().get_result_type(method)

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> Any:
        item = params.text_document
        self.session.supersede(item.uri)
        self.deep.cancel(item.uri)
        self.session.buffers[item.uri] = Buffer(item, self.workspace.position_encoding or "utf-16")

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> Any:
        self.session.supersede(params.text_document.uri)
        if buffer := self.session.buffers.get(params.text_document.uri):
            buffer.version = params.text_document.version
            for change in params.content_changes:
                buffer.apply(change)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> Any:
        self.session.supersede(params.text_document.uri)
        self.deep.cancel(params.text_document.uri)
        self.session.buffers.pop(params.text_document.uri, None)
