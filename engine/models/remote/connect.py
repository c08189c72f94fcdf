"""Connects to a served model, which gives only the likeliest tokens of each row."""

import re
import weakref
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

import numpy as np
from pydantic import ValidationError
from tokenizers import Tokenizer

from .. import ModelOptions, hub
from ..base import (
    Model,
    ModelError,
    ModelUnreachable,
    Paths,
    Report,
    Row,
    Stop,
    Tokens,
    ensure_readable,
    never,
)
from ..tokenizer import read_chat, read_vocabulary
from ..vocabulary import Chat, Vocabulary
from . import KEY_VARIABLE, api_root
from .chains import Chains, Logps
from .completions import Completions, ModelList, ServedModel
from .endpoint import Endpoint, Retries, run_soon, run_until_done
from .unsuited import refuse_by_front_page, refuse_by_models

T = TypeVar("T")

MAX_BIASED_TOKENS = 256
"""The most tokens in a `logit_bias`, to keep requests small. Low ids are commoner, so they stay."""
ASSUMED_CONTEXT = 2048
SPARE_TOKENS = 2
"""Servers count the token that they write, and llama-server keeps one more place free."""
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.gguf)")


class RemoteModel(Model):
    is_remote = True

    def __init__(self, endpoint: Endpoint, options: ModelOptions, report: Report) -> None:
        report(f"Connecting to {endpoint.root}")
        remote, self.top_j = options.remote, options.remote.top_j
        self._retries = Retries(remote.timeout_s)
        self._served = served = self._ask(partial(_served_model, endpoint, remote.model))
        self.description = f"{served.id} at {endpoint.root} (top {self.top_j} tokens)"
        name, self.vocabulary, self.chat, notes = load_tokenizer(served, remote.tokenizer, report)
        completions = Completions(endpoint, served.id, self.vocabulary, self.top_j)
        self._verify_tokenizer(name, completions, endpoint)

        if not (context := served.max_model_len or (served.meta and served.meta.n_ctx)):
            context = ASSUMED_CONTEXT
            notes.append(f"The server does not state its context, so {context} tokens are assumed.")
        if served.meta and not self._ask(completions.reports_drafts):
            notes.append(
                "The server gives no log-probabilities for drafted tokens, so each costs a "
                "request. Upgrade llama-server, or start it without speculative decoding."
            )
        if endpoint.exposes_key:
            notes.append(f"{KEY_VARIABLE} and your code travel unencrypted. Use https.")
        self.notes, self.max_tokens = notes, context - SPARE_TOKENS
        self._chains = Chains(completions, self._retries, self.max_tokens, options.cache_mb * 2**20)

    def logprobs(self, paths: Paths, stop: Stop = never, *, background: bool = False) -> list[Row]:
        ensure_readable(paths, self.max_tokens, "start the server with a longer context")
        tops = self._retries.wait(self._chains.top_tokens(paths, background), stop, background)
        return [self._row(top) for top in tops]

    def likeliest(
        self, path: Tokens, among: Sequence[int], stop: Stop, *, background: bool = False
    ) -> tuple[int, float] | None:
        choice = self._chains.choice(path, sorted(among)[:MAX_BIASED_TOKENS])
        return next(iter(self._retries.wait(choice, stop, background).items()), None)

    def revision(self) -> str:
        return self._served.id

    def forget(self) -> None:
        """Empty the local cache. The server's own is out of reach."""
        run_until_done(self._chains.forget())

    def _verify_tokenizer(self, name: str, completions: Completions, endpoint: Endpoint) -> None:
        """Have the server spell two tokens on which no two vocabularies agree, and compare."""
        pieces, meta = self.vocabulary.pieces, self._served.meta
        words = [token for token, piece in enumerate(pieces) if piece.strip().isalnum()]
        spell = partial(completions.choice, tuple(self.vocabulary.encode("a b")))
        replies = [self._ask(partial(spell, [it])) for it in (words[len(words) // 2], words[-1])]
        # Some detokenizers drop the space before a text's first word.
        spelt_alike = all(
            0 <= reply.token < len(pieces) and pieces[reply.token].strip() == reply.text.strip()
            for reply in filter(None, replies)
        )
        if not spelt_alike or (meta and 0 < meta.n_vocab < len(pieces)):
            cause = f"Tokenizer {name} is not that of {self._served.id}."
            raise ModelError(cause, hub.TOKENIZER.remedy)
        if None in replies:
            raise endpoint.protocol_error()

    def _ask(self, request: Callable[[], Awaitable[T]]) -> T:
        return run_until_done(self._retries.run(request))

    def _row(self, top: Logps) -> Row:
        row = np.full(len(self.vocabulary.pieces), -np.inf, dtype=np.float32)
        for token, logp in top.items():
            if 0 <= token < len(row):  # A model's output may be wider than its tokenizer.
                row[token] = logp
        return row


def load(options: ModelOptions, report: Report) -> Model:
    endpoint = Endpoint(api_root(options.model), options.remote.timeout_s)
    with ExitStack() as cleanup:
        cleanup.callback(lambda: run_soon(endpoint.close()))
        model = RemoteModel(endpoint, options, report)
        weakref.finalize(model, cleanup.pop_all().close).atexit = False
    return model


async def _served_model(endpoint: Endpoint, wanted: str) -> ServedModel:
    try:
        models = ModelList.model_validate(await endpoint.get("models")).data
    except ModelUnreachable:
        raise
    except (ModelError, ValidationError) as error:
        refuse_by_front_page(endpoint.root, await endpoint.front_page())
        raise (error if isinstance(error, ModelError) else endpoint.protocol_error()) from None
    refuse_by_models(endpoint.root, models, wanted)
    match [it for it in models if wanted in ("", it.id)]:
        case [served]:
            return served
    names = ", ".join(it.id for it in models)
    raise ModelError(f"{endpoint.root} serves {names}.", "Set `remote.model` to one of these.")


def load_tokenizer(
    served: ServedModel, name: str, report: Report
) -> tuple[str, Vocabulary, Chat | None, list[str]]:
    """The name, vocabulary, chat format and notes of a local copy of a served model's tokenizer."""
    # What a server calls its model is never taken for a folder of this machine.
    may_be_folder = bool(name)
    if not (name := name or next(filter(_HUB_ID.fullmatch, [served.root or "", served.id]), "")):
        cause = f"The server's model, {served.id}, does not name its tokenizer."
        raise ModelError(cause, hub.TOKENIZER.remedy)
    folder = hub.locate(hub.TOKENIZER, name, report, may_be_folder=may_be_folder)
    try:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        size = max(tokenizer.get_vocab().values()) + 1
        # The served model may lack added tokens, but no ordinary one.
        if served.meta and tokenizer.get_vocab_size(with_added_tokens=False) <= served.meta.n_vocab:
            size = min(size, served.meta.n_vocab)
        vocabulary = read_vocabulary(tokenizer, size, hub.tokenizer_config(folder))
    except Exception as error:  # The readers fail in many ways.
        detail = str(error).strip().partition("\n")[0].rstrip(".")
        cause = f"Tokenizer {name} could not be read ({detail})."
        raise ModelError(cause, hub.TOKENIZER.remedy) from error
    return name, vocabulary, *read_chat(name, folder, tokenizer)
