"""A stand-in for the server, which answers as a test says and records what the editor sends.

`Script` is the test's side, and this file, run with the script's folder, is the server.
"""

import json
import shlex
import sys
import threading
import time
from pathlib import Path

from pylsp_jsonrpc.streams import JsonRpcStreamReader, JsonRpcStreamWriter

REQUEST = "textDocument/inlineCompletion"
INVOKED, AUTOMATIC = 1, 2
CAPABILITIES = {"textDocumentSync": 1, "inlineCompletionProvider": True}


class Script:
    def __init__(self, folder: Path):
        self._folder = folder
        self.program = folder / "treecoder"
        command = shlex.join([sys.executable, "-P", __file__, str(folder)])
        self.program.write_text(f"#!/bin/sh\nexec {command}\n")
        self.program.chmod(0o755)
        (folder / "outbox").touch()
        self.reset()

    def reset(self):
        self.answer({})
        (self._folder / "received").write_text("")

    def answer(self, answers):
        """From the text before the cursor to its suggestion. None is not answered.

        A dictionary gives several suggestions, each with the checks that it passed.
        """
        (self._folder / "next").write_text(json.dumps(answers))
        (self._folder / "next").replace(self._folder / "answers")

    def send(self, **message):
        with (self._folder / "outbox").open("a") as outbox:
            outbox.write(json.dumps(message) + "\n")

    def announce(self, request, **changes):
        """Say that a suggestion is ready for a request."""
        self.send(method="treecoder/suggestionReady", params=request["place"] | changes)

    def withdraw(self, request):
        self.send(method="treecoder/suggestionWithdrawn", params=request["place"])

    def received(self, method):
        lines = (self._folder / "received").read_text().split("\n")[:-1]
        return [it for it in map(json.loads, lines) if it.get("method") == method]

    def requests(self, before):
        """The requests so far that had this text before the cursor."""
        return [it for it in self.received(REQUEST) if it["before"] == before]

    def triggers(self, before):
        return [it["params"]["context"]["triggerKind"] for it in self.requests(before)]

    def rests(self):
        """The file name, line and column of each `treecoder/cursor` so far."""
        sent = (it["params"] for it in self.received("treecoder/cursor"))
        return [
            (Path(it["textDocument"]["uri"]).name, *map(it["position"].get, ("line", "character")))
            for it in sent
        ]


class Server:
    def __init__(self, folder: Path):
        self._folder, self._documents = folder, {}
        self._writer = JsonRpcStreamWriter(sys.stdout.buffer)

    def send(self, **message):
        self._writer.write({"jsonrpc": "2.0", **message})

    def forward_outbox(self):
        with (self._folder / "outbox").open() as outbox:
            outbox.seek(0, 2)
            while True:
                if line := outbox.readline():
                    self.send(**json.loads(line))
                time.sleep(0.01)

    def handle(self, message):
        method, params = message.get("method"), message.get("params")
        if method == "initialize":
            self.send(id=message["id"], result={"capabilities": CAPABILITIES})
        elif method in ("initialized", "treecoder/refresh"):
            self._report(label="ready")
        elif method in ("textDocument/didOpen", "textDocument/didChange"):
            document = params["textDocument"]
            text = params.get("contentChanges", [document])[-1]["text"]
            self._documents[document["uri"]] = text, document["version"]
        elif method == REQUEST:
            self._suggest(message)
        elif method == "$/cancelRequest":
            self.send(id=params["id"], error={"code": -32800, "message": "Cancelled"})
        elif method == "shutdown":
            self.send(id=message["id"], result=None)
        elif method == "exit":
            sys.exit()
        with (self._folder / "received").open("a") as received:
            received.write(json.dumps(message) + "\n")

    def _suggest(self, request):
        """Answer a request, and add its `place` and the text `before` it to the record."""
        uri, position = request["params"]["textDocument"]["uri"], request["params"]["position"]
        text, version = self._documents[uri]
        *above, line = text.split("\n")[: position["line"] + 1]
        request["before"] = "\n".join([*above, line[: position["character"]]])
        request["place"] = {"uri": uri, "version": version, "position": position}
        answer = json.loads((self._folder / "answers").read_text()).get(request["before"], "")
        if answer is not None:
            checks = {answer: []} if answer and isinstance(answer, str) else answer or {}
            self._report(
                label="7 ms" if answer else "unsure",
                uri=uri,
                shown=len(checks),
                enabled=["syntax", "types", "schema"],
                checks=next(iter(checks.values()), []),
                suggestions=[{"text": text, "checks": it} for text, it in checks.items()],
            )
            span = {"start": position, "end": position}
            items = [{"insertText": text, "range": span} for text in checks]
            self.send(id=request["id"], result={"items": items})

    def _report(self, **fields):
        self.send(method="treecoder/status", params={"state": "ready", "message": "", **fields})


if __name__ == "__main__":
    server = Server(Path(sys.argv[1]))
    threading.Thread(target=server.forward_outbox, daemon=True).start()
    JsonRpcStreamReader(sys.stdin.buffer).listen(server.handle)
