"""Chooses the kernels for this machine by timing them, and packs a model's weights for them."""

import ctypes
import hashlib
import json
import logging
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch
import torch.nn.functional as F
from platformdirs import user_cache_path
from torch import Tensor

from ..base import ModelError, Report
from ..vocabulary import Vocabulary
from .checkpoint import LAYER_MATRICES, Checkpoint, Key
from .decoder import Batch, Decoder
from .kernels import KERNELS, Linear

MAX_DIVERGENCE = 0.01
"""A kernel is ruled out if its KL divergence from float32 on the held-out text is larger."""
MAX_BYTES_PER_WEIGHT = 3
"""One kernel for steps and one for prefill must fit in this together. float32 is a last resort."""
SECOND_COPY_GAIN = 0.85
"""Two kernels need two copies of the weights, so each must cut the other's time to this share."""
BUSY_PERCENT = 35
STEP_TOKENS, PREFILL_TOKENS = (3, 8, 16), 96
"""The batch sizes to time. The winner at an inline search's 3 may lose at a deep search's 16."""
PROBE_WEIGHTS = 50_000_000
"""The weights to time: more than a CPU's cache holds, as a real step finds none of them there."""

Timings = dict[str, tuple[float, ...]]
"""For each kernel that runs here, the seconds of each step, then of a prefill."""

log = logging.getLogger(__name__)

# Ordinary code, for calibrating kernels and then for checking them on text they have not seen.
CALIBRATION = '''import json

def load(path: str, limit=10) -> list[dict]:
    """Read the newest rows."""
    with open(path) as file:
        return json.load(file)["rows"][-limit:]

SELECT name, COUNT(*) FROM orders WHERE total > 25 GROUP BY name;

pub fn longest(words: &[String]) -> Option<&String> {
    words.iter().max_by_key(|word| word.len())
}
'''

HELD_OUT = """
class Basket:
    def add(self, item, count=1):
        if item.price is None:
            raise ValueError(f"{item.name} has no price")
        self.lines.append((item, count))  # Keep the order for the receipt.

UPDATE stock SET amount = amount - 1 WHERE item_id IN (SELECT id FROM sold);

impl Grid {
    fn cell(&self, x: usize, y: usize) -> u8 {
        self.cells[y * self.width + x]
    }
}
"""


@dataclass(frozen=True)
class Choice:
    step: str
    """The kernel for a batch of up to `step_tokens`, whose cost is reading the weights."""
    prefill: str
    """The kernel for a longer one, whose cost is arithmetic."""
    step_tokens: int = 16

    def __str__(self) -> str:
        return self.step if self.step == self.prefill else f"{self.step} and {self.prefill}"


class Weights:
    """The matrices in the kernels' formats, each packed as a float32 pass over a text reaches it.

    So every kernel sees real inputs, the pass leaves a reference to compare the kernels with,
    and only one float32 matrix is in memory at a time.
    """

    def __init__(
        self, decoder: Decoder, choice: Choice, calibration: list[int], held_out: list[int]
    ) -> None:
        self.choice = choice
        self._packed: dict[Key, tuple[Linear, Linear]] = {}

        def pack(key: Key, x: Tensor) -> Tensor:
            weight = decoder.checkpoint.matrix(key).to(decoder.device)
            typical = x[1 : len(calibration)]  # A text's first token has freak activations.
            step = KERNELS[choice.step].pack(weight, typical)
            # The head only ever sees the few tokens whose distribution is wanted.
            one_copy = choice.prefill == choice.step or key[0] == "head"
            prefill = step if one_copy else KERNELS[choice.prefill].pack(weight, typical)
            self._packed[key] = step, prefill
            if len(self._packed) % 16 == 0:
                _release_free_memory()
            return F.linear(x, weight)

        self._decoder = decoder
        self._trial = Batch.of_text(calibration + held_out)
        self._reference = decoder.run(self._trial, pack)[len(calibration) :].clone()
        _release_free_memory()

    def __call__(self, key: Key, x: Tensor) -> Tensor:
        step, prefill = self._packed[key]
        return step(x) if x.shape[0] <= self.choice.step_tokens else prefill(x)

    def divergence(self, kernel: str) -> float:
        """The mean KL divergence from float32 on the held-out text, with one kernel throughout."""
        which = 0 if kernel == self.choice.step else 1
        found = self._decoder.run(self._trial, lambda key, x: self._packed[key][which](x))
        found = found[-len(self._reference) :]
        return float(F.kl_div(found, self._reference, reduction="batchmean", log_target=True))


def _release_free_memory() -> None:
    """Return to the system the large gaps that packing leaves, which glibc would keep."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def load_weights(decoder: Decoder, vocabulary: Vocabulary, kernel: str, report: Report) -> Weights:
    """Pack the weights for `kernel` or, with "auto", for the fastest accurate kernels here."""
    checkpoint = decoder.checkpoint
    calibration = [*vocabulary.start, *vocabulary.encode(CALIBRATION)]

    def pack(choice: Choice, held_out: str = "") -> Weights:
        return Weights(decoder, choice, calibration, list(vocabulary.encode(held_out)))

    if kernel != "auto":
        if not _runs(kernel, checkpoint, decoder.device):
            raise ModelError(
                f"Kernel {kernel} does not run this model on {decoder.device}.",
                'Set `kernel` to "auto".',
            )
        return pack(Choice(kernel, kernel))

    file = _choice_file(checkpoint, decoder.device)
    # Other programs distort the timings, so what is chosen beside them serves only while they run.
    if not _saved_choice(file) and psutil.cpu_percent(0.2) > BUSY_PERCENT:
        file = file.with_stem(f"{file.stem}-busy")
    if choice := _saved_choice(file):
        return pack(choice)
    report("Timing the kernels on this machine (first run only)")
    weights = _fastest_accurate(_time_kernels(checkpoint, decoder.device), pack)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(vars(weights.choice)))
    except OSError as error:
        log.warning("The choice of kernels could not be saved, and will be made again: %s", error)
    return weights


def _fastest_accurate(timings: Timings, pack: Callable[[Choice, str], Weights]) -> Weights:
    while timings:
        weights = pack(choose(timings), HELD_OUT)
        kernels = {weights.choice.step, weights.choice.prefill}
        inaccurate = {name for name in kernels if not weights.divergence(name) <= MAX_DIVERGENCE}
        if not inaccurate:
            return weights
        del weights  # Free this copy before the next is packed.
        timings = {name: times for name, times in timings.items() if name not in inaccurate}
    return pack(Choice("float32", "float32"), "")


def choose(timings: Timings) -> Choice:
    """Choose the fastest kernel for steps and the fastest for prefill, or else one for both."""
    step = min(timings, key=lambda name: timings[name][0])
    room = MAX_BYTES_PER_WEIGHT - KERNELS[step].bytes_per_weight
    costs = {
        name: seconds[-1] / SECOND_COPY_GAIN
        for name, seconds in timings.items()
        if KERNELS[name].bytes_per_weight <= room
    } | {step: timings[step][-1]}
    prefill = min(costs, key=costs.__getitem__)
    if timings[step][0] > SECOND_COPY_GAIN * timings[prefill][0]:
        return Choice(prefill, prefill)
    comparisons = zip(STEP_TOKENS, timings[step], timings[prefill], strict=False)
    return Choice(step, prefill, max(tokens for tokens, own, other in comparisons if own <= other))


def _time_kernels(checkpoint: Checkpoint, device: torch.device) -> Timings:
    layer = [checkpoint.matrix((kind, 0)).to(device) for kind in LAYER_MATRICES]
    wanted = -(-PROBE_WEIGHTS // sum(weight.numel() for weight in layer))
    matrices = layer * min(wanted, checkpoint.config.num_hidden_layers)
    inputs = [torch.randn(PREFILL_TOKENS, weight.shape[1], device=device) for weight in matrices]
    timings: Timings = {}
    for name, kernel in KERNELS.items():
        if kernel.bytes_per_weight <= MAX_BYTES_PER_WEIGHT and _runs(name, checkpoint, device):
            work = [(kernel.pack(w, x), x) for w, x in zip(matrices, inputs, strict=True)]
            steps = [_time(work, tokens) for tokens in STEP_TOKENS]
            timings[name] = (*steps, _time(work[: len(layer)], PREFILL_TOKENS))
    return timings


def _time(work: list[tuple[Linear, torch.Tensor]], tokens: int) -> float:
    """The best of several runs, since other programs and first-call set-up only ever add time."""
    runs: list[float] = []
    while len(runs) < 2 or (len(runs) < 8 and sum(runs) < 0.3):
        started = time.perf_counter()
        outputs = [linear(x[:tokens]) for linear, x in work]
        outputs[-1].cpu()  # Waits for an accelerator to finish.
        runs.append(time.perf_counter() - started)
    return min(runs)


def _runs(kernel: str, checkpoint: Checkpoint, device: torch.device) -> bool:
    try:
        for kind in LAYER_MATRICES:
            weight = checkpoint.matrix((kind, 0))[:32].to(device)
            KERNELS[kernel].pack(weight, weight)(weight)
    except (RuntimeError, AttributeError):  # The operator refuses this machine, or is not built.
        return False
    return True


def _choice_file(checkpoint: Checkpoint, device: torch.device) -> Path:
    hardware = (
        torch.cuda.get_device_name(device)
        if device.type == "cuda"
        else (platform.machine(), torch.backends.cpu.get_cpu_capability(), torch.get_num_threads())
    )
    model = (checkpoint.config.name_or_path, checkpoint.config.to_json_string())
    trial = (list(KERNELS), STEP_TOKENS)
    facts = (model, device.type, hardware, platform.node(), torch.__version__, trial)
    digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
    return user_cache_path("treecoder", appauthor=False) / "kernels" / f"{digest}.json"


def _saved_choice(file: Path) -> Choice | None:
    try:
        choice = Choice(**json.loads(file.read_text()))
        is_known = {choice.step, choice.prefill} <= KERNELS.keys()
        return choice if is_known and choice.step_tokens in STEP_TOKENS else None
    except (OSError, ValueError, TypeError):  # Missing or damaged: probe again.
        return None
