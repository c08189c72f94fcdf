"""A URL of Ollama or LM Studio, on mocks of their replies."""

import pytest

from treecoder.engine import ModelError

LM_STUDIO = r"is LM Studio.*Set `model` to the path of the model's \.gguf file"


def ollama(*models):
    def answer(handler):
        data = [{"id": id, "object": "model", "created": 1, "owned_by": it} for id, it in models]
        pages = {"/": "Ollama is running", "/v1/models": {"object": "list", "data": data or None}}
        handler.send(200 if handler.path in pages else 404, pages.get(handler.path, "not found"))

    return answer


def lm_studio(*names):
    def answer(handler):
        data = [{"id": it, "object": "model", "owned_by": "organization_owner"} for it in names]
        unexpected = {"error": f"Unexpected endpoint or method. (GET {handler.path})"}
        handler.send(200, {"data": data} if handler.path == "/v1/models" else unexpected)

    return answer


@pytest.mark.parametrize(
    ("server", "path", "message"),
    [
        (ollama(("llama3:latest", "library")), "", 'is Ollama.*`model = "ollama:llama3:latest"`'),
        (
            ollama(("me/chat:7b", "me"), ("qwen2.5-coder:1.5b", "library")),
            "/v1",
            '"ollama:qwen2.5-coder:1.5b"',
        ),
        (ollama(("hf.co/a/b-GGUF:Q4_K_M", "a")), "/", '"ollama:hf.co/a/b-GGUF:Q4_K_M"'),
        (ollama(), "", '"ollama:NAME:TAG"'),
        (ollama(("llama3:latest", "library")), "/api/generate", '"ollama:NAME:TAG"'),
        (lm_studio("qwen/qwen3-4b", "text-embedding-nomic-embed-text-v1.5"), "/v1", LM_STUDIO),
        (lm_studio(), "", LM_STUDIO),
        (lm_studio("qwen/qwen3-4b"), "/api/v0", LM_STUDIO),
    ],
)
def test_it_says_what_to_set_instead_and_sends_no_text(server, path, message, connect, mock):
    mock.always = server
    with pytest.raises(ModelError, match=message):
        connect(mock.url + path, tokenizer="")
    assert not any(body for _, body in mock.requests)


def test_the_model_that_was_asked_for_is_the_one_named(connect, mock):
    mock.always = ollama(("coder:1b", "library"), ("granite4:350m", "library"))
    with pytest.raises(ModelError, match='"ollama:granite4:350m"'):
        connect(mock.url, model="granite4:350m")


@pytest.mark.parametrize("owner", ["llamacpp", "vllm", None])
def test_another_server_may_name_its_model_as_ollama_does(owner, connect, mock):
    mock.models[0] |= {"id": "ggml-org/coder-GGUF:Q8_0", "owned_by": owner}
    assert connect(mock.url).revision() == "ggml-org/coder-GGUF:Q8_0"


def test_a_wrong_path_on_another_server_keeps_its_own_error(connect, mock):
    with pytest.raises(ModelError, match="answered 404"):
        connect(f"{mock.url}/api")
