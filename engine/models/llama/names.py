"""Which names stand for a GGUF model, and where its file is: on disk, on the hub or in Ollama."""

import os
import re
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from ..base import ModelError, Report
from . import ollama

DEFAULT = "ggml-org/Qwen2.5-Coder-0.5B-Q8_0-GGUF"
"""What `auto` stands for where torch has no build, as on an Intel Mac."""
PREFERRED = ("Q8_0", "Q4_K_M")
"""The quantizations that are taken when several are there and none is named."""
REMEDY = "Set `model` to FILE.gguf, OWNER/REPO/FILE.gguf or OWNER/REPO:QUANTIZATION."
_ON_HUB = re.compile(
    r"(?:hf\.co/)?(?P<repository>\w[\w.-]*/\w[\w.-]*(?<!\.gguf))"
    r"(?:/(?P<file>[^.].*\.gguf)|:(?P<quantization>[\w-]+)|(?<=gguf))",
    re.IGNORECASE,
)
_SHARD = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)


def is_gguf(model: str) -> bool:
    if model == "auto":
        return not find_spec("torch")
    if model.lower().startswith(ollama.PREFIX):
        return True
    path = Path(os.path.expanduser(model))  # noqa: PTH111 (never raises)
    if os.path.isdir(path):  # noqa: PTH112
        return any(path.glob("*.[gG][gG][uU][fF]")) and not any(path.glob("*.safetensors"))
    is_named_so = model.lower().endswith(".gguf") or bool(_ON_HUB.fullmatch(model))
    return is_named_so or os.path.isfile(path)  # noqa: PTH113


def find(model: str, report: Report) -> tuple[str, Path, list[str]]:
    """The model's name, its file, and notes, as `hub.find` gives them. Raises `ModelError`."""
    if model == "auto":
        return DEFAULT, _download(DEFAULT, report), []
    try:
        return model, _find_file(model, report), []
    except OSError as error:
        raise ModelError(f"Model {model} cannot be read ({error.strerror}).", REMEDY) from None


def _find_file(model: str, report: Report) -> Path:
    if model.lower().startswith(ollama.PREFIX):
        return ollama.find(model)
    path = Path(os.path.expanduser(model))  # noqa: PTH111
    if path.is_file():
        return path
    if path.is_dir():
        return path / _choose(model, (it.name for it in path.iterdir()), "")
    # A path that only lacks its file is not told to the hub.
    if _ON_HUB.fullmatch(model) and not (model.lower().endswith(".gguf") and path.parent.is_dir()):
        return _download(model, report)
    raise ModelError(f"There is no file {path.absolute()}.", REMEDY)


def _download(model: str, report: Report) -> Path:
    """The file of a model on the hub. One that was downloaded before needs no network."""
    from .. import hub  # It takes long to import, and `is_gguf` is asked about every model.

    named = _ON_HUB.fullmatch(model)
    assert named
    repository, file, quantization = named["repository"], named["file"], named["quantization"] or ""
    if not file:
        cached = _candidates(hub.cached_files(repository), quantization)
        file = _choose(repository, cached or hub.list_files(repository, REMEDY), quantization)
    shard = _SHARD.search(file)
    count = int(shard[2]) if shard else 1
    files = [_SHARD.sub(rf"-{n:05}-of-\2", file) for n in range(1, count + 1)]
    wanted = hub.Download(
        "Model", (*files,), lambda folder: all((folder / it).is_file() for it in files), REMEDY
    )
    if not wanted.is_complete(
        folder := hub.locate(wanted, repository, report, may_be_folder=False)
    ):
        raise ModelError(f"There is no file {model}, here or on Hugging Face.", REMEDY)
    return folder / files[0]


def _candidates(names: Iterable[str], quantization: str) -> list[str]:
    """The files of language models among `names`. Of one in several parts, the first."""
    word = re.compile(rf"(?i)(?<![a-z0-9]){re.escape(quantization)}(-\d{{5}}-of-\d+)?\.gguf$")
    return sorted(
        name
        for name in names
        if (word.search(name) if quantization else name.lower().endswith(".gguf"))
        and "mmproj" not in name.lower()
        and not name.startswith("._")  # What macOS leaves beside a file on a foreign disk.
        and not ((shard := _SHARD.search(name)) and int(shard[1]) > 1)
    )


def _choose(place: str, names: Iterable[str], quantization: str) -> str:
    files = _candidates(names, "")
    for choice in [quantization] if quantization else ["", *PREFERRED]:
        if len(found := _candidates(files, choice)) == 1:
            return found[0]
    cause = f"{place} has {', '.join(files)}." if files else f"{place} has no GGUF file."
    raise ModelError(cause, REMEDY)
