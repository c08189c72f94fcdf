"""How much the model reads in an editor."""

import pytest

from tests.toys import save_checkpoint
from treecoder.completion import configure
from treecoder.completion.prompt.budget import context_budget
from treecoder.engine import load_model


@pytest.mark.parametrize(
    ("tokens_per_second", "inline", "tokens"),
    [
        (0, {}, 1536),
        (285, {}, 1280),
        (310, {}, 1280),
        (350, {}, 1536),
        (600, {}, 1536),
        (1540, {}, 3072),
        (200, {}, 768),
        (50_000, {}, 4096),
        (50, {}, 512),
        (50, {"context_tokens": 2000}, 2000),
    ],
)
def test_the_context_is_what_can_be_read_while_the_user_thinks(tokens_per_second, inline, tokens):
    settings = configure([], {"test": {"inline": inline}}).settings
    assert context_budget(settings.inline, tokens_per_second) == tokens


def test_a_model_knows_its_speed_once_it_has_read_a_prompt(tmp_path):
    save_checkpoint(tmp_path, "llama")
    model = load_model(str(tmp_path), device="cpu", kernel="float32")
    model.logprobs([(1, 2, 3)])
    assert model.tokens_per_second == 0
    model.logprobs([tuple(range(200))])
    assert model.tokens_per_second > 0
