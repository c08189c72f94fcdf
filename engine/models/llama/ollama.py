"""Finds a model's GGUF file in Ollama's store on disk. Ollama itself need not run."""

import json
import os
import re
from pathlib import Path

from ..base import ModelError

PREFIX = "ollama:"
SERVICE_STORE = Path("/usr/share/ollama/.ollama/models")
"""Where the Linux service keeps its models."""
MAX_LISTED = 12
_DEFAULT_PLACE = ("registry.ollama.ai", "library")
_WEIGHTS = "application/vnd.ollama.image.model"


def find(model: str) -> Path:
    """The file of `ollama:NAME:TAG`. As in Ollama, case is ignored and the tag may be `latest`."""
    name = model[len(PREFIX) :].strip()
    if ":" not in name.rpartition("/")[2]:
        name += ":latest"
    moved = os.environ.get("OLLAMA_MODELS", "").strip()
    stores = (
        [Path(moved).expanduser()] if moved else [Path.home() / ".ollama/models", SERVICE_STORE]
    )
    try:
        manifests = [it for store in stores for it in sorted(store.glob("manifests/*/*/*/*"))]
    except OSError as error:
        cause = f"Ollama's store cannot be read ({error})."
        raise ModelError(cause, "Give your user the right to read it.") from None
    for manifest in manifests:
        if name.lower() in (it.lower() for it in _names(manifest)):
            return _weights(name, manifest)
    known = [_names(it)[0] for it in manifests if not it.name.startswith(".")]
    listed = ", ".join(known[:MAX_LISTED]) + (", …" if known[MAX_LISTED:] else "")
    raise ModelError(
        f"Ollama has no model {name} in {' or '.join(map(str, stores))}."
        + (f" It has {listed}." if known else ""),
        f"Run `ollama pull {name}`, or set OLLAMA_MODELS if its store is elsewhere.",
    )


def _names(manifest: Path) -> list[str]:
    """The ways to name a model, shortest first. The default host and owner may be left out."""
    host, owner, model, tag = manifest.parts[-4:]
    names = [f"{model}:{tag}", f"{owner}/{model}:{tag}", f"{host}/{owner}/{model}:{tag}"]
    return names[0 if (host, owner) == _DEFAULT_PLACE else 1 if host == _DEFAULT_PLACE[0] else 2 :]


def _weights(name: str, manifest: Path) -> Path:
    remedy = f"Run `ollama pull {name}` again."
    try:
        layers = json.loads(manifest.read_bytes())["layers"] or []
        digests = [str(it["digest"]) for it in layers if it["mediaType"] == _WEIGHTS]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise ModelError(f"Ollama's manifest {manifest} is unreadable ({error}).", remedy) from None
    if not digests:
        raise ModelError(
            f"Ollama's model {name} has no GGUF file on this machine.",
            "Set `model` to one that Ollama runs locally.",
        )
    file = manifest.parents[4] / "blobs" / re.sub(r"\W", "-", digests[0])
    if not os.access(file, os.R_OK):
        raise ModelError(f"The file of Ollama's model {name} is missing or unreadable.", remedy)
    return file
