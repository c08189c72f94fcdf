"""Load a GGUF file into llama.cpp."""

import os
from pathlib import Path

import psutil

from .. import ModelOptions, hub
from ..base import ModelError, Report
from ..local import MIN_SLOTS, LocalModel, split_cache, thread_count
from ..vocabulary import chat_or_note
from .context import BatchToken, Context
from .library import GgufModel, LlamaError, library
from .names import find
from .runtime import LlamaRuntime
from .tokenizer import read_chat, read_vocabulary

CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 32, 256
"""The most tokens in one pass. It cannot be paused, so this bounds the time to stop."""
CACHE_BYTES_PER_NUMBER = 2


def load(options: ModelOptions, report: Report) -> LocalModel:
    llama = library()  # First, so that nothing is downloaded that could not run.
    name, file, notes = find(options.model, report)
    on_gpu = _uses_gpu(options.device)
    report(f"Loading {name}")
    try:
        model, context = _open(name, file, options, on_gpu=on_gpu)
    except LlamaError as error:
        raise ModelError(
            f"Model {name} could not be loaded ({error}).",
            "Download it again if it is damaged, or set `model` to another.",
        ) from None
    vocabulary = read_vocabulary(model)
    chat, chat_notes = chat_or_note(name, lambda: read_chat(model, vocabulary))
    if options.kernel != "auto":
        notes += ["`kernel` is ignored, since a GGUF file has its own quantization."]
    kind = llama.llama_ftype_name(llama.llama_model_ftype(model.handle)).decode()
    quantization = kind.removeprefix("(guessed) ")
    return LocalModel(
        LlamaRuntime(context),
        vocabulary,
        row_cache_bytes=split_cache(options.cache_mb, len(vocabulary.pieces))[0],
        description=f"{name} on {'gpu' if on_gpu else 'cpu'} (llama.cpp, {quantization})",
        revision=lambda: hub.revision(file),
        notes=[*notes, *chat_notes],
        chat=chat,
    )


def _open(
    name: str, file: Path, options: ModelOptions, *, on_gpu: bool
) -> tuple[GgufModel, Context]:
    llama, placement = library(), {"n_gpu_layers": -1 if on_gpu else 0}
    if index := options.device.partition(":")[2]:
        placement |= {"split_mode": llama.LLAMA_SPLIT_MODE_NONE, "main_gpu": int(index)}
    model = GgufModel(file, **placement)
    if llama.llama_model_is_recurrent(model.handle) or llama.llama_model_is_hybrid(model.handle):
        raise ModelError(
            f"Model {name} has recurrent layers, which cannot go back to try another token.",
            "Set `model` to one with attention only, such as Qwen2.5-Coder, or to the URL of a "
            "llama-server that runs this one.",
        )
    kv_bytes = split_cache(options.cache_mb, llama.llama_vocab_n_tokens(model.vocabulary))[1]
    context = Context(
        model,
        slots=max(MIN_SLOTS, kv_bytes // _slot_bytes(model)),
        batch_tokens=GPU_BATCH_TOKENS if on_gpu else CPU_BATCH_TOKENS,
        threads=thread_count(options.threads, _cores()),
        on_gpu=on_gpu,
    )
    context.decode([BatchToken(0, 0, [0], wants_row=True)])  # Damaged weights show only now.
    context.clear()
    return model, context


def _slot_bytes(model: GgufModel) -> int:
    """The size of one token's keys and values."""
    llama, handle = library(), model.handle
    stated = model.metadata(f"{model.metadata('general.architecture')}.attention.key_length")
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
