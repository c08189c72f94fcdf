"""The fill-in-the-middle formats, and the encoding of a text that stops at the cursor."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from .vocabulary import DECLARED_FIM, Vocabulary


@dataclass(frozen=True)
class FimFormat:
    """A fill-in-the-middle format. The marks are the names of control tokens."""

    prefix: str
    suffix: str
    middle: str | None
    suffix_first: bool = False
    before_prefix: str = ""
    only_with: str | None = None
    """A further control token, which tells this family from another with the same marks."""

    def suits(self, vocabulary: Vocabulary) -> bool:
        marks = (self.prefix, self.suffix, self.middle, self.only_with)
        return all(mark in vocabulary.controls for mark in marks if mark)

    def encode(self, vocabulary: Vocabulary, prefix: str, suffix: str, middle: str) -> list[int]:
        """The tokens up to the end of `middle`, the part of the gap that is written already."""
        marks = vocabulary.controls
        after = [marks[self.suffix], *vocabulary.encode(suffix)]
        if self.middle is None:
            return [*after, marks[self.prefix], *encode_to_cursor(vocabulary, middle, prefix)]
        before = [marks[self.prefix], *encode_once(vocabulary, self.before_prefix + prefix)]
        both = after + before if self.suffix_first else before + after
        return [*both, marks[self.middle], *encode_to_cursor(vocabulary, middle)]


FIM_FORMATS = {
    "Qwen": FimFormat("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"),
    "Mellum": FimFormat(
        "<fim_prefix>", "<fim_suffix>", "<fim_middle>", True, only_with="</assistant>"
    ),
    "StarCoder": FimFormat("<fim_prefix>", "<fim_suffix>", "<fim_middle>"),
    "DeepSeek": FimFormat("<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"),
    "CodeLlama": FimFormat("▁<PRE>", "▁<SUF>", "▁<MID>", before_prefix=" "),
    "Codestral": FimFormat("[PREFIX]", "[SUFFIX]", None, suffix_first=True),
    "Any other that a GGUF file declares": FimFormat(*DECLARED_FIM),
}


def fim_format(vocabulary: Vocabulary) -> FimFormat | None:
    return next((it for it in FIM_FORMATS.values() if it.suits(vocabulary)), None)


def encode_to_cursor(vocabulary: Vocabulary, text: str, prefix: str = "") -> list[int]:
    """Encode a prefix that seldom changes, and then the text.

    A final blank is a token of its own, since the next word would take it.
    """
    # No token spans the gap between two words, so the prefix is encoded only once up to there.
    gap = re.match(r"(?s).{1000,}\w(?= \w)", prefix)
    fixed = gap[0] if gap else ""
    text = prefix[len(fixed) :] + text
    cut = len(text) - text.endswith((" ", "\t"))
    return [
        *encode_once(vocabulary, fixed),
        *vocabulary.encode(text[:cut]),
        *vocabulary.encode(text[cut:]),
    ]


@lru_cache(maxsize=32)
def encode_once(vocabulary: Vocabulary, text: str) -> Sequence[int]:
    return vocabulary.encode(text)
