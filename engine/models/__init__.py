"""The model backends. Importing this package does not import torch; loading a model does."""

from collections.abc import Callable

from ..model import LoadedModel, ModelError

KERNEL_NAMES = ("auto", "float32", "bfloat16", "float16", "widened", "int8-weights", "int8")
CACHE_MB = 256


def load_model(
    model: str = "auto",
    *,
    device: str = "auto",
    kernel: str = "auto",
    threads: int = 0,
    cache_mb: int = CACHE_MB,
    report: Callable[[str], None] = lambda message: None,
) -> LoadedModel:
    """Load a hub id or a folder, telling `report` how it goes. Raises `ModelError`."""
    if kernel not in KERNEL_NAMES:
        raise ModelError(f"Kernel {kernel} is unknown. Choose from {', '.join(KERNEL_NAMES)}.")
    from .local import load

    return load(model, device, kernel, threads, cache_mb, report)
