"""Qwen2.5-Coder's real vocabulary, and a scripted model that fills in the middle as it does."""

import io
import os
import struct
from pathlib import Path

import numpy as np
import pytest
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from treecoder.engine.models.local import Runtime

WIDTH, ORDINARY_TOKENS = 151_936, 151_643
SPECIAL = (
    *("endoftext", "im_start", "im_end", "object_ref_start", "object_ref_end", "box_start"),
    *("box_end", "quad_start", "quad_end", "vision_start", "vision_end", "vision_pad"),
    *("image_pad", "video_pad"),
)
UNFLAGGED = ("fim_prefix", "fim_middle", "fim_suffix", "fim_pad", "repo_name", "file_sep")
"""Qwen does not flag these as special."""
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
ENDS = {"<|endoftext|>": 0.4, "<|fim_pad|>": 0.3, "<|file_sep|>": 0.3}
"""No one of the tokens that end a middle is likelier than not."""
STRAY_LOGP = -20


def vocabulary_file():
    file = Path(os.environ.get("TREECODER_TEST_VOCABULARIES", ""), "ggml-vocab-qwen2.gguf")
    if not file.is_file():
        pytest.skip(f"needs llama.cpp's {file.name} in the folder TREECODER_TEST_VOCABULARIES")
    return file


def qwen_tokenizer():
    """Built from llama.cpp's copy of Qwen2's vocabulary, which lacks the coder's added tokens."""
    data = vocabulary_file().read_bytes()
    words = _strings(data, b"tokenizer.ggml.tokens")[:ORDINARY_TOKENS]
    merges = [tuple(it.split(" ")) for it in _strings(data, b"tokenizer.ggml.merges")]
    tokenizer = Tokenizer(models.BPE({word: id for id, word in enumerate(words)}, merges))
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(WORDS), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([f"<|{it}|>" for it in SPECIAL])
    tokenizer.add_tokens(["<tool_call>", "</tool_call>", *(f"<|{it}|>" for it in UNFLAGGED)])
    return tokenizer


def _strings(data, key):
    """An array of strings in a GGUF file. The gguf package takes nine seconds to read these two."""
    stream = io.BytesIO(data[data.index(key) + len(key) :])
    _array_type, _item_type, count = struct.unpack("<IIQ", stream.read(16))
    return [stream.read(*struct.unpack("<Q", stream.read(8))).decode() for _ in range(count)]


class Infiller(Runtime):
    """Knows some finished files, and writes what the first that fits has between prefix and suffix.

    As a trained model does, it expects the tokenizer's own split of that text. After any other
    tokens it is lost, and breaks the line.
    """

    max_tokens, shares_passes = 8192, True

    def __init__(self, vocabulary, finished_texts):
        self._vocabulary, self._finished_texts = vocabulary, finished_texts

    def compute(self, paths, stop):
        return ((path, self._row(path)) for path in paths)

    def _row(self, path):
        vocabulary, row = self._vocabulary, np.full(WIDTH, STRAY_LOGP, dtype=np.float32)
        for middle, written in self._middles(path):
            if (tokens := tuple(vocabulary.encode(middle))) == written:
                row[[vocabulary.controls[it] for it in ENDS]] = np.log([*ENDS.values()])
                break
            if tokens[: len(written)] == written:
                row[tokens[len(written)]] = 0
                break
        else:
            row[vocabulary.encode("\n")] = 0
        return row - np.log(np.exp(row).sum())

    def _middles(self, path):
        """Each text that fits the gap, with the tokens that are written in it so far."""
        vocabulary = self._vocabulary
        marks = [vocabulary.controls[f"<|fim_{it}|>"] for it in ("prefix", "suffix", "middle")]
        if [it for it in path if it in marks] != marks:
            return
        first, second, third = map(path.index, marks)
        parts = path[first:second], path[second:third], path[third:]
        prefix, suffix, written = map(vocabulary.decode, parts)
        last_lines = b"".join(prefix.splitlines(keepends=True)[-3:])
        for text in map(str.encode, self._finished_texts(path)):
            if (start := text.find(last_lines)) >= 0:
                rest = text[start + len(last_lines) :]
                # A blank suffix says that the file ends there.
                end = rest.find(suffix, len(written)) if suffix.strip() else rest.rfind(suffix)
                if end >= 0:
                    yield rest[:end].decode(), path[third + 1 :]
