"""From a model's name to a folder on this machine."""

import errno
import hashlib
import io
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import constants, snapshot_download
from huggingface_hub.errors import HFValidationError
from tqdm import tqdm

from ..model import ModelError, Unavailable

DEFAULT = "Qwen/Qwen2.5-Coder-0.5B"
FALLBACK = "HuggingFaceTB/SmolLM2-360M-Instruct"

# Neither pickled weights nor code are ever fetched.
_FILES = ["*.json", "model*.safetensors", "merges.txt", "tokenizer.model", "*.jinja"]
_TOKENIZER_FILES = [
    *("*config.json", "tokenizer.json", "*tokens*.json", "vocab.json"),
    *("merges.txt", "tokenizer.model", "*.jinja"),
]
_DEFINING = [*_TOKENIZER_FILES, "*.safetensors"]
_REMEDY = "Set `model` to a Hugging Face id, or to a folder with config.json and safetensors."
_DISK_FAULTS = [*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES))]

Report = Callable[[str], None]


def find(model: str, report: Report) -> tuple[str, Path, list[str]]:
    """The model's name, its folder, and what the user should know about the choice."""
    if model != "auto":
        folder = Path(model).expanduser()
        return model, _checked(model, folder if folder.is_dir() else _snapshot(model, report)), []
    # Never a folder of that name: the working directory may be a repository that is not trusted.
    try:
        return DEFAULT, _checked(DEFAULT, _snapshot(DEFAULT, report)), []
    except ModelError:
        note = f"{DEFAULT} could not be downloaded, so {FALLBACK} stands in for it."
        with suppress(ModelError):
            return FALLBACK, _checked(FALLBACK, _snapshot(FALLBACK, report)), [note]
        raise


def find_tokenizer(name: str, report: Report, *, may_be_folder: bool) -> Path:
    """A folder with a model's tokenizer, and perhaps no weights. Raises what the hub does."""
    if may_be_folder and (folder := Path(name).expanduser()).is_dir():
        return folder
    download = partial(snapshot_download, name, allow_patterns=_TOKENIZER_FILES)
    with suppress(OSError):
        if (cached := Path(download(local_files_only=True), "tokenizer.json")).is_file():
            return cached.parent
    report(f"Looking for the tokenizer of {name} on Hugging Face")
    return Path(download(tqdm_class=_progress_bar(name, report)))


def revision(folder: Path) -> str:
    """A snapshot's commit or, for any other folder, a digest of the files that make the model."""
    if _is_snapshot(folder):
        return folder.name
    digest = hashlib.sha256()
    for file in sorted({it for name in _DEFINING for it in folder.glob(name)}):
        with file.open("rb") as stream:
            digest.update(file.name.encode() + hashlib.file_digest(stream, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def storage_of(folder: Path) -> Path:
    """What to delete to be rid of a model's files. A snapshot holds only links to them."""
    return folder.parents[1] if _is_snapshot(folder) else folder


def _is_snapshot(folder: Path) -> bool:
    return folder.parent.name == "snapshots" and bool(re.fullmatch("[0-9a-f]{40}", folder.name))


def _checked(model: str, folder: Path) -> Path:
    if not _is_model(folder):
        raise ModelError(f"Model {model} lacks config.json or safetensors weights. {_REMEDY}")
    return folder


def _is_model(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("*.safetensors"))


def _snapshot(model: str, report: Report) -> Path:
    """A copy that is already here is used without asking the network."""
    download = partial(snapshot_download, model, allow_patterns=_FILES)
    try:
        with suppress(OSError):
            if _is_model(cached := Path(download(local_files_only=True))):
                return cached
        report(f"Looking for {model} on Hugging Face")
        folder = Path(download(tqdm_class=_progress_bar(model, report)))
    except HFValidationError:
        raise ModelError(f"Model {model} is neither a folder nor a hub id. {_REMEDY}") from None
    except Exception as error:  # The hub's errors come from several HTTP libraries and the disk.
        raise _explained(model, error) from error
    _drop_abandoned_downloads(folder)
    return folder


def _explained(model: str, error: Exception) -> ModelError:
    failure = f"Model {model} is not on this machine and could not be downloaded"
    # By its words, since the hub's native downloader gives no number.
    if fault := next((it for it in _DISK_FAULTS if it in str(error)), None):
        return ModelError(
            f"{failure} into {constants.HF_HUB_CACHE} ({fault}). "
            "Mend that, or set HF_HUB_CACHE to another folder."
        )
    if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
        return Unavailable(f"{failure} (Hugging Face is out of reach). Check the network.")
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    return ModelError(f"{failure} ({cause}). Check its name and the network. {_REMEDY}")


def _drop_abandoned_downloads(folder: Path) -> None:
    """A process that ends in mid-download leaves a part, which the hub never resumes or removes."""
    with suppress(OSError):
        for part in storage_of(folder).glob("blobs/*.incomplete"):
            if part.with_name(part.name.partition(".")[0]).exists():  # So nobody is fetching it.
                part.unlink()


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
