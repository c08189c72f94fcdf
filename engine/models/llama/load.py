"""Load a GGUF file into llama.cpp."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from numpy.typing import NDArray

from .. import ModelOptions, hub
from ..base import TOKEN_COST, ModelError, Report
from ..local import MIN_SLOTS, LocalModel, split_cache, thread_count
from ..vocabulary import chat_or_note
from .aborts import surviving_aborts
from .context import BatchToken, Context
from .library import GgufModel, LlamaError, library
from .names import find
from .runtime import LlamaRuntime
from .tokenizer import read_chat, read_vocabulary, tokenize

CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 128, 512
"""The most tokens in a pass. Most take half, and a CPU's fast attention starts at 64."""
CPU_TOKEN_COST = 0.5
"""`Model.token_cost` on a CPU, where each token of a step attends by itself."""
CACHE_BYTES_PER_NUMBER = 2
MAX_CACHE_SHARE = 0.25
"""The most of a machine's memory for the cache, all of which llama.cpp takes at once."""
TRIAL_TEXT = "for index in range(len(items)):"
MAX_DIVERGENCE = 0.1
"""The KL divergence from the CPU's rows past which a GPU is wrong, rather than rounding."""


class _Opened(NamedTuple):
    model: GgufModel
    context: Context
    trial_rows: NDArray[np.float32]


def load(options: ModelOptions, report: Report) -> LocalModel:
    llama = library()  # First, so that nothing is downloaded that could not run.
    name, file, notes = find(options.model, report)
    on_gpu = _uses_gpu(options.device)
    if options.cache_mb > (most_mb := int(MAX_CACHE_SHARE * psutil.virtual_memory().total / 2**20)):
        notes += [f"`cache_mb` is lowered to {most_mb}, to suit this machine's memory."]
        options = replace(options, cache_mb=most_mb)
    report(f"Loading {name}")
    try:
        opened = _open_on_gpu(name, file, options) if on_gpu else None
        if isinstance(opened, str):
            notes += [f"{name} does not work on the GPU ({opened}), so it runs on the CPU."]
            opened, on_gpu = None, False
        model, context, _ = opened or _open(name, file, options, on_gpu=False)
    except LlamaError as error:
        raise ModelError(
            f"Model {name} could not be loaded ({error}).",
            "Download it again if it is damaged, or set `model` to another.",
        ) from None
    vocabulary = read_vocabulary(model)
    chat, chat_notes = chat_or_note(name, lambda: read_chat(model, vocabulary))
    if model.hyperparameter("pooling_type") not in ("", "0"):
        notes += [f"{name} is marked as an embedding model, so it may write nonsense."]
    if options.kernel != "auto":
        notes += ["`kernel` is ignored, since a GGUF file has its own quantization."]
    kind = llama.llama_ftype_name(llama.llama_model_ftype(model.handle)).decode()
    quantization = kind.removeprefix("(guessed) ")
    return LocalModel(
        LlamaRuntime(context, TOKEN_COST if on_gpu else CPU_TOKEN_COST),
        vocabulary,
        row_cache_bytes=split_cache(options.cache_mb, len(vocabulary.pieces))[0],
        description=f"{name} on {'gpu' if on_gpu else 'cpu'} (llama.cpp, {quantization})",
        revision=lambda: hub.revision(file),
        parameters=llama.llama_model_n_params(model.handle),
        notes=[*notes, *chat_notes],
        chat=chat,
    )


def _open_on_gpu(name: str, file: Path, options: ModelOptions) -> _Opened | str:
    """The model on the GPU if it computes there as on the CPU, and else the reason."""
    expected = _open(name, file, replace(options, cache_mb=1), on_gpu=False).trial_rows
    try:
        opened = _open(name, file, options, on_gpu=True)
    except LlamaError as error:
        return str(error)
    probabilities, gaps = np.exp(expected), np.nan_to_num(expected - opened.trial_rows)
    agrees = abs((probabilities * gaps).sum(axis=1).mean()) <= MAX_DIVERGENCE
    return opened if agrees else "its results differ from the CPU's"


def _open(name: str, file: Path, options: ModelOptions, *, on_gpu: bool) -> _Opened:
    return surviving_aborts(lambda: _open_and_try(name, file, options, on_gpu=on_gpu))


def _open_and_try(name: str, file: Path, options: ModelOptions, *, on_gpu: bool) -> _Opened:
    llama, placement = library(), {"n_gpu_layers": -1 if on_gpu else 0}
    if on_gpu and (index := options.device.partition(":")[2]):
        placement |= {"split_mode": llama.LLAMA_SPLIT_MODE_NONE, "main_gpu": int(index)}
    model = GgufModel(file, **placement)
    if llama.llama_model_is_recurrent(model.handle) or llama.llama_model_is_hybrid(model.handle):
        raise ModelError(
            f"Model {name} has recurrent layers, which cannot go back to try another token.",
            "Set `model` to one with attention only, such as Qwen2.5-Coder, or to the URL of a "
            "llama-server that runs this one.",
        )
    if model.hyperparameter("attention.causal") == "false":
        raise ModelError(
            f"Model {name} does not write text from left to right. It may be an embedding model.",
            "Set `model` to one that completes code, such as Qwen2.5-Coder.",
        )
    kv_bytes = split_cache(options.cache_mb, llama.llama_vocab_n_tokens(model.vocabulary))[1]
    context = Context(
        model,
        slots=max(MIN_SLOTS, kv_bytes // _slot_bytes(model)),
        batch_tokens=GPU_BATCH_TOKENS if on_gpu else CPU_BATCH_TOKENS,
        # Threads that outnumber the CPUs wait for each other after every operator.
        threads=min(thread_count(options.threads, _cores()), os.cpu_count() or 1),
        on_gpu=on_gpu,
    )
    # Damaged weights show only in a pass.
    text = tokenize(model, TRIAL_TEXT)[:CPU_BATCH_TOKENS]
    rows = context.decode([BatchToken(it, n, [0], wants_row=True) for n, it in enumerate(text)])
    context.clear()
    return _Opened(model, context, np.stack(rows))


def _slot_bytes(model: GgufModel) -> int:
    """The size of one token's keys and values."""
    llama, handle = library(), model.handle
    stated = model.hyperparameter("attention.key_length")
    heads = max(1, llama.llama_model_n_head(handle))
    head_size = int(stated) if stated.isdecimal() else llama.llama_model_n_embd(handle) // heads
    numbers = 2 * llama.llama_model_n_layer(handle) * llama.llama_model_n_head_kv(handle)
    return max(1, CACHE_BYTES_PER_NUMBER * numbers * head_size)


def _uses_gpu(device: str) -> bool:
    has_gpu, (kind, _, index) = library().llama_supports_gpu_offload(), device.partition(":")
    if device in ("auto", "cpu"):
        return has_gpu and device == "auto"
    if not (has_gpu and kind in ("cuda", "mps") and (not index or index.isdecimal())):
        raise ModelError(
            f"Device {device} is not available to this build of llama.cpp.",
            'Set `device` to "auto".',
        )
    return True


def _cores() -> int:
    """The physical cores that this process may use, unless OMP_NUM_THREADS names a number."""
    if (stated := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(stated):
        return int(stated)
    physical = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    has_affinity = hasattr(psutil.Process, "cpu_affinity")
    return min(physical, len(psutil.Process().cpu_affinity() or ())) if has_affinity else physical
