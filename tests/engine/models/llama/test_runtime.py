"""The llama.cpp backend's rows, against those of transformers on the same weights."""

import itertools
import random

import numpy as np
import pytest
import torch

from tests.engine.models.llama.files import save_gguf
from treecoder.engine import load_model
from treecoder.engine.models.base import Interrupted

pytestmark = pytest.mark.usefixtures("llama_cpp")
TOLERANCE = 0.02  # The KV cache holds 16 bits.


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save_gguf(tmp_path_factory.mktemp("gguf"))


@pytest.fixture
def model(saved):
    return load_model(str(saved[0]), device="cpu", threads=1, cache_mb=1)


@pytest.fixture
def check(saved, model):
    def check(paths):
        for path, row in zip(paths, model.logprobs(paths), strict=True):
            with torch.no_grad():
                expected = saved[1](torch.tensor([path])).logits[0, -1].log_softmax(0)
            np.testing.assert_allclose(row, expected.numpy(), atol=TOLERANCE)

    return check


def tokens(count, seed=0):
    return tuple(random.Random(seed).choices(range(256), k=count))


def random_batches(count, length):
    """Paths that extend, cut and fork earlier ones, over few tokens so that they often meet."""
    rng, seen = random.Random(1), [tokens(length, seed) for seed in range(3)]
    for _ in range(count):
        batch = []
        for _ in range(rng.choice([1, 3, 12])):
            base = rng.choice([*batch, *rng.choices(seen, k=2)])
            base = base[: len(base) - rng.choice([0, 0, 0, 1, 2, 30])] or base
            batch.append(base + tuple(rng.choices(range(3), k=rng.choice([0, 1, 1, 2, 40]))))
        seen += batch
        yield batch


def test_any_tree_of_paths_gets_its_rows(check):
    for batch in random_batches(60, 70):
        check(batch)


def test_a_batch_may_be_wider_than_the_sequences_and_larger_than_the_cache(check, model):
    check([(*tokens(20), n) for n in range(250)])
    prompts = [tokens(900, seed) for seed in range(5)]
    check(prompts)
    assert any(model.unread_tokens(it) for it in prompts)
    for prompt in prompts:
        check([(*prompt, 1), (*prompt[:300], 2)])


def test_rows_from_inside_a_prompt_that_fills_the_cache(check, model):
    prompt = tokens(model.max_tokens)
    for paths in [prompt], [prompt[:10], prompt[:-1]], [prompt[:11], prompt[:-2], prompt[:-3]]:
        check(paths)


def test_one_files_searches_leave_another_files_prompt_in_the_cache(model):
    other, prompt = tokens(300, seed=1), tokens(300)
    model.logprobs([other])
    for n in range(100):
        model.logprobs([(*prompt, n, k) for k in range(3)])
    assert (model.unread_tokens(other), model.unread_tokens((*prompt, 200))) == (0, 1)


def test_an_interrupted_prompt_goes_on_where_it_stopped(check, model):
    prompt = tokens(400)
    paths = [(*prompt, 1), (*prompt, 2)]
    with pytest.raises(Interrupted):
        model.logprobs(paths, lambda: model.unread_tokens(prompt) < 300)
    assert 0 < model.unread_tokens(prompt) < 400 and not model.remembers(paths[0])
    check(paths)
    model.forget()
    assert model.unread_tokens(prompt) == 400


def test_a_pass_that_is_stopped_midway_leaves_no_trace(check, model, monkeypatch):
    monkeypatch.setattr("treecoder.engine.models.llama.context.LOOK_S", 0)
    stopped = 0
    for batch in random_batches(30, 70):
        try:
            model.logprobs(batch, lambda looks=itertools.count(): next(looks) >= 10)  # noqa: B008
        except Interrupted:
            stopped += 1
        check(batch)
    assert stopped > 20


def test_a_sliding_window_survives_going_back(tmp_path):
    file = str(save_gguf(tmp_path, window=16)[0])
    model, fresh = (load_model(file, device="cpu", threads=1, cache_mb=1) for _ in range(2))
    for batch in random_batches(40, 200):
        for path, row in zip(batch, model.logprobs(batch), strict=True):
            fresh.forget()
            np.testing.assert_allclose(row, fresh.logprobs([path])[0], atol=TOLERANCE)
