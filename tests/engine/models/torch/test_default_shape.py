"""Qwen2.5-Coder-0.5B's tokenizer, layers, key heads and rows, around tiny random matrices."""

import json
import random

import pytest

from tests.qwen import WIDTH, qwen_tokenizer
from tests.toys import save_checkpoint
from treecoder.completion.config.settings import InlineSettings
from treecoder.completion.inline import MAX_EXPANSIONS_PER_WIDTH
from treecoder.completion.prompt.budget import USUAL_TOKENS
from treecoder.engine import load_model

SHAPE = {
    "vocab_size": WIDTH,
    "num_hidden_layers": 24,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "max_position_embeddings": 32768,
    "tie_word_embeddings": True,
    "eos_token_id": 151643,
}
TINY = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
TEMPLATE = (
    "{% for it in messages %}<|im_start|>{{ it.role }}\n{{ it.content }}<|im_end|>\n{% endfor %}"
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("qwen"), qwen_tokenizer()
    save_checkpoint(folder, "qwen2", **SHAPE | TINY)
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"eos_token": "<|endoftext|>", "chat_template": TEMPLATE}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return load_model(str(folder), device="cpu", kernel="float32")


def test_it_is_a_base_model_whose_marks_and_padding_are_never_text(model):
    vocabulary = model.vocabulary
    assert (model.chat, vocabulary.start, model.notes) == (None, (), ())
    names = ("endoftext", "fim_prefix", "fim_middle", "fim_suffix", "repo_name", "file_sep")
    ids = [vocabulary.controls[f"<|{it}|>"] for it in names]
    assert ids == [151643, 151659, 151660, 151661, 151663, 151664]
    assert (len(vocabulary.pieces), any(vocabulary.pieces[151643:])) == (WIDTH, False)


def test_the_default_cache_holds_seven_long_prompts_and_the_rows_of_the_longest_search(model):
    expansions = MAX_EXPANSIONS_PER_WIDTH * InlineSettings().width
    assert model.max_tokens >= 7 * USUAL_TOKENS + expansions
    prompt = tuple(random.Random(0).choices(range(1000), k=40))
    paths = [(*prompt, token) for token in range(expansions)]
    for start in range(0, expansions, 30):
        model.logprobs(paths[start : start + 30])
    assert all(map(model.remembers, paths))
