"""The language server: positions, cancellation and status. It knows no language and no model."""

import atexit
import os
import signal
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

from .log import start_log
from .lsp import Server
from .options import EditorOptions
from .stdio import converse

__all__ = ["serve"]


def serve(flags: Mapping[str, Any], *, trusted: bool = False) -> NoReturn:
    """Speak LSP on stdio until the editor says `exit` or goes away, then end the process."""
    # Whatever a library prints, from Python or from C, must not reach the protocol's stream.
    stream = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    start_log()
    server = Server(EditorOptions(trusted=trusted, flags=dict(flags)))
    signal.signal(signal.SIGTERM, lambda *_: _leave(1))
    converse(server, stream)
    _leave(0 if server.protocol._shutdown else 1)


def _leave(status: int) -> NoReturn:
    """A thread may be deep in a download or a load, which nothing can interrupt or wait for."""
    atexit._run_exitfuncs()  # Ends the checkers, and removes scratch folders.
    os._exit(status)
