"""The model backends, and `load_model`.

To add a backend, write a module with `load(options: ModelOptions, report) -> Model`, and list it in
`BACKENDS` above torch, which takes any name. Its model is a subclass of `base.Model` or, to get the
row cache and the model's thread, a `local.LocalModel` around a `local.Runtime` of its own.
One that sends text to a server must set `Model.is_remote`, which the privacy rules go by.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Literal

from .base import Model, ModelError
from .llama.names import is_gguf
from .remote import RemoteOptions, is_url

KERNEL_NAMES = ("auto", "float32", "bfloat16", "float16", "widened", "int8-weights", "int8")
CACHE_MB = 512
LEAVE_A_CORE = -1
"""The value of `threads` that leaves a core free for an editor."""

Sharing = Literal["none", "join", "start"]
"""Whether to use the editors' model process: never, if it runs, or even if it must be started."""

BACKENDS: dict[str, Callable[[str], bool]] = {
    ".remote.connect": is_url,
    ".llama.load": is_gguf,
    ".torch.load": lambda name: True,
}
"""Each backend's module, with a test of the model's name. Only the first to pass is imported."""


@dataclass(frozen=True)
class ModelOptions:
    """Which model to load, and how. The fields are the settings of the same names."""

    model: str
    device: str
    kernel: str
    threads: int
    cache_mb: int
    remote: RemoteOptions = field(default_factory=RemoteOptions)


def load_model(
    model: str = "auto",
    *,
    device: str = "auto",
    kernel: str = "auto",
    threads: int = 0,
    cache_mb: int = CACHE_MB,
    remote: RemoteOptions | None = None,
    report: Callable[[str], None] = lambda message: None,
    sharing: Sharing = "none",
) -> Model:
    """Load a hub id, folder, file or URL, telling `report` how it goes. Raises `ModelError`."""
    if kernel not in KERNEL_NAMES:
        raise ModelError(f"Kernel {kernel} is unknown.", f"Choose from {', '.join(KERNEL_NAMES)}.")
    options = ModelOptions(model, device, kernel, threads, cache_mb, remote or RemoteOptions())
    notes: list[str] = []
    if sharing != "none" and not is_url(model):
        from .shared.client import connect

        try:
            if shared := connect(options, report, may_start=sharing == "start"):
                return shared
        except OSError as error:
            notes = [f"The model is not shared with other windows: {error}."]
    backend = next(module for module, serves in BACKENDS.items() if serves(model))
    loaded: Model = import_module(backend, __name__).load(options, report)
    loaded.notes = (*loaded.notes, *notes)
    return loaded
