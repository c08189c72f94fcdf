"""A llama.cpp context: a KV cache whose cells are shared by numbered sequences."""

import time
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base import Interrupted, Row, Stop, never
from .library import GgufModel, LlamaError, errors, library

SEQUENCES = 96
LOOK_S = 0.003
"""The time between two looks at the stop flag. llama.cpp asks after every operator."""
_NO_ROOM, _ABORTED = 1, 2


class CacheFull(Exception):
    """The KV cache has no room for a batch, and is as it was before."""


@dataclass(frozen=True)
class BatchToken:
    token: int
    position: int
    sequences: Sequence[int]
    wants_row: bool


class _Throttled:
    """llama.cpp's abort callback, which only now and then asks the pass's stop flag."""

    def __init__(self) -> None:
        self.stop: Stop = never
        self._next_look = 0.0

    def __call__(self, _data: object) -> bool:
        if (now := time.monotonic()) < self._next_look:
            return False
        self._next_look = now + LOOK_S
        return bool(self.stop())


class Context:
    def __init__(
        self, model: GgufModel, *, slots: int, batch_tokens: int, threads: int, on_gpu: bool
    ) -> None:
        self._llama = llama = library()
        self._model, self.batch_tokens = model, batch_tokens
        parameters = llama.llama_context_default_params()
        parameters.n_ctx, parameters.n_seq_max = slots, SEQUENCES
        parameters.n_batch = parameters.n_ubatch = max(batch_tokens, SEQUENCES)
        parameters.n_threads = parameters.n_threads_batch = threads
        parameters.kv_unified = parameters.swa_full = parameters.no_perf = True
        parameters.offload_kqv = parameters.op_offload = on_gpu
        self._stop = _Throttled()
        self._abort = parameters.abort_callback = llama.ggml_abort_callback(self._stop)
        errors.clear()
        self._handle = llama.llama_init_from_model(model.handle, parameters)
        if not self._handle:
            raise LlamaError("llama.cpp cannot run it")
        self._batch = llama.llama_batch_init(batch_tokens, 0, SEQUENCES)
        weakref.finalize(self, _free, self._handle, self._batch, model).atexit = False
        self._memory = llama.llama_get_memory(self._handle)
        if not self._memory:
            raise LlamaError("it is not a model that writes text")
        self.slots: int = llama.llama_n_ctx(self._handle)
        self.max_tokens: int = min(self.slots, llama.llama_model_n_ctx_train(model.handle))
        self._window: int = llama.llama_model_n_swa(model.handle)
        self._width: int = llama.llama_vocab_n_tokens(model.vocabulary)

    def cut(self, sequence: int, length: int) -> None:
        self._llama.llama_memory_seq_rm(self._memory, sequence, length, -1)

    def fork(self, source: int, target: int, length: int) -> None:
        """Let an empty sequence share the first cells of another."""
        self._llama.llama_memory_seq_cp(self._memory, source, target, 0, length)

    def can_continue(self, sequence: int, length: int) -> bool:
        """False if cells that the next token needs have slid out of the attention's window."""
        first = self._llama.llama_memory_seq_pos_min(self._memory, sequence)
        return first <= max(0, length - self._window)

    def clear(self) -> None:
        self._llama.llama_memory_clear(self._memory, False)

    def decode(self, tokens: Sequence[BatchToken], stop: Stop = never) -> list[Row]:
        """Run one forward pass, and return the wanted rows. Raises `CacheFull` or `LlamaError`.

        On a CPU it raises `Interrupted` soon after `stop()`, and nothing of the pass is kept.
        """
        batch = self._batch
        batch.n_tokens = len(tokens)
        for n, it in enumerate(tokens):
            batch.token[n], batch.pos[n], batch.logits[n] = it.token, it.position, it.wants_row
            batch.n_seq_id[n], sequences = len(it.sequences), batch.seq_id[n]
            for place, sequence in enumerate(it.sequences):
                sequences[place] = sequence
        errors.clear()
        self._stop.stop = stop
        status = self._llama.llama_decode(self._handle, batch)
        self._stop.stop = never
        if status == _NO_ROOM:
            raise CacheFull
        if status == _ABORTED:
            starts: dict[int, int] = {}  # llama.cpp cleans only each token's first sequence.
            for it in reversed(tokens):
                starts |= dict.fromkeys(it.sequences, it.position)
            for sequence, start in starts.items():
                self.cut(sequence, start)
            raise Interrupted
        if status:
            raise LlamaError(f"a forward pass failed with status {status}")
        self._llama.llama_synchronize(self._handle)  # Or a GPU's passes would queue up unseen.
        return [self._row(n) for n, it in enumerate(tokens) if it.wants_row]

    def _row(self, index: int) -> Row:
        logits = self._llama.llama_get_logits_ith(self._handle, index)
        row = np.ctypeslib.as_array(logits, [self._width])
        if not np.isfinite(peak := row.max()):
            raise LlamaError("its outputs are not numbers")
        row = row - peak
        row -= np.log(np.exp(row).sum())
        return row


def _free(context: object, batch: object, _model: GgufModel) -> None:
    """It takes the model only to keep that alive until now."""
    library().llama_batch_free(batch)
    library().llama_free(context)
