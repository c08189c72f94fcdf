"""Completion for a language that has no checks: the rest of the line, whatever it holds."""

from functools import partial

from .ending import LineEnding
from .language import Language
from .lexicon import Lexicon

PLAIN = Language(
    name="plain",
    aliases=(),
    suffixes=(),
    constraints={},
    ending=partial(LineEnding, Lexicon(), None),
    headers=lambda _: (),
)
