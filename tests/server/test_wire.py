"""What LSP allows an editor to send and the headless client never does, as plain JSON-RPC."""

import subprocess
import sys
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

import pytest
from pylsp_jsonrpc.streams import JsonRpcStreamReader, JsonRpcStreamWriter

SERVER = (sys.executable, str(Path(__file__).with_name("gated.py")), "serve")
STUB = {"uri": "untitled:1", "languageId": "python", "version": 0, "text": "def f(): pass"}


class Wire:
    def __init__(self, process):
        self.process, self.heard = process, []
        self._writer, self._messages = JsonRpcStreamWriter(process.stdin), SimpleQueue()
        listen = JsonRpcStreamReader(process.stdout).listen
        Thread(target=listen, args=[self._messages.put], daemon=True).start()

    def send(self, **message):
        self._writer.write({"jsonrpc": "2.0", **message})

    def until(self, **fields):
        while True:
            self.heard.append(message := self._messages.get(timeout=120))
            if fields.items() <= message.items():
                return message

    def ask(self, method, **message):
        self.send(id="it", method=method, **message)
        return self.until(id="it")

    def initialize(self, **params):
        self.ask("initialize", params={"capabilities": {}, **params})
        self.send(method="initialized", params={})

    def told(self, method):
        """All that the server has sent of that kind, now that it has read all that we sent."""
        self.ask("treecoder/explain", params={})
        return [it["params"] for it in self.heard if it.get("method") == method]


@pytest.fixture
def wire():
    with subprocess.Popen(SERVER, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Wire(process)
        process.terminate()


def with_bad_settings(folder):
    folder.mkdir()
    (folder / "treecoder.toml").write_text("inline.widht = 2")
    return {"uri": folder.as_uri(), "name": folder.name}


def test_every_request_is_answered_from_before_initialize_to_after_shutdown(wire):
    wire.send(method="textDocument/didOpen", params={"textDocument": STUB})
    assert wire.ask("treecoder/explain", params={})["error"]["code"] == -32002
    wire.initialize()

    wire.send(method="$/unheardOf")
    assert wire.ask("$/unheardOf")["error"]["code"] == -32601
    assert wire.ask("treecoder/explain")["result"]["uri"] is None
    assert wire.told("window/showMessage") == []

    assert wire.ask("shutdown")["result"] is None
    assert wire.ask("treecoder/explain", params={})["error"]["code"] == -32600
    wire.send(method="exit")
    assert wire.process.wait() == 0


def test_an_editor_that_sends_no_settings_is_asked_for_them_and_may_answer_null(wire):
    def answer(result):
        wire.send(method="workspace/didChangeConfiguration", params={"settings": None})
        question = wire.until(method="workspace/configuration")
        assert question["params"] == {"items": [{"section": "treecoder"}]}
        wire.send(id=question["id"], result=result)

    wire.initialize(capabilities={"workspace": {"configuration": True}})
    for result in None, [None], [{"inline": {"widht": 2}}]:
        answer(result)
    assert 'Did you mean "width"?' in wire.until(method="window/showMessage")["params"]["message"]
    assert len(wire.told("window/showMessage")) == 1


def test_the_settings_of_an_added_folder_count_whatever_its_name(wire, tmp_path):
    wire.initialize()
    event = {"added": [with_bad_settings(tmp_path / "C# 100%25")], "removed": []}
    wire.send(method="workspace/didChangeWorkspaceFolders", params={"event": event})
    assert "C# 100%25" in wire.told("treecoder/status")[-1]["message"]


def test_a_deep_search_does_not_wait_for_a_model_that_bad_settings_keep_from_loading(
    wire, tmp_path
):
    wire.initialize(workspaceFolders=[with_bad_settings(tmp_path / "first")])
    elsewhere = STUB | {"uri": (tmp_path / "other.py").as_uri()}
    wire.send(method="textDocument/didOpen", params={"textDocument": elsewhere})
    command = {"command": "treecoder.implement", "arguments": [elsewhere["uri"], 0]}
    result = wire.ask("workspace/executeCommand", params=command)["result"]
    assert not result["applied"] and 'Did you mean "width"?' in result["message"]
