"""An editor's side of LSP, toward one running checker. Calls block, and come from one thread."""

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, count
from pathlib import Path
from threading import Event
from typing import Any

from watchfiles import Change

from ..uris import path_of_uri
from .connection import Connection
from .profile import CheckerProfile, CheckerUnavailable, Diagnostic, DiagnosticKind
from .watcher import Changes

_UNNECESSARY = {"valueSet": [1]}
"""The tag of code that an editor dims. Only with it does a checker mark what it skips."""
_CAPABILITIES = {
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "diagnostics": {"refreshSupport": True},
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
    },
    "textDocument": {
        "diagnostic": {"dynamicRegistration": True, "tagSupport": _UNNECESSARY},
        "publishDiagnostics": {"tagSupport": _UNNECESSARY},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}},
            "resolveSupport": {"properties": ["edit"]},  # Spares it the work of the edits.
        },
    },
    "experimental": {"serverStatusNotification": True},
}
_SEVERE = (None, 1)
CHUNK_CHARS = 2000
"""Line ends are counted a chunk at a time, since to split a large file into lines is slow."""


@dataclass(frozen=True)
class FileVersion:
    """A text to check as the file at `path`, with the editor's other buffers."""

    path: Path
    text: str
    buffers: Mapping[Path, str]


class CheckerClient:
    def __init__(self, profile: CheckerProfile, on_reload: Callable[[], None]) -> None:
        self.is_loaded = Event()
        """Clear while the checker starts, or loads the project in the background."""
        self.is_warm = not profile.loads_in_background
        """False until the first answer after a load, for which it analyses the dependencies."""
        self.warning = ""
        """What it last said is wrong with the project as a whole."""
        self._profile, self._on_reload = profile, on_reload
        self._open: dict[Path, str] = {}
        self.checked: set[Path] = set()
        """The files in which it has found the canary's error."""
        self._token_types: list[str] = []
        self._versions = count(1)
        handlers = {
            "workspace/configuration": self._configuration,
            "workspace/diagnostic/refresh": lambda _: (
                None if profile.is_incremental else on_reload()
            ),
            "experimental/serverStatus": self._note_status,
        }
        self.connection = Connection(profile, handlers)

    def initialize(self) -> None:
        root = self._profile.root
        params = {
            "processId": os.getpid(),
            "rootUri": root.as_uri(),
            "workspaceFolders": [{"uri": root.as_uri(), "name": root.name}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": self._profile.options,
        }
        offers = self.connection.request("initialize", params)["capabilities"]
        if semantic_tokens := offers.get("semanticTokensProvider"):
            self._token_types = semantic_tokens["legend"]["tokenTypes"]
        self.connection.notify("initialized", {})
        if not self._profile.loads_in_background:
            self.is_loaded.set()

    def wait_until_loaded(self) -> None:
        while not self.is_loaded.wait(0.05):
            if self.connection.ended.done():
                raise self.connection.exit_error()

    def notify_changes(self, changes: Changes) -> None:
        events = [{"uri": path.as_uri(), "type": int(change)} for change, path in changes]
        self.connection.notify("workspace/didChangeWatchedFiles", {"changes": events})
        # Saving a file cannot take it out of the project, and the canary empties the caches.
        edited = {path for change, path in changes if change is not Change.deleted}
        self.checked &= edited if len({path for _, path in changes}) == 1 else set()

    def errors(self, file: FileVersion) -> list[Diagnostic]:
        self._require_checked(file)
        if not self._profile.imports_buffers and (unsaved := _unsaved(file.buffers)):
            raise CheckerUnavailable(
                f"{self._profile.name} cannot see unsaved changes.", f"Save {unsaved}."
            )
        return self._pull_diagnostics(file)

    def completions(self, file: FileVersion, offset: int) -> frozenset[str]:
        position = Positions(file.text).position(offset)
        found = self._ask("textDocument/completion", file, position=position) or []
        items = found["items"] if isinstance(found, dict) else found
        return frozenset(re.split(r"\W", item["label"])[0] for item in items) - {""}

    def signatures(self, file: FileVersion, offset: int) -> list[str]:
        """The signature of each overload of the call around `offset`, as an editor shows it."""
        position = Positions(file.text).position(offset)
        found = self._ask("textDocument/signatureHelp", file, position=position) or {}
        return [it["label"] for it in found.get("signatures", ())]

    def fixes(self, file: FileVersion, offset: int) -> list[str]:
        """The titles of the quick fixes that an editor would offer there."""
        span = dict.fromkeys(("start", "end"), Positions(file.text).position(offset))
        context = {"diagnostics": [], "only": ["quickfix"]}
        found = self._ask("textDocument/codeAction", file, range=span, context=context) or []
        return [action["title"] for action in found]

    def unresolved_names(self, file: FileVersion, start: int, end: int) -> list[tuple[int, int]]:
        """The spans of the names in this span that an editor would colour as unresolved."""
        positions, spans, line, column = Positions(file.text), list[tuple[int, int]](), 0, 0
        span = {"start": positions.position(start), "end": positions.position(end)}
        found = self._ask("textDocument/semanticTokens/range", file, range=span) or {"data": []}
        for at in range(0, len(found["data"]), 5):
            down, right, length, kind, _ = found["data"][at : at + 5]
            line, column = line + down, right if down else column + right
            if self._token_types[kind] == "unresolvedReference":
                ends = ({"line": line, "character": it} for it in (column, column + length))
                first, last = map(positions.offset, ends)
                spans.append((first, last))
        return spans

    def type_definitions(self, file: FileVersion, offset: int) -> list[tuple[Path, int]]:
        """The files and lines that define the type of the expression at `offset`."""
        position = Positions(file.text).position(offset)
        found = self._ask("textDocument/typeDefinition", file, position=position) or []
        return [
            (path, it["range"]["start"]["line"])
            for it in (found if isinstance(found, list) else [found])
            if (path := path_of_uri(it["uri"]))
        ]

    def _require_checked(self, file: FileVersion) -> None:
        """Require an error in the canary, as an ignored file looks just like a correct one."""
        if file.path not in self.checked:
            if not self._pull_diagnostics(replace(file, text=self._profile.canary)):
                raise CheckerUnavailable(
                    f"{self._profile.name} does not check {file.path.name}.",
                    "See that the project's configuration includes the file.",
                )
            self.checked.add(file.path)

    def _pull_diagnostics(self, file: FileVersion) -> list[Diagnostic]:
        positions = Positions(file.text)
        errors = []
        for found in self._ask("textDocument/diagnostic", file)["items"]:
            rule, message = str(found.get("code", "")), found["message"]
            counts = found.get("severity") in _SEVERE or rule in self._profile.notices
            kind = self._profile.classify(rule, message) if counts or found.get("tags") else None
            if kind and (counts or kind is DiagnosticKind.SKIPPED):
                start, end = (positions.offset(found["range"][it]) for it in ("start", "end"))
                errors.append(Diagnostic(kind, rule, message, start, end))
        return errors

    def _ask(self, method: str, file: FileVersion, **params: Any) -> Any:
        if self._open.get(file.path) == file.text and not self._profile.is_incremental:
            # Something else has changed, and Pyright would add the new errors to the old ones.
            self._sync_documents({**file.buffers, file.path: file.text + "\n"})
        self._sync_documents({**file.buffers, file.path: file.text})
        document = {"uri": file.path.as_uri()}
        return self.connection.request(method, {"textDocument": document, **params})

    def _sync_documents(self, texts: dict[Path, str]) -> None:
        """Make exactly these files open, so that no trial text outlives its request."""
        notify = self.connection.notify
        closing = self._open.keys() - texts.keys()
        # rust-analyzer reads a closed file in the background, and until then keeps its last text.
        saved = {it: _saved(it) for it in closing if self._profile.loads_in_background}
        for path, text in (texts | saved).items() - self._open.items():
            document = {"uri": path.as_uri(), "version": next(self._versions)}
            if path in self._open:
                changed = {"textDocument": document, "contentChanges": [{"text": text}]}
                notify("textDocument/didChange", changed)
            else:
                document |= {"languageId": self._profile.language_id, "text": text}
                notify("textDocument/didOpen", {"textDocument": document})
        for path in closing:
            notify("textDocument/didClose", {"textDocument": {"uri": path.as_uri()}})
        self._open = texts

    def _configuration(self, params: Any) -> list[Any]:
        return [self._profile.settings.get(item.get("section")) for item in params["items"]]

    def _note_status(self, params: Any) -> None:
        self.warning = "" if params["health"] == "ok" else params.get("message") or "unhealthy"
        if params["quiescent"] != self.is_loaded.is_set():
            self.is_warm = False
            self._on_reload()
        (self.is_loaded.set if params["quiescent"] else self.is_loaded.clear)()


def _saved(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def _unsaved(buffers: Mapping[Path, str]) -> str:
    return ", ".join(path.name for path, text in buffers.items() if text != _saved(path))


class Positions:
    """Converts between offsets in a text with LF ends and LSP's UTF-16 positions."""

    def __init__(self, text: str) -> None:
        self._text = text

    def position(self, offset: int) -> dict[str, int]:
        text = self._text
        head = text[text.rfind("\n", 0, offset) + 1 : offset]
        character = len(head.encode("utf-16-le")) // 2
        return {"line": text.count("\n", 0, offset), "character": character}

    def offset(self, position: dict[str, int]) -> int:
        start = self._start_of(min(position["line"], self._line_ends[-1]))
        end = self._text.find("\n", start)
        line = self._text[start : end if end >= 0 else None]
        if line.isascii():  # A long line may hold thousands of errors.
            return start + min(position["character"], len(line))
        head = line.encode("utf-16-le")[: 2 * position["character"]]
        return start + len(head.decode("utf-16-le", "ignore"))

    def _start_of(self, line: int) -> int:
        chunk = max(0, bisect_left(self._line_ends, line) - 1)
        start = chunk * CHUNK_CHARS
        lines = self._text[start : start + CHUNK_CHARS].split("\n")
        passed = lines[: line - self._line_ends[chunk]]
        return start + sum(map(len, passed)) + len(passed)

    @cached_property
    def _line_ends(self) -> list[int]:
        """The number of line ends before each chunk, and then in the whole text."""
        starts = range(0, len(self._text), CHUNK_CHARS)
        return [0, *accumulate(self._text.count("\n", at, at + CHUNK_CHARS) for at in starts)]
