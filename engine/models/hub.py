"""A model's files: finds or downloads its folder, and reads and identifies what is in it."""

import errno
import hashlib
import io
import json
import math
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import HfApi, constants, snapshot_download
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    OfflineModeIsEnabled,
    RepositoryNotFoundError,
)
from safetensors import safe_open
from tqdm import tqdm

from .base import ModelError, ModelUnreachable, Report

TOKENIZER_FILES = (
    *("*config.json", "tokenizer.json", "*tokens*.json", "vocab.json"),
    *("merges.txt", "tokenizer.model", "*.jinja"),
)
DEFAULT = "Qwen/Qwen2.5-Coder-0.5B"
FALLBACK = "HuggingFaceTB/SmolLM2-360M-Instruct"

_DISK_FAULTS = [*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES))]


def has_model(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("*.safetensors"))


def weight_files(folder: Path) -> list[Path]:
    """The weight files that transformers would read, without variants or earlier saves."""
    if (whole := folder / "model.safetensors").is_file():
        return [whole]
    if shards := read_json(folder / "model.safetensors.index.json").get("weight_map"):
        return sorted({folder / name for name in shards.values()})
    return sorted(folder.glob("*.safetensors"))


def count_parameters(folder: Path) -> int:
    count = 0
    for file in weight_files(folder):
        with safe_open(file, "numpy") as tensors:
            names = tensors.keys()
            count += sum(math.prod(tensors.get_slice(it).get_shape()) for it in names)
    return count


def tokenizer_config(folder: Path) -> dict[str, Any]:
    """The tokenizer's configuration, with each special token as a plain string."""
    config = read_json(folder / "special_tokens_map.json")
    config |= read_json(folder / "tokenizer_config.json")
    return {
        key: value["content"] if key.endswith("_token") and isinstance(value, dict) else value
        for key, value in config.items()
    }


def read_json(file: Path) -> dict[str, Any]:
    """The file's JSON object, or an empty one if there is no such file."""
    return json.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}


def revision(path: Path) -> str:
    """A snapshot's commit or, for any other folder or file, a digest of what makes the model."""
    if _is_snapshot(path):
        return path.name
    digest, patterns = hashlib.sha256(), [*TOKENIZER_FILES, "*.safetensors"]
    files = [path] if path.is_file() else {it for pattern in patterns for it in path.glob(pattern)}
    for file in sorted(files):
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


@dataclass(frozen=True)
class Download:
    """The files to fetch from a repository: a whole model's, or its tokenizer's alone."""

    noun: str
    patterns: tuple[str, ...]
    """No pickles or code, and no needless file, since a copy that lacks one is not used."""
    is_complete: Callable[[Path], bool]
    remedy: str


MODEL = Download(
    "Model",
    (*TOKENIZER_FILES, "tekken.json", "model*.safetensors", "model.safetensors.index.json"),
    has_model,
    "Set `model` to a Hugging Face id, a folder with config.json and safetensors, or a GGUF file.",
)
TOKENIZER = Download(
    "Tokenizer",
    TOKENIZER_FILES,
    lambda folder: (folder / "tokenizer.json").is_file(),
    "Set `remote.tokenizer` to the served model's Hugging Face id, or to its folder.",
)


def find(model: str, report: Report) -> tuple[str, Path, list[str]]:
    """The model's name, its folder, and what the user should know about the choice."""
    if model != "auto":
        return model, _find_model(model, report, may_be_folder=True), []
    # Never a folder of that name: the working directory may be a repository that is not trusted.
    try:
        return DEFAULT, _find_model(DEFAULT, report, may_be_folder=False), []
    except ModelError:
        note = f"{DEFAULT} could not be downloaded, so {FALLBACK} stands in for it."
        with suppress(ModelError):
            return FALLBACK, _find_model(FALLBACK, report, may_be_folder=False), [note]
        raise


def locate(wanted: Download, name: str, report: Report, *, may_be_folder: bool) -> Path:
    """The folder that holds the files, downloaded only if need be. Raises `ModelError`."""
    if may_be_folder and (folder := Path(name).expanduser()).is_dir():
        return folder
    download = partial(snapshot_download, name, allow_patterns=[*wanted.patterns])
    try:
        with suppress(OSError):
            if wanted.is_complete(cached := Path(download(local_files_only=True))):
                return cached
        report(f"Looking for {name} on Hugging Face")
        folder = Path(download(tqdm_class=_progress_bar(name, report)))
    except HFValidationError:
        cause = f"{wanted.noun} {name} is neither a folder nor a hub id."
        raise ModelError(cause, wanted.remedy) from None
    except Exception as error:  # The hub's errors come from several HTTP libraries and the disk.
        raise _download_error(wanted, name, error) from error
    _drop_abandoned_downloads(folder)
    return folder


def cached_files(repository: str) -> list[str]:
    """The paths in a repository of the files that were downloaded from it."""
    with suppress(OSError, HFValidationError):
        folder = Path(snapshot_download(repository, allow_patterns=[], local_files_only=True))
        return [it.relative_to(folder).as_posix() for it in folder.rglob("*")]
    return []


def list_files(repository: str, remedy: str) -> list[str]:
    """The paths of a repository's files on the hub. Raises `ModelError`."""
    try:
        return HfApi().list_repo_files(repository)
    except Exception as error:
        raise _download_error(replace(MODEL, remedy=remedy), repository, error) from error


def _find_model(name: str, report: Report, *, may_be_folder: bool) -> Path:
    if not has_model(folder := locate(MODEL, name, report, may_be_folder=may_be_folder)):
        raise ModelError(f"Model {name} lacks config.json or safetensors weights.", MODEL.remedy)
    return folder


def _download_error(wanted: Download, name: str, error: Exception) -> ModelError:
    failure = f"{wanted.noun} {name} is not on this machine and could not be downloaded"
    # Matched by its text, since the hub's native downloader gives no errno.
    if fault := next((it for it in _DISK_FAULTS if it in str(error)), None):
        return ModelError(
            f"{failure} into {constants.HF_HUB_CACHE} ({fault}).",
            "Mend that, or set HF_HUB_CACHE to another folder.",
        )
    # The hub raises some faults as they are, and others as the cause of a miss in its cache.
    is_direct = isinstance(error, HfHubHTTPError | httpx2.TransportError | OfflineModeIsEnabled)
    match error if is_direct else error.__cause__:
        case httpx2.TransportError():
            cause = "Hugging Face is out of reach"
            return ModelUnreachable(f"{failure} ({cause}).", "Check the network.")
        case OfflineModeIsEnabled():
            cause, advice = "HF_HUB_OFFLINE is set", "Unset it for one run"
        case GatedRepoError():
            cause, advice = "it is gated", "Accept its terms on Hugging Face, and set HF_TOKEN"
        case RepositoryNotFoundError():
            cause, advice = "no public model has that name", "For a private one, set HF_TOKEN"
        case HfHubHTTPError(response=it) if it.status_code in (401, 403):
            cause, advice = f"Hugging Face answered {it.status_code}", "Check HF_TOKEN"
        case HfHubHTTPError(response=it) if it.status_code == 429 or it.is_server_error:
            cause = f"Hugging Face answered {it.status_code}"
            return ModelUnreachable(f"{failure} ({cause}).", "Try later.")
        case _:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            advice = "Check its name and the network"
    return ModelError(f"{failure} ({cause}).", f"{advice}. {wanted.remedy}")


def _drop_abandoned_downloads(snapshot: Path) -> None:
    """Delete the partial files of killed processes, which the hub never resumes or removes."""
    with suppress(OSError):
        for file in snapshot.parents[1].glob("blobs/*.incomplete"):
            if file.with_name(file.name.partition(".")[0]).exists():  # So nobody is fetching it.
                file.unlink()


def _progress_bar(model: str, report: Report) -> type[Any]:
    class Bar(tqdm):
        """Draws through `report`, which may be a terminal or an editor's status line."""

        def __init__(self, *args: Any, **options: Any) -> None:
            # tqdm would still move the cursor about on stderr.
            options |= {"disable": False, "mininterval": 0.5, "file": io.StringIO()}
            super().__init__(*args, **options)

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self.unit == "B" and self.n and self.total:
                done = min(20, 20 * self.n // self.total)
                size = f"{self.n / 1e6:.0f} of {self.total / 1e6:.0f} MB"
                report(f"Downloading {model} {'█' * done}{'░' * (20 - done)} {size}")

    return Bar
