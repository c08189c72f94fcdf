"""Reads the checkpoints that `Decoder` can run: Llama, Mistral, Qwen2, Qwen3 and dense Granite."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import safe_open
from torch import Tensor

from ..hub import weight_files

HEAD_ROWS = 8192
"""The output matrix is read in blocks: whole and in float32, it alone can take 500 MB."""

_LLAMA = {
    "qkv": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "out": ("self_attn.o_proj",),
    "gate_up": ("mlp.gate_proj", "mlp.up_proj"),
    "down": ("mlp.down_proj",),
}
_SHARED_MLP = {"gate_up": ("shared_mlp.input_linear",), "down": ("shared_mlp.output_linear",)}
_FUSED = {
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3", "granite"), _LLAMA),
    "granitemoehybrid": _LLAMA | _SHARED_MLP,
}
"""For each `model_type`, the saved matrices that are stacked into each of a layer's four."""
LAYER_MATRICES = tuple(_LLAMA)

Key = tuple[str, int]
"""One of `LAYER_MATRICES` and its layer, or "head" and the first row of a block."""


def supports(config: Any) -> bool:
    """Whether `Decoder` runs the model. Granite 4's type also has Mamba layers and experts."""
    return (
        config.model_type in _FUSED
        and {*(getattr(config, "layer_types", None) or ())}
        <= {"full_attention", "sliding_attention"}
        and not getattr(config, "num_local_experts", 0)
        and config.hidden_act == "silu"
        and config.rope_parameters["rope_type"] in ("default", "linear", "llama3", "yarn")
        and not getattr(config, "quantization_config", None)
    )


@dataclass(frozen=True)
class Architecture:
    """The ways in which the families' arithmetic differs. The defaults are Llama's."""

    head_dim: int
    attention_scale: float
    embedding_scale: float = 1
    residual_scale: float = 1
    logit_scale: float = 1
    has_rope: bool = True
    has_qk_norm: bool = False
    """Whether each query and key head is normalised before it is rotated."""

    @classmethod
    def of(cls, config: Any) -> Self:
        dim = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        if not config.model_type.startswith("granite"):
            return cls(dim, dim**-0.5, has_qk_norm=config.model_type == "qwen3")
        return cls(
            dim,
            config.attention_multiplier,
            config.embedding_multiplier,
            config.residual_multiplier,
            1 / config.logits_scaling,
            has_rope=config.model_type == "granite" or config.position_embedding_type == "rope",
        )


class Checkpoint:
    """A checkpoint on disk, read one matrix at a time in the form that `Decoder` wants."""

    def __init__(self, folder: Path, config: Any) -> None:
        self.config, self.architecture = config, Architecture.of(config)
        self._parts = _FUSED[config.model_type]
        self._files: dict[str, Path] = {}
        for file in weight_files(folder):
            with safe_open(file, "pt") as tensors:
                self._files |= dict.fromkeys(tensors.keys(), file)
        self._embeddings, self._head = ends = "model.embed_tokens.weight", "lm_head.weight"
        # A tied pair is saved under either name. If both are there, they may have grown apart.
        saved = [name for name in ends if name in self._files]
        if config.tie_word_embeddings and len(saved) == 1:
            self._embeddings = self._head = saved[0]

    def tensor(self, name: str) -> Tensor:
        """Read a tensor. It maps the file anew, so dropping it gives its pages back."""
        with safe_open(self._files[name], "pt") as tensors:
            return tensors.get_tensor(name)

    def embeddings(self) -> Tensor:
        return self.tensor(self._embeddings)

    def matrix(self, key: Key) -> Tensor:
        """A weight matrix as [outputs, inputs], in float32."""
        kind, index = key
        if kind != "head":
            return self._fused(key, "weight")
        return self.tensor(self._head)[index : index + HEAD_ROWS].to(torch.float32, copy=True)

    def bias(self, key: Key) -> Tensor | None:
        kind, layer = key
        present = f"model.layers.{layer}.{self._parts[kind][0]}.bias" in self._files
        return self._fused(key, "bias") if present else None

    def qk_gains(self, layer: int) -> Tensor:
        """The gains of the query heads' norm and then the key heads', [heads, head_dim]."""
        heads = {"q": self.config.num_attention_heads, "k": self.config.num_key_value_heads}
        names = {it: f"model.layers.{layer}.self_attn.{it}_norm.weight" for it in heads}
        gains = [self._paired(self.tensor(names[it])).expand(heads[it], -1) for it in heads]
        return torch.cat(gains).float()

    def _fused(self, key: Key, part: str) -> Tensor:
        kind, layer = key
        tensors = [self.tensor(f"model.layers.{layer}.{it}.{part}") for it in self._parts[kind]]
        if kind == "qkv":
            tensors[:2] = map(self._paired, tensors[:2])
        return torch.cat(tensors).float()

    def _paired(self, rows: Tensor) -> Tensor:
        """Put the dimensions that rotate together side by side, to be read as complex numbers."""
        halves = rows.unflatten(0, (-1, 2, self.architecture.head_dim // 2))
        return halves.transpose(1, 2).reshape(rows.shape)
