"""Small things to test with: a constraint made of functions, and tiny random checkpoints."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from treecoder.engine import Cadence, Outcome, TableModel, Verdict


@dataclass
class Rule:
    """`step` and `end` map the text so far to a verdict, or to whether it passes."""

    step: object = lambda text: True
    end: object = lambda text: True
    cadence: Cadence = Cadence.TOKEN
    name: str = "rule"
    pieces: list = field(default_factory=list)

    def start(self):
        return b""

    def extend(self, state, piece):
        self.pieces.append(piece)
        return state + piece, self._verdict(self.step, state + piece)

    def finish(self, state):
        return self._verdict(self.end, state)

    def _verdict(self, judge, text):
        found = judge(text.decode())
        if isinstance(found, Verdict):
            return found
        return Verdict.passed() if found else Verdict.rejected(f"no {text.decode()}")


class MaskingRule(Rule):
    def mask(self, state, vocabulary):
        verdicts = (
            self._verdict(self.step if piece else self.end, state + piece)
            for piece in vocabulary.pieces
        )
        return np.array([verdict.outcome is not Outcome.REJECTED for verdict in verdicts])


def total_variation(texts, exact):
    """Between how often each text was drawn and how often it should have been."""
    found = {text: count / len(texts) for text, count in Counter(texts).items()}
    return sum(abs(found.get(it, 0) - exact.get(it, 0)) for it in {*found, *exact}) / 2


def byte_tokenizer(merges=(), special=(), added=()):
    """Every byte is a token, as in GPT-2's family, plus the given merges and marks."""
    words = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *(a + b for a, b in merges)]
    tokenizer = Tokenizer(models.BPE({word: id for id, word in enumerate(words)}, list(merges)))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(list(special))
    tokenizer.add_tokens(list(added))
    return tokenizer


def save_checkpoint(folder, model_type, tokenizer=None, **overrides):
    """Write a tiny model with random weights, and return transformers' own copy of it."""
    torch.manual_seed(0)
    shape = {
        "vocab_size": 300,
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 2048,
        "bos_token_id": None,
        "eos_token_id": 256,
    }
    config = transformers.AutoConfig.for_model(model_type, **shape | overrides)
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    with torch.no_grad():  # Fresh biases are 0 and fresh gains 1, which would hide their misuse.
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    network.save_pretrained(folder)
    tokenizer = tokenizer or byte_tokenizer(special=["<|endoftext|>"])
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return network


def writer(prompt_end, bodies):
    """A model that follows a prompt's last characters with one of `bodies`, and then ends."""
    return TableModel({prompt_end[:-1]: {prompt_end[-1]: 1}, prompt_end: bodies})
