"""pygls' protocol, mended where it would leave one side waiting for an answer."""

from threading import Event
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol
from pygls.protocol.json_rpc import RPCMessage, RPCRequest

_MAY_GET_NULL = (types.WORKSPACE_APPLY_EDIT, types.WORKSPACE_CONFIGURATION)


class Protocol(LanguageServerProtocol):
    def cancellation(self) -> Event:
        """Set when the request being handled is cancelled, which pygls tells no command."""
        event = Event()
        if self.msg_id is not None and (request := self._request_futures.get(self.msg_id)):
            request.add_done_callback(lambda _: event.set())
        return event

    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls drops a request that it cannot read, and the editor would wait for ever."""
        if "jsonrpc" in data and "method" in data:
            data.setdefault("params", None)  # JSON-RPC lets a sender leave them out.
        try:
            return super().structure_message(data)
        except JsonRpcException as error:
            if "id" in data and "method" in data:
                cause = f"The parameters of {data['method']} are not as LSP 3.18 defines them."
                self._send_response(data["id"], error=types.ResponseError(error.code, cause))
            raise

    def handle_message(self, message: RPCMessage) -> None:
        """pygls serves what comes before `initialize`, and drops what comes after `shutdown`."""
        method = getattr(message, "method", None)  # A response has none.
        refusal = self._refusal(method) if method else None
        if refusal is None:
            super().handle_message(message)
        elif isinstance(message, RPCRequest):
            self._send_response(message.id, error=refusal)

    def get_result_type(self, method: str) -> Any:
        """Some editors answer with null, which pygls would drop and leave us waiting."""
        return None if method in _MAY_GET_NULL else super().get_result_type(method)

    def _refusal(self, method: str) -> types.ResponseError | None:
        codes = types.ErrorCodes
        if self._shutdown and method != types.EXIT:
            return types.ResponseError(codes.InvalidRequest, "The server was shut down.")
        if self._workspace is None and method not in (types.INITIALIZE, types.EXIT):
            return types.ResponseError(codes.ServerNotInitialized, "Send `initialize` first.")
        return None
