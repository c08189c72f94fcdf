"""The formats that models are trained on, for several files and for chat."""

from collections.abc import Mapping

from ...engine import Model, ModelError, Vocabulary
from ...engine.models.base import as_model
from ...engine.models.infilling import encode_once
from .redaction import redacted

REPOSITORY_MARK, FILE_MARK = "<|repo_name|>", "<|file_sep|>"


def has_file_marks(vocabulary: Vocabulary) -> bool:
    return {REPOSITORY_MARK, FILE_MARK} <= vocabulary.controls.keys()


def encode_repository(
    vocabulary: Vocabulary, name: str, files: Mapping[str, str], current: str
) -> list[int]:
    """A repository's files by their paths, as far as the path of the `current` one."""
    tokens = [vocabulary.controls[REPOSITORY_MARK], *vocabulary.encode(f"{name}\n")]
    for path, text in [*files.items(), (current, "")]:
        tokens += [vocabulary.controls[FILE_MARK], *encode_once(vocabulary, f"{path}\n{text}")]
    return tokens


def ask(model: Model, prompt: str, *, raw: bool = False) -> list[int]:
    """A user's prompt as tokens, in the model's chat template unless `raw`. Raises `ModelError`."""
    model = as_model(model)
    vocabulary, text = model.vocabulary, prompt.encode(errors="replace").decode()
    if model.is_remote:
        text = redacted(text)
    if model.chat and not raw:
        tokens = model.chat.encode(vocabulary, text)
    else:
        tokens = [*vocabulary.start, *vocabulary.encode(text)]
    if not tokens:
        raise ModelError("This model cannot start from nothing.", "Give it a prompt.")
    if len(tokens) >= model.max_tokens:
        raise ModelError(
            f"The prompt has {len(tokens)} tokens, and the model reads {model.max_tokens}.",
            "Shorten it.",
        )
    return tokens
