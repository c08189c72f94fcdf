"""A model's folder: which of its files count, and what identifies them."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

TOKENIZER_FILES = (
    *("*config.json", "tokenizer.json", "*tokens*.json", "vocab.json"),
    *("merges.txt", "tokenizer.model", "*.jinja"),
)


def has_model(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("*.safetensors"))


def has_tokenizer(folder: Path) -> bool:
    return (folder / "tokenizer.json").is_file()


def weight_files(folder: Path) -> list[Path]:
    """Those that transformers would read. Beside them may lie variants, or an earlier save."""
    if (whole := folder / "model.safetensors").is_file():
        return [whole]
    if shards := read_json(folder / "model.safetensors.index.json").get("weight_map"):
        return sorted({folder / name for name in shards.values()})
    return sorted(folder.glob("*.safetensors"))


def tokenizer_config(folder: Path) -> dict[str, Any]:
    """With each special token as a plain string."""
    config = read_json(folder / "special_tokens_map.json")
    config |= read_json(folder / "tokenizer_config.json")
    return {
        key: value["content"] if key.endswith("_token") and isinstance(value, dict) else value
        for key, value in config.items()
    }


def read_json(file: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    return json.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}


def revision(folder: Path) -> str:
    """A snapshot's commit or, for any other folder, a digest of the files that make the model."""
    if _is_snapshot(folder):
        return folder.name
    digest, patterns = hashlib.sha256(), [*TOKENIZER_FILES, "*.safetensors"]
    for file in sorted({it for pattern in patterns for it in folder.glob(pattern)}):
        with file.open("rb") as stream:
            digest.update(file.name.encode() + hashlib.file_digest(stream, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def storage_of(folder: Path) -> list[Path]:
    """What to delete to be rid of a model's files. A snapshot holds only links to them.

    The hub keeps large ones in a store that all models share, and would link to them again.
    """
    if not _is_snapshot(folder):
        return [folder]
    own = folder.parents[1]
    files = {it.resolve() for it in folder.iterdir()}
    return [own, *sorted(it for it in files if not it.is_relative_to(own.resolve()))]


def _is_snapshot(folder: Path) -> bool:
    return folder.parent.name == "snapshots" and bool(re.fullmatch("[0-9a-f]{40}", folder.name))
