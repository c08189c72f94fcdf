"""Reads a Hugging Face tokenizer as a `Vocabulary`, and its chat template as a `Chat`."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from .hub import read_json, tokenizer_config
from .vocabulary import ADDED_CONTROL, ORDINARY_CONTROL, Chat, Vocabulary, chat_or_note

_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
# Byte-level BPE shows a byte that is not printable as one of the characters from U+0100 on.
_HIDDEN_BYTES = [byte for byte in range(256) if byte == 32 or not chr(byte).isprintable()]
_BYTE_OF = {chr(byte): bytes([byte]) for byte in range(256) if byte not in _HIDDEN_BYTES} | {
    chr(256 + n): bytes([byte]) for n, byte in enumerate(_HIDDEN_BYTES)
}


def read_vocabulary(tokenizer: Tokenizer, size: int, config: Mapping[str, Any] = {}) -> Vocabulary:
    """`size` is the model's output width, and `config` its tokenizer_config.json."""
    spec = json.loads(tokenizer.to_str())
    # A model may have ids that its tokenizer lacks. It may also lack some that were added later.
    added = spec["added_tokens"] = [it for it in spec["added_tokens"] if it["id"] < size]
    for token in added:
        token["special"] = token["special"] or bool(ADDED_CONTROL.fullmatch(token["content"]))
    for stage in ("normalizer", "pre_tokenizer"):
        spec[stage] = _without_leading_space(spec[stage])
    source = json.dumps(spec)
    literal = literal_tokenizer(source)

    is_byte_level = "ByteLevel" in json.dumps([spec["pre_tokenizer"], spec["decoder"]])
    # A byte-level vocabulary's added tokens are plain text. SentencePiece's mark spaces as ever.
    spell = _byte_level if is_byte_level else _sentencepiece
    spell_added = str.encode if is_byte_level else _sentencepiece
    words = literal.get_vocab(with_added_tokens=False)
    controls = {word: id for word, id in words.items() if ORDINARY_CONTROL.fullmatch(word)}
    controls |= {token["content"]: token["id"] for token in added if token["special"]}
    pieces = {id: spell(word) for word, id in words.items()}
    pieces |= {token["id"]: spell_added(token["content"]) for token in added}
    pieces |= dict.fromkeys(controls.values(), b"")

    framed = literal.encode("a")
    start = framed.ids[: framed.special_tokens_mask.index(0)]
    # Some checkpoints ask for a start token in their configuration alone, which transformers drops.
    if not start and config.get("add_bos_token") and config.get("bos_token") in controls:
        start = [controls[config["bos_token"]]]
    spelt = [pieces.get(id, b"") for id in range(size)]
    return Vocabulary(spelt, encoder(literal, spelt), controls, start, source={"json": source})


def literal_tokenizer(source: str) -> Tokenizer:
    """A tokenizer from its JSON, which encodes a control token's name as plain text."""
    tokenizer = Tokenizer.from_str(source)
    tokenizer.encode_special_tokens = True
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def encoder(literal: Tokenizer, pieces: Sequence[bytes]) -> Callable[[str], list[int]]:
    """The function that encodes text. Whatever the tokenizer can only call unknown is left out."""
    return lambda text: [
        id for id in literal.encode(text, add_special_tokens=False).ids if pieces[id]
    ]


def _byte_level(word: str) -> bytes:
    """The bytes of a byte-level BPE token, which shows each byte as a printable character."""
    return b"".join(_BYTE_OF.get(char) or char.encode() for char in word)


def _sentencepiece(word: str) -> bytes:
    byte = _BYTE.fullmatch(word)
    return bytes.fromhex(byte[1]) if byte else word.replace("▁", " ").encode()


def _without_leading_space(stage: dict[str, Any] | None) -> dict[str, Any] | None:
    """The tokenizer stage without its leading space, since a prompt is encoded in parts."""
    match stage:
        case {"type": "Prepend"}:
            return None
        case {"type": "Metaspace"}:
            return {**stage, "prepend_scheme": "never"}
        case {"type": "ByteLevel"}:
            return {**stage, "add_prefix_space": False}
        case {"type": "Sequence"}:
            key = "normalizers" if "normalizers" in stage else "pretokenizers"
            return {**stage, key: list(filter(None, map(_without_leading_space, stage[key])))}
        case _:
            return stage


def read_chat(name: str, folder: Path, tokenizer: Tokenizer) -> tuple[Chat | None, list[str]]:
    """The chat format, and notes for the user. None for a base model or a broken template."""
    return chat_or_note(name, lambda: _render_chat(folder, tokenizer))


def _render_chat(folder: Path, tokenizer: Tokenizer) -> Chat | None:
    # This imports torch, which a process that only encodes is spared.
    from transformers.utils.chat_template_utils import render_jinja_template

    config = tokenizer_config(folder)
    if not (template := _template(folder, config)):
        return None
    options = {key: it for key, it in config.items() if key.endswith("_token") and it}
    options["chat_template"] = template

    def render(messages: list[dict[str, str]], is_open: bool) -> str:
        # transformers renders in Jinja's immutable sandbox.
        return render_jinja_template([messages], add_generation_prompt=is_open, **options)[0][0]

    ids = read_json(folder / "generation_config.json").get("eos_token_id")
    ids = ids if isinstance(ids, list) else [ids]
    ends = [config.get("eos_token"), *(tokenizer.id_to_token(id) for id in ids if id is not None)]
    return Chat.from_template(render, ends)


def _template(folder: Path, config: dict[str, Any]) -> str | None:
    if (file := folder / "chat_template.jinja").is_file():
        return file.read_text(encoding="utf-8")
    if isinstance(named := config.get("chat_template"), list):
        return next((it["template"] for it in named if it["name"] == "default"), None)
    return named
