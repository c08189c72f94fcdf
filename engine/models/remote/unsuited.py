"""Recognises Ollama and LM Studio, whose APIs cannot serve a search, and says what to set."""

import re
from collections.abc import Sequence

from ..base import ModelError
from .completions import ServedModel

_OLLAMA_NAME = re.compile(r"(?:[\w.:-]+/)??(?:(?P<namespace>[\w.-]+)/)?[\w.-]+:[\w.-]+")
_LACK = "whose API does not take token ids, as the search needs."
_ELSEWHERE = "If it is on another machine, run llama-server there."


def refuse_by_models(root: str, models: Sequence[ServedModel], wanted: str) -> None:
    """Raises `ModelError` if the list of models is that of Ollama or LM Studio."""
    if all(it.owned_by == "organization_owner" for it in models):
        raise _lm_studio(root)
    if all(map(_is_ollamas, models)):
        names = [it.id for it in models]
        raise _ollama(root, max(names, key=lambda it: (it == wanted, "code" in it.lower())))


def refuse_by_front_page(root: str, page: str) -> None:
    """The same for a server that gave no such list: it has no models, or the URL has a path."""
    if page.strip() == "Ollama is running":
        raise _ollama(root, "NAME:TAG")
    if "Unexpected endpoint or method" in page:
        raise _lm_studio(root)


def _is_ollamas(model: ServedModel) -> bool:
    """Ollama's names are [[HOST/]NAMESPACE/]NAME:TAG, and it gives the namespace as the owner."""
    name = _OLLAMA_NAME.fullmatch(model.id)
    return name is not None and model.owned_by == (name["namespace"] or "library")


def _ollama(root: str, name: str) -> ModelError:
    return ModelError(
        f"{root} is Ollama, {_LACK}",
        f'Set `model = "ollama:{name}"`, as `ollama list` names it, to run the model from '
        f"Ollama's store. {_ELSEWHERE}",
    )


def _lm_studio(root: str) -> ModelError:
    return ModelError(
        f"{root} is LM Studio, {_LACK}",
        "Set `model` to the path of the model's .gguf file, which is in ~/.lmstudio/models "
        f"by default. {_ELSEWHERE}",
    )
