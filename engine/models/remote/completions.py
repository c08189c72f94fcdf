"""The completions API of vLLM and llama-server: the requests, and each server's form of reply."""

from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, Field

from ..base import ModelError, Tokens
from ..vocabulary import Vocabulary
from .endpoint import Endpoint

IMPOSSIBLE_LOGP = -9999
"""JSON has no -inf, so servers write this or less."""
REPLACEMENT, MAX_CHARACTER_BYTES = "\N{REPLACEMENT CHARACTER}", 4
MAX_LOGIT_BIAS = 100
"""The most that the API allows. Both servers report log-probabilities from before the bias."""


class _LlamaServerMeta(BaseModel):
    n_vocab: int = 0
    n_ctx: int = 0


class ServedModel(BaseModel):
    """An entry of `/v1/models`. Only vLLM gives `root` and `max_model_len`."""

    id: str
    owned_by: object = None
    root: str | None = None
    """What was loaded, whatever name it is served under."""
    max_model_len: int | None = None
    meta: _LlamaServerMeta | None = None


class ModelList(BaseModel):
    data: list[ServedModel] = Field(min_length=1)


@dataclass(frozen=True)
class GeneratedToken:
    """One token that the server wrote, with the log-probabilities of it and of the top tokens.

    Under speculative decoding, llama-server may give neither them nor the token's id.
    """

    token: int
    logps: dict[int, float]
    text: bytes
    follows_gap: bool = False
    """Whether tokens before it were written and not reported."""


def _tokens_in(event: Any) -> list[GeneratedToken]:
    """Parse a streamed event. Raises `LookupError`, `TypeError` or `ValueError` for a bad one."""
    match event["choices"]:
        case [{"logprobs": {"content": list(entries)}}]:
            return [_from_llama_server(entry) for entry in entries]
        case [
            {"logprobs": {"tokens": list(tokens), "top_logprobs": list(tops)}, "text": str(text)}
        ]:
            return [_from_vllm(*pair, text) for pair in zip(tokens, tops, strict=True)]
        case [{"text": str(text), **rest}] if text or not rest.get("finish_reason"):
            return [GeneratedToken(-1, {}, text.encode(errors="replace"))]
    return []


def _from_llama_server(entry: Any) -> GeneratedToken:
    """Parse an entry. llama-server adds a token that ends inside a character to the next entry."""
    token, tops = int(entry["id"]), entry["top_logprobs"]
    logps = {int(it["id"]): float(it["logprob"]) for it in (entry, *tops)} if tops else {}
    is_whole = any(it["id"] == token and it["bytes"] == entry["bytes"] for it in tops)
    return GeneratedToken(token, _possible(logps), bytes(entry["bytes"]), follows_gap=not is_whole)


def _from_vllm(token: str, top: Any, text: str) -> GeneratedToken:
    def id_of(name: str) -> int:
        _, id = str(name).split("token_id:")
        return int(id)

    logps = {id_of(name): float(logp) for name, logp in dict(top or {}).items()}
    return GeneratedToken(id_of(token), _possible(logps), text.encode(errors="replace"))


def _possible(logps: dict[int, float]) -> dict[int, float]:
    return {token: logp for token, logp in logps.items() if logp > IMPOSSIBLE_LOGP}


class Completions:
    """Asks a served model to write on or to choose a token, avoiding partial characters.

    llama-server skips one that ends inside a character, and may fail on one that starts inside.
    """

    def __init__(self, endpoint: Endpoint, model: str, vocabulary: Vocabulary, top_j: int) -> None:
        self.top_j = top_j
        self._endpoint, self._model, self._vocabulary = endpoint, model, vocabulary
        self._answering_model: object = None

    async def greedy(self, path: Tokens, max_tokens: int) -> AsyncGenerator[GeneratedToken]:
        """Stream at least one token after the path, and more for as long as none is skipped."""
        has_begun = False
        if not self._text(path[-MAX_CHARACTER_BYTES:]).endswith(REPLACEMENT):
            async with aclosing(self._generate(path, max_tokens)) as tokens:
                async for generated in tokens:
                    if generated.follows_gap or not generated.logps:
                        break
                    has_begun = True
                    yield generated
        if not has_begun:
            yield await self._top_tokens_only(path)

    async def choice(self, path: Tokens, among: Iterable[int]) -> GeneratedToken | None:
        """The likeliest of some tokens. None if the server cannot or does not report it."""
        whole = (token for token in among if REPLACEMENT not in self._text([token]))
        if not (bias := {str(token): MAX_LOGIT_BIAS for token in whole}):
            return None
        tokens = [generated async for generated in self._generate(path, 1, logit_bias=bias)]
        return tokens[0] if tokens and tokens[0].logps else None

    async def reports_drafts(self) -> bool:
        """Whether all tokens come with log-probabilities, in a text that invites speculation."""
        line = "x = (1, 2, 3, 4, 5, 6, 7, 8, 9)\n"  # llama-server drafts no shorter repetition.
        path = tuple(self._vocabulary.encode(line * 4 + "x"))
        return all([generated.logps async for generated in self._generate(path, 8)])

    async def _top_tokens_only(self, path: Tokens) -> GeneratedToken:
        """The top tokens after a path, got by forcing the server to write a plain one."""
        if not (generated := await self.choice(path, self._vocabulary.encode("a"))):
            raise self._endpoint.protocol_error()
        likeliest = sorted(generated.logps.items(), key=lambda it: -it[1])
        return replace(generated, logps=dict(likeliest[: self.top_j]))

    def _text(self, tokens: Sequence[int]) -> str:
        return self._vocabulary.decode(tokens).decode(errors="replace")

    async def _generate(
        self, path: Tokens, max_tokens: int, **options: Any
    ) -> AsyncGenerator[GeneratedToken]:
        # No stop strings: llama-server holds back the text of tokens that may begin one.
        body = {
            "model": self._model,
            "prompt": [int(token) for token in path],
            "max_tokens": max_tokens,
            "temperature": 0,
            "logprobs": self.top_j,
            "return_tokens_as_token_ids": True,  # vLLM's. Otherwise it gives their text alone.
            "repetition_penalty": 1,  # vLLM's. A model's own defaults may set one.
            "repeat_penalty": 1,  # llama-server's.
        }
        has_begun = False  # A server may open its stream with an empty event.
        async with aclosing(self._endpoint.stream("completions", body | options)) as events:
            async for event in events:
                for generated in self._read(event):
                    if has_begun := has_begun or bool(generated.logps or generated.text):
                        yield generated

    def _read(self, event: Any) -> list[GeneratedToken]:
        try:
            tokens, answering_model = _tokens_in(event), event.get("model")
        except (LookupError, TypeError, ValueError):
            raise self._endpoint.protocol_error() from None
        # llama-server answers with whatever it has loaded, whichever model is asked for.
        self._answering_model = self._answering_model or answering_model
        if answering_model and answering_model != self._answering_model:
            raise ModelError(
                f"{self._endpoint.root} no longer serves {self._model}.",
                "Restart TreeCoder, with the new model's `remote.tokenizer`.",
            )
        return tokens
