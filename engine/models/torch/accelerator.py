"""Chooses the device, and checks an accelerator against the CPU when it first runs a model."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..base import ModelError, never
from ..local import Runtime
from ..vocabulary import Vocabulary
from .calibration import CALIBRATION, encode_sample
from .probe import record_file, save_record
from .weights import divergence

CPU = torch.device("cpu")
TRIAL_TOKENS, STEPPED_TOKENS = 24, 4
"""The length of the trial text, and how many of its last tokens are read one at a time."""
MAX_DIVERGENCE = 0.1
"""Ten times what a kernel may add by rounding, so that only a wrong operator goes over it."""


class WrongResults(Exception):
    def __init__(self) -> None:
        super().__init__("its results differ from the CPU's")


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or CPU
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):  # Each of torch's backends has its own.
        raise ModelError(
            f"Device {name} is not available to this build of torch.", 'Set `device` to "auto".'
        ) from None


class Trial:
    """A comparison of a device with the CPU, on one model. It is made once, and remembered."""

    def __init__(
        self, config: Any, vocabulary: Vocabulary, device: torch.device, kernel: str
    ) -> None:
        """Raises `WrongResults` if an earlier trial did."""
        self._record = record_file(config, device, ("against the CPU", kernel))
        self._text = (*vocabulary.start, *encode_sample(vocabulary, CALIBRATION))[:TRIAL_TOKENS]
        self._reference: Tensor | None = None
        self._agrees: object = True if device == CPU else None
        with suppress(OSError, ValueError):  # Missing or damaged: try again.
            self._agrees = self._agrees or json.loads(self._record.read_text())
        if self._agrees is False:
            raise WrongResults

    def read_on_cpu(self, read: Callable[[list[int]], Tensor]) -> None:
        """Take the right rows, one after each token of a text, unless the trial is passed."""
        if self._agrees is not True:
            self._reference = read(list(self._text))

    def ensure_agrees(self, runtime: Runtime) -> None:
        """Raises `WrongResults` unless a prompt, a fork and single steps give the right rows."""
        if self._reference is None:
            return
        text, prompt = self._text, len(self._text) - STEPPED_TOKENS
        stepped = [text[: n + 1] for n in range(prompt, len(text))]
        forks = [(*text[: prompt - 1], it) for it in {*text[:3]}]  # The cache must move for them.
        rows = dict(runtime.compute([text[:prompt]], never))
        for paths in (forks, *([it] for it in stepped)):
            rows |= dict(runtime.compute(paths, never))
        runtime.forget()
        found = torch.from_numpy(np.stack([rows[it] for it in (text[:prompt], *stepped)]))
        agrees = abs(divergence(found, self._reference[prompt - 1 :])) <= MAX_DIVERGENCE
        save_record(self._record, agrees)
        if not agrees:
            raise WrongResults
