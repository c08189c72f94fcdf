"""A checkpoint's chat template, rendered once. Users' text never passes through it."""

from pathlib import Path
from typing import Any

import transformers

from ..chat import Chat

_QUESTION, _ANSWER = "QUESTION-7f3a", "ANSWER-7f3a"


def read_chat(tokenizer: Any, folder: Path) -> Chat | None:
    """None for a base model. Raises whatever a broken template does.

    Some base models ship their instruct sibling's template. They give themselves away by not
    counting the token that ends its answers among their own end tokens.
    """
    if not tokenizer.chat_template:
        return None
    ask = {"role": "user", "content": _QUESTION}
    # transformers renders in Jinja's immutable sandbox.
    asked = tokenizer.apply_chat_template([ask], tokenize=False, add_generation_prompt=True)
    answered = tokenizer.apply_chat_template(
        [ask, {"role": "assistant", "content": _ANSWER}], tokenize=False
    )
    closing = answered.rpartition(_ANSWER)[2].lstrip()
    if not closing.startswith(_end_tokens(tokenizer, folder)):
        return None
    before, after = asked.split(_QUESTION)
    return Chat(before, after)


def _end_tokens(tokenizer: Any, folder: Path) -> tuple[str, ...]:
    ids = None
    if (folder / "generation_config.json").is_file():
        ids = transformers.GenerationConfig.from_pretrained(folder).eos_token_id
    ids = ids if isinstance(ids, list) else [ids]
    names = [tokenizer.convert_ids_to_tokens(id) for id in ids if id is not None]
    return tuple(filter(None, [tokenizer.eos_token, *names]))
