"""What vLLM and llama-server answer, each in its own form, as plain values."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

IMPOSSIBLE_LOGP = -9999
"""JSON has no -inf, so servers write this or less."""


class _Meta(BaseModel):
    n_vocab: int = 0
    n_ctx: int = 0


class Served(BaseModel):
    """An entry of `/v1/models`."""

    id: str
    root: str | None = None
    """vLLM: what was loaded, whatever name it is served under."""
    max_model_len: int | None = None
    """vLLM."""
    meta: _Meta | None = None
    """llama-server."""


class Catalogue(BaseModel):
    data: list[Served] = Field(min_length=1)


@dataclass(frozen=True)
class Step:
    """One token that the server wrote."""

    token: int
    logps: dict[int, float]
    """Of that token and of the likeliest in its place."""
    spelling: bytes
    """The text that came with it."""
    follows_gap: bool = False
    """Tokens before it were written and not reported."""


def steps_in(event: Any) -> list[Step]:
    """Raises `LookupError`, `TypeError` or `ValueError` for an event in neither form."""
    match event["choices"]:
        case [{"logprobs": {"content": list(entries)}}]:
            return [_from_llama_server(entry) for entry in entries]
        case [
            {"logprobs": {"tokens": list(tokens), "top_logprobs": list(tops)}, "text": str(text)}
        ]:
            return [_from_vllm(*pair, text) for pair in zip(tokens, tops, strict=True)]
    return []


def _from_llama_server(entry: Any) -> Step:
    """It reports no token that ends inside a character, and adds its bytes to the next one's."""
    token, tops = int(entry["id"]), entry["top_logprobs"]
    logps = {int(it["id"]): float(it["logprob"]) for it in (entry, *tops)} if tops else {}
    is_whole = any(it["id"] == token and it["bytes"] == entry["bytes"] for it in tops)
    return Step(token, _possible(logps), bytes(entry["bytes"]), follows_gap=not is_whole)


def _from_vllm(token: str, top: Any, text: str) -> Step:
    logps = {_id_of(name): float(logp) for name, logp in dict(top or {}).items()}
    return Step(_id_of(token), _possible(logps), text.encode(errors="replace"))


def _id_of(name: str) -> int:
    _, id = str(name).split("token_id:")
    return int(id)


def _possible(logps: dict[int, float]) -> dict[int, float]:
    return {token: logp for token, logp in logps.items() if logp > IMPOSSIBLE_LOGP}
