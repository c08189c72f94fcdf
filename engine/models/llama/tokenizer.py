"""Reads a GGUF file's tokenizer as a `Vocabulary`, and its chat template as a `Chat`."""

import ctypes
import re
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

from ..vocabulary import ADDED_CONTROL, DECLARED_FIM, ORDINARY_CONTROL, Chat, Vocabulary
from .library import GgufModel, library

MAX_PIECE_BYTES = 4096
_INSTRUCTED = re.compile(r"(?i)instruct|\bchat\b|\bit\b")


def read_vocabulary(model: GgufModel) -> Vocabulary:
    llama, handle = library(), model.vocabulary
    buffer = ctypes.create_string_buffer(MAX_PIECE_BYTES)
    getters = llama.llama_vocab_fim_pre, llama.llama_vocab_fim_suf, llama.llama_vocab_fim_mid
    declared = [get(handle) for get in getters]
    pieces: list[bytes] = []
    controls: dict[str, int] = {}
    for token in range(llama.llama_vocab_n_tokens(handle)):
        name = llama.llama_vocab_get_text(handle, token).decode(errors="replace")
        kind = llama.llama_vocab_get_attr(handle, token)
        if (
            token in declared
            or kind & (llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_UNKNOWN)
            or (kind & llama.LLAMA_TOKEN_ATTR_USER_DEFINED and ADDED_CONTROL.fullmatch(name))
            or ORDINARY_CONTROL.fullmatch(name)
        ):
            controls[name], length = token, 0
        else:
            length = llama.llama_token_to_piece(handle, token, buffer, len(buffer), 0, False)
        pieces.append(ctypes.string_at(buffer, max(length, 0)))
    if llama.LLAMA_TOKEN_NULL not in declared:
        controls |= zip(DECLARED_FIM, declared, strict=True)
    start = [llama.llama_vocab_bos(handle)] if llama.llama_vocab_get_add_bos(handle) else []
    encode = encoder(model, pieces, controls)
    return Vocabulary(pieces, encode, controls, start, source={"gguf": str(model.file)})


def tokenize(model: GgufModel, text: str) -> list[int]:
    llama, data = library(), text.encode(errors="replace")
    tokens = (llama.llama_token * (3 * len(data) + 1))()  # A space may become "▁", in bytes.
    count = llama.llama_tokenize(
        model.vocabulary, data, len(data), tokens, len(tokens), False, False
    )
    return tokens[:count]


def encoder(
    model: GgufModel, pieces: Sequence[bytes], controls: Mapping[str, int]
) -> Callable[[str], list[int]]:
    """The function that encodes text as text, even where it holds a control token's name."""

    def encode(text: str) -> list[int]:
        tokens = tokenize(model, text)
        if found := {token for token in tokens if not pieces[token]}:
            # llama.cpp finds some marks in any text, so each is cut after its first character.
            names = [name for name, token in controls.items() if token in found]
            cuts = "|".join(f"(?<={re.escape(it[0])})(?={re.escape(it[1:])})" for it in names)
            parts = re.split(cuts or "(?!)", text)
            return [token for part in parts for token in tokenize(model, part) if pieces[token]]
        return tokens

    return encode


def read_chat(model: GgufModel, vocabulary: Vocabulary) -> Chat | None:
    """The chat format, or None for a base model. A broken template may raise anything."""
    llama, handle = library(), model.vocabulary
    if not (template := llama.llama_model_chat_template(model.handle, None)):
        return None
    names = {token: name for name, token in reversed([*vocabulary.controls.items()])}
    bos, eos = (
        names.get(get(handle), "") for get in (llama.llama_vocab_bos, llama.llama_vocab_eos)
    )
    formats: Any = import_module("llama_cpp.llama_chat_format")

    def render(messages: list[dict[str, str]], is_open: bool) -> str:
        # The formatter renders in Jinja's immutable sandbox.
        formatter = formats.Jinja2ChatFormatter(template.decode(), eos, bos, is_open)
        return formatter(messages=messages).prompt

    # llama.cpp guesses further end tokens by their names, which a base model's vocabulary has too.
    ends = [eos]
    title = " ".join(map(model.metadata, ("general.name", "general.finetune")))
    if model.metadata("tokenizer.ggml.eot_token_id") or _INSTRUCTED.search(title):
        ends += [name for token, name in names.items() if llama.llama_vocab_is_eog(handle, token)]
    return Chat.from_template(render, ends)
