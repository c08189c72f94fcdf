"""Load a Hugging Face checkpoint into PyTorch."""

from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from .. import ModelOptions, hub
from ..base import ModelError, Report
from ..local import (
    MIN_SLOTS,
    LocalModel,
    Runtime,
    raise_if_out_of_memory,
    split_cache,
    thread_count,
)
from ..tokenizer import read_chat, read_vocabulary
from .checkpoint import Checkpoint, supports
from .decoder import Decoder
from .probe import load_weights
from .runtimes import GenericRuntime, LeanRuntime

CORES = torch.get_num_threads()
"""The cores as torch counts them, before a model has set its number of threads."""


@torch.inference_mode()
def load(options: ModelOptions, report: Report) -> LocalModel:
    device, kernel = _device(options.device), options.kernel
    if options.threads:
        torch.set_num_threads(thread_count(options.threads, CORES))
    name, folder, notes = hub.find(options.model, report)
    report(f"Loading {name}")
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        tokenizer = _tokenizer(folder)
        size = config.get_text_config().vocab_size
        vocabulary = read_vocabulary(tokenizer, size, hub.tokenizer_config(folder))
        row_cache_bytes, kv_bytes = split_cache(options.cache_mb, size)
        if supports(config):
            decoder = Decoder(Checkpoint(folder, config), device)
            weights = load_weights(decoder, vocabulary, kernel, report)
            slots = max(MIN_SLOTS, kv_bytes // decoder.new_cache(1).nbytes)
            runtime, kernels = LeanRuntime(decoder, weights, slots), weights.choice
        else:
            runtime, kernels, missing = _generic(folder, device, kernel)
            if missing:  # Only a note, since text may never reach that part of the model.
                example = min(missing)
                notes += [f"{name} lacks weights, such as {example}, so random ones replace them."]
    except ModelError:
        raise
    except Exception as error:  # Damaged files fail in as many ways as there are readers.
        raise_if_out_of_memory(error, name)
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        storage = " and ".join(map(str, hub.storage_of(folder)))
        raise ModelError(
            f"Model {name} could not be loaded ({cause}).",
            f"Delete {storage} if it is damaged, or set `model` to another.",
        ) from error
    chat, chat_notes = read_chat(name, folder, tokenizer)
    return LocalModel(
        runtime,
        vocabulary,
        row_cache_bytes=row_cache_bytes,
        description=f"{name} on {device} ({kernels})",
        revision=lambda: hub.revision(folder),
        notes=[*notes, *chat_notes],
        chat=chat,
    )


def _tokenizer(folder: Path) -> Tokenizer:
    """The tokenizer as it was saved, if possible: transformers rebuilds it without some stages."""
    if hub.TOKENIZER.is_complete(folder):
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    built: Any = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    return built.backend_tokenizer


def _generic(folder: Path, device: torch.device, kernel: str) -> tuple[Runtime, str, set[str]]:
    """Load with transformers. Also returns a description, and the names of missing weights."""
    if kernel == "auto":
        kernel = "float32" if device.type == "cpu" else "bfloat16"
    if kernel not in ("float32", "bfloat16", "float16"):
        raise ModelError(
            f"Kernel {kernel} needs a Llama, Mistral, Qwen2, Qwen3 or dense Granite model.",
            'Set `kernel` to "auto", "float32", "bfloat16" or "float16".',
        )
    transformers.logging.disable_progress_bar()
    loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
        folder,
        dtype=getattr(torch, kernel),
        use_safetensors=True,
        trust_remote_code=False,
        # A model's configuration could name kernels here, to be fetched from the hub and run.
        attn_implementation=None,
        experts_implementation=None,
        output_loading_info=True,
    )
    network, findings = loaded
    return GenericRuntime(network.to(device)), f"transformers, {kernel}", findings["missing_keys"]


def _device(name: str) -> torch.device:
    if name == "auto":
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        return accelerator or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):  # Each of torch's backends has its own.
        raise ModelError(
            f"Device {name} is not available to this build of torch.", 'Set `device` to "auto".'
        ) from None
