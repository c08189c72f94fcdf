"""A grammar for the text that an editor inserts."""

from ...engine import Outcome, Verdict, Vocabulary
from ...engine.constraint import Mask
from .constraint import Grammar

_TRAIL = b" \t\r\n`"


class InsertedGrammar(Grammar):
    """A model ends code with a line break or a fence, which the ending then takes off."""

    def extend(self, state: bytes, piece: bytes, /) -> tuple[bytes, Verdict]:
        text, verdict = super().extend(state, piece)
        is_excused = verdict.outcome is Outcome.REJECTED and self._has_trail(text)
        return text, Verdict.abstained() if is_excused else verdict

    def mask(self, state: bytes, vocabulary: Vocabulary, /) -> Mask | None:
        return None if self._has_trail(state) else super().mask(state, vocabulary)

    def _has_trail(self, text: bytes) -> bool:
        code = text.rstrip(_TRAIL)
        return code != text and self.finish(code).outcome is Outcome.PASSED
