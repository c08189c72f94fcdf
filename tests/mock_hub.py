"""Hugging Face on the loopback, with one folder as every model. It is away until it is opened."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from huggingface_hub import constants

COMMIT = "c" * 40


class MockHub(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {file.name: file.read_bytes() for file in folder.iterdir()}
        self.cuts_off = ""
        """The file of which only half is sent."""
        self.refusal = None
        """The status and the error code of every answer."""
        self._thread = Thread(target=self.serve_forever, args=[0.01])

    def stand_in(self, monkeypatch, cache):
        """For the client in this process."""
        files = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, self.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "ENDPOINT", self.url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)

    def open(self):
        self.server_activate()
        self._thread.start()

    def __exit__(self, *_):
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()

    def etag(self, name):
        return hashlib.sha1(self.files[name]).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        self.send_response(hub.refusal[0] if hub.refusal else 200)
        if hub.refusal:
            self.body = b"{}"
            self.send_header("X-Error-Code", hub.refusal[1])
        elif "/resolve/" in self.path:
            self.body = hub.files[name]
            self.send_header("ETag", hub.etag(name))
            self.send_header("X-Repo-Commit", COMMIT)
        else:
            listing = [
                {"type": "file", "path": it, "size": len(hub.files[it]), "oid": hub.etag(it)}
                for it in hub.files
            ]
            answer = listing if "/tree/" in self.path else {"id": "a/model", "sha": COMMIT}
            self.body = json.dumps(answer).encode()
        self.send_header("Content-Length", str(len(self.body)))
        self.end_headers()
        if name == hub.cuts_off:
            self.body = self.body[: len(self.body) // 2]

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)

    def log_message(self, *_):
        pass
