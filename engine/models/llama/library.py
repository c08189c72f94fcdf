"""llama.cpp's C interface, and a model file opened with it."""

import ctypes
import os
import weakref
from collections import deque
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ...commands import install_command
from ..base import ModelError

_ERROR_LEVEL = 4

errors: deque[str] = deque(maxlen=20)
"""What llama.cpp has logged as errors. Its functions themselves only say that they failed."""


class LlamaError(RuntimeError):
    """A call into llama.cpp failed. The message is the first error that it logged."""

    def __init__(self, fallback: str) -> None:
        logged = errors[0].partition(": ")[2] if errors else ""
        super().__init__(logged.removeprefix("error loading model: ").rstrip(".") or fallback)


@cache
def library() -> Any:
    """The module `llama_cpp`, with its log silenced. Raises `ModelError` if it is missing."""
    try:
        llama: Any = import_module("llama_cpp")
    except (ImportError, OSError, RuntimeError) as error:  # The last two: its library won't load.
        raise ModelError(
            f"A GGUF model needs the extra `gguf` ({error}).",
            f"With a C++ compiler installed, run: {install_command('treecoder-lsp[gguf]')}",
        ) from None
    llama.llama_log_set(_log_callback(llama), None)
    llama.llama_backend_init()
    return llama


@cache
def _log_callback(llama: Any) -> Any:
    def log(level: int, text: bytes, _data: object) -> None:
        if level == _ERROR_LEVEL:
            errors.append(text.decode(errors="replace").strip())

    return llama.llama_log_callback(log)


class GgufModel:
    """An open GGUF file. `options` are fields of `llama_model_params`. Raises `LlamaError`."""

    def __init__(self, file: Path, **options: Any) -> None:
        self.file, llama = file, library()
        parameters = llama.llama_model_default_params()
        for name, value in options.items():
            setattr(parameters, name, value)
        # A prompt is encoded in parts, so none may gain a leading space. An empty key ends a list.
        parameters.kv_overrides = overrides = (llama.llama_model_kv_override * 2)()
        overrides[0].key = b"tokenizer.ggml.add_space_prefix"
        overrides[0].tag = llama.LLAMA_KV_OVERRIDE_TYPE_BOOL
        errors.clear()
        self.handle = llama.llama_model_load_from_file(os.fsencode(file), parameters)
        if not self.handle:
            raise LlamaError("llama.cpp cannot read it")
        weakref.finalize(self, llama.llama_model_free, self.handle).atexit = False
        self.vocabulary = llama.llama_model_get_vocab(self.handle)

    def metadata(self, key: str) -> str:
        """A short value from the file's header, or "" if it has none."""
        value = ctypes.create_string_buffer(256)
        library().llama_model_meta_val_str(self.handle, key.encode(), value, len(value))
        return value.value.decode(errors="replace")

    def hyperparameter(self, key: str) -> str:
        """A value that the header files under the name of the model's architecture."""
        return self.metadata(f"{self.metadata('general.architecture')}.{key}")
