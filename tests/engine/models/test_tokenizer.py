import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from tests.toys import byte_tokenizer
from treecoder.engine.models.tokenizer import read_vocabulary


def sentencepiece(stage):
    words = ["<unk>", "<s>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁", "a", "▁a"]
    vocabulary = {word: id for id, word in enumerate(words)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [("▁", "a")], byte_fallback=True))
    if stage == "normalizer":
        steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        tokenizer.normalizer = normalizers.Sequence(steps)
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    tokenizer.add_special_tokens(["<unk>", "<s>"])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return tokenizer


VOCABULARIES = {
    "bytes": read_vocabulary(byte_tokenizer(special=["<s>"], added=["<|mid|>", "    "]), 300),
    "prepend": read_vocabulary(sentencepiece("normalizer"), 300),
    "metaspace": read_vocabulary(sentencepiece("pre_tokenizer"), 300),
}
TEXT = st.lists(st.sampled_from(["<s>", "<|mid|>", "a", " ", "    ", "\n", "é", "🧺", "<0x41>"]))


@pytest.mark.parametrize("name", VOCABULARIES)
@given(TEXT.map("".join))
def test_text_stays_text_and_its_bytes_come_back(name, text):
    vocabulary = VOCABULARIES[name]
    tokens = vocabulary.encode(text)
    assert vocabulary.decode(tokens) == text.encode()
    assert not set(tokens) & set(vocabulary.controls.values())


def test_marks_are_controls_even_when_not_flagged_special():
    vocabulary = VOCABULARIES["bytes"]
    assert vocabulary.controls == {"<s>": 256, "<|mid|>": 257}
    assert vocabulary.pieces[256:260] == [b"", b"", b"    ", b""]


def test_a_barred_mark_among_the_ordinary_words_is_a_control():
    tokenizer = Tokenizer(models.BPE({"a": 0, "<|>": 1, "<｜fim▁hole｜>": 2}, []))
    assert read_vocabulary(tokenizer, 3).controls == {"<｜fim▁hole｜>": 2}


def test_an_added_run_of_spaces_is_spelt_as_spaces():
    tokenizer = sentencepiece("normalizer")
    tokenizer.add_tokens(["▁▁"])
    assert read_vocabulary(tokenizer, 300).pieces[tokenizer.token_to_id("▁▁")] == b"  "


def test_added_tokens_that_the_model_lacks_are_never_used():
    vocabulary = read_vocabulary(byte_tokenizer(special=["<s>", "<PRE>"], added=["    "]), 257)
    assert vocabulary.controls == {"<s>": 256}
    assert vocabulary.decode(vocabulary.encode("    <PRE>")) == b"    <PRE>"


def test_the_start_token_is_the_one_that_the_tokenizer_adds():
    assert VOCABULARIES["bytes"].start == ()
    assert VOCABULARIES["prepend"].start == (1,)


def test_the_real_tokenizer_keeps_a_control_token_name_as_text(small_model):
    text = 'end = "<|im_end|>"  # naïve 🧺'
    assert small_model.vocabulary.decode(small_model.vocabulary.encode(text)) == text.encode()
