"""Turns llama.cpp's failed assertions, which a damaged file can cause, into exceptions."""

import ctypes
from collections.abc import Callable
from threading import Event, Lock
from typing import Any, TypeVar

from ...background import Job, wait_for
from .library import LlamaError, library

Result = TypeVar("Result")

_lock = Lock()
_messages: list[bytes] = []


@ctypes.CFUNCTYPE(None, ctypes.c_char_p)
def _on_abort(message: bytes) -> None:
    """Holds its thread for good, since llama.cpp ends the process as soon as this returns."""
    _messages.append(message)
    Event().wait()


def surviving_aborts(work: Callable[[], Result]) -> Result:
    """Run the work on a thread that can be given up. Raises `LlamaError` if llama.cpp aborts."""
    bindings = library().llama_cpp
    try:
        ggml: Any = bindings.load_shared_library("ggml-base", bindings._base_path)
    except (AttributeError, OSError, RuntimeError):  # A build that is laid out in another way.
        return work()
    with _lock:
        _messages.clear()
        ggml.ggml_set_abort_callback(_on_abort)
        try:
            if wait_for(job := Job(work).start("gguf load"), lambda: bool(_messages)):
                return job.result()
        finally:
            if not _messages:  # Or the other threads of a pass may still meet the same assertion.
                ggml.ggml_set_abort_callback(None)
        assertion = _messages[0].decode(errors="replace").partition(": ")[2]
    raise LlamaError(assertion)
