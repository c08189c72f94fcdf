"""Packs a model's weights for its kernels, and checks each product against float32."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Self

import torch.nn.functional as F
from torch import Tensor

from ..local import raise_if_out_of_memory
from .checkpoint import Checkpoint, Key
from .decoder import Batch, Decoder
from .kernels import KERNELS, Linear

MAX_DIVERGENCE = 0.01
"""A kernel is ruled out if its KL divergence from float32 on the held-out text is larger."""
MAX_RELATIVE_ERROR = 0.25
"""A kernel whose product with any matrix is further from float32's is wrong, not just rough."""
CHECKED_TOKENS = (1, 20)
"""The batch sizes at which each product is checked, since operators treat one row differently."""


@dataclass(frozen=True)
class Choice:
    step: str
    """The kernel for a batch of up to `step_tokens`, whose cost is reading the weights."""
    prefill: str
    """The kernel for a longer one, whose cost is arithmetic."""
    step_tokens: int = 16

    def __str__(self) -> str:
        return self.step if self.step == self.prefill else f"{self.step} and {self.prefill}"


class KernelFault(Exception):
    """A kernel fails or gives wrong numbers. Most are private operators, which torch may change."""

    def __init__(self, kernel: str, cause: str) -> None:
        super().__init__(f"Kernel {kernel} does not work here ({cause})")
        self.kernel = kernel


@contextmanager
def blamed_on(kernel: str, checkpoint: Checkpoint) -> Iterator[None]:
    """Raise `KernelFault` for any exception. float32 is the reference, so it is never to blame."""
    try:
        yield
    except Exception as error:
        if kernel == "float32":
            raise
        raise_if_out_of_memory(error, checkpoint.config.name_or_path)
        raise KernelFault(kernel, first_line(error)) from error


def first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".partition("\n")[0]


class Weights:
    """The matrices in the kernels' formats, each packed as a float32 pass over a text reaches it.

    So every kernel sees real inputs, the pass leaves a reference to compare the kernels with,
    and only one float32 matrix is in memory at a time. Raises `KernelFault`.
    """

    def __init__(
        self, decoder: Decoder, choice: Choice, calibration: list[int], held_out: list[int]
    ) -> None:
        self.choice = choice
        self._packed: dict[Key, tuple[Linear, Linear]] = {}

        def pack(key: Key, x: Tensor) -> Tensor:
            weight = decoder.checkpoint.matrix(key).to(decoder.device)
            typical = x[1 : len(calibration)]  # A text's first token has freak activations.
            exact = F.linear(x, weight)

            def checked(kernel: str) -> Linear:
                with blamed_on(kernel, decoder.checkpoint):
                    linear = KERNELS[kernel].pack(weight, typical)
                    _ensure_close(linear, typical, exact[1 : len(calibration)])
                return linear

            step = checked(choice.step)
            # The head only ever sees the few tokens whose distribution is wanted.
            one_copy = choice.prefill == choice.step or key[0] == "head"
            self._packed[key] = step, step if one_copy else checked(choice.prefill)
            if len(self._packed) % 16 == 0:
                _release_free_memory()
            return exact

        self._decoder = decoder
        self._trial = Batch.of_text(calibration + held_out)
        self._reference = decoder.run(self._trial, pack)[len(calibration) :].clone()
        _release_free_memory()

    def __call__(self, key: Key, x: Tensor) -> Tensor:
        step, prefill = self._packed[key]
        return step(x) if x.shape[0] <= self.choice.step_tokens else prefill(x)

    def if_accurate(self) -> Self:
        """Raises `KernelFault` if the held-out text, read with one kernel, strays from float32."""
        for which, kernel in enumerate(dict.fromkeys([self.choice.step, self.choice.prefill])):
            with blamed_on(kernel, self._decoder.checkpoint):
                found = self._decoder.run(self._trial, partial(self._multiply, which))
            nats = divergence(found[-len(self._reference) :], self._reference)
            if kernel != "float32" and not nats <= MAX_DIVERGENCE:
                raise KernelFault(kernel, f"its KL divergence is {nats:.2g}")
        return self

    def _multiply(self, which: int, key: Key, x: Tensor) -> Tensor:
        return self._packed[key][which](x)


def divergence(found: Tensor, reference: Tensor) -> float:
    """The mean KL divergence of some rows of log-probabilities from the right ones."""
    return float(F.kl_div(found, reference, reduction="batchmean", log_target=True))


def _ensure_close(linear: Linear, inputs: Tensor, exact: Tensor) -> None:
    for tokens in CHECKED_TOKENS:
        found, wanted = linear(inputs[-tokens:]), exact[-tokens:]
        is_alike = (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
        if not (is_alike and (found - wanted).norm() <= MAX_RELATIVE_ERROR * wanted.norm()):
            raise ArithmeticError("its products are wrong")


def _release_free_memory() -> None:
    """Return to the system the large gaps that packing leaves, which glibc would keep."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
