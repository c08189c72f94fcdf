"""Tiny GGUF files with random weights."""

import gguf
import numpy as np

from tests.toys import byte_tokenizer, save_checkpoint

MERGES = [("a", "b")]
MARKS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|open|>", "<|shut|>", "<|gap|>"]
UNFLAGGED = "<|unflagged|>"
WORDS = byte_tokenizer(MERGES, special=MARKS, added=[UNFLAGGED]).get_vocab()


def save_gguf(folder, *, window=0, edit=lambda writer: None, scale=1.0):
    """Write a Qwen2 model or, with a sliding `window`, a Gemma 2. Gives its file and its source."""
    family = "gemma2" if window else "qwen2"
    network = save_checkpoint(folder / "source", family, vocab_size=len(WORDS), head_dim=16)
    writer = gguf.GGUFWriter(file := folder / "tiny.gguf", family)
    writer.add_block_count(2)
    writer.add_context_length(2048)
    writer.add_embedding_length(64)
    writer.add_feed_forward_length(96)
    writer.add_head_count(4)
    writer.add_head_count_kv(2)
    writer.add_layer_norm_rms_eps(1e-6)
    if window:
        writer.add_sliding_window(window)
    words, kinds = sorted(WORDS, key=WORDS.get), gguf.TokenType
    special = dict.fromkeys(MARKS, kinds.CONTROL) | {UNFLAGGED: kinds.USER_DEFINED}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(words)
    writer.add_token_types([special.get(it, kinds.NORMAL) for it in words])
    writer.add_token_merges([" ".join(it) for it in MERGES])
    writer.add_bos_token_id(WORDS["<|endoftext|>"])
    writer.add_eos_token_id(WORDS["<|endoftext|>"])
    writer.add_add_bos_token(False)
    edit(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[family.upper()], 2)
    for name, weight in network.named_parameters():
        stored = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(stored, weight.detach().numpy() * np.float32(scale))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return file, network
