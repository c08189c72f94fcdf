"""Deep mode's prompt. An instruct model is asked for the body, and a base model shown the file."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from ...constraints import Snippet
from ...engine import End, Model, Sampling, Search, Termination, Vocabulary, after_tokens
from ...engine.models.infilling import encode_to_cursor
from ...engine.thinking import CLOSE, OPEN, thinking_aloud
from ..deep.task import DeepTask
from .assembly import build_prompt
from .context import choose_context, fit_preamble
from .gate import Gate
from .selection import select_lines
from .sources import EXAMPLES, RETRIEVED_IN_DEEP_MODE, SHOWN_FIRST

MAX_TESTS = 12
DEFINITION_SHARE = 1 / 8
"""The share of the model's context for the stub's definition, which appears twice."""
THINKING_TEMPERATURE = 0.6
"""Above zero, since greedy thinking tends to go round in circles."""


@dataclass(frozen=True)
class DeepPrompt:
    task: DeepTask
    gate: Gate
    """For the site with the stub cut out."""
    context_tokens: int
    rephrase: Callable[[str], str] = str

    def encode(self, model: Model, stop_thinking: Termination, seed: int | None) -> list[int]:
        """The prompt's tokens. In either format, the next token is the body's first."""
        language, vocabulary = self.task.language, model.vocabulary
        if model.chat is None:
            tests = Snippet(self._tests_within(vocabulary, self.context_tokens / 2))
            shown_first = [*SHOWN_FIRST, lambda _language, _site: [tests]]
            context = choose_context(
                model, self.gate, self.context_tokens, shown_first, RETRIEVED_IN_DEEP_MODE
            )
            file = build_prompt(model, self.gate, context)
            added = self._rephrased("").strip()  # An experiment's addition, if there is one.
            remark = vocabulary.encode(f"{added}\n\n") if added else []
            return [*vocabulary.start, *remark, *file[len(vocabulary.start) :]]
        definition = self.gate.current_text(self.task.stub.head, len(self.gate.site.before))
        definition = _abridged(vocabulary, definition, DEFINITION_SHARE * model.max_tokens)
        chat = model.chat.encode(vocabulary, self._rephrased(self._user_message(model, definition)))
        chat = _with_thought(model, chat, stop_thinking, seed)
        # The answer is begun for the model, which settles its signature and leaves no room to chat.
        lines = self.gate.current_text(0, len(self.gate.site.before)).split("\n")
        headers = "".join(f"{lines[number]}\n" for number in self._outer_headers())
        opening = f"```{language.name}\n{headers}{definition}"
        return [*chat, *encode_to_cursor(vocabulary, opening)]

    def _rephrased(self, text: str) -> str:
        return self.gate.masked(self.rephrase(text))

    def _user_message(self, model: Model, definition: str) -> str:
        language, site, vocabulary = self.task.language, self.gate.site, model.vocabulary
        room = min(self.context_tokens, model.max_tokens // 4)
        preamble = fit_preamble(vocabulary, self.gate.read(SHOWN_FIRST), room)
        tests = self._tests_within(vocabulary, (room - len(vocabulary.encode(preamble))) / 2)
        room -= len(vocabulary.encode(preamble + tests))
        above = self.gate.current_text(0, self.task.stub.head)
        rest, _, below = self.gate.current_text(len(site.before)).partition("\n")
        context = select_lines(above, below, self._outer_headers(), vocabulary, room)
        # The placeholder is left out, or a small model would copy it.
        file = f"{context.above}{(definition + rest).rstrip()}\n{context.below}"
        paragraphs = [
            fenced(language.name, "\n".join(filter(None, [preamble, *context.similar, file]))),
            self.task.stubs.request.format(name=self.task.stub.name),
            tests and f"It must pass these tests:\n{fenced(language.name, tests)}",
        ]
        return "\n\n".join(filter(None, paragraphs))

    def _tests_within(self, vocabulary: Vocabulary, room_tokens: float) -> str:
        """Whole tests, as many as fit."""
        shown = ""
        for test in islice(self.gate.read(EXAMPLES), MAX_TESTS):
            if len(vocabulary.encode(shown + test)) <= room_tokens:
                shown += test
        return shown

    def _outer_headers(self) -> tuple[int, ...]:
        first_line = self.gate.site.before.count("\n", 0, self.task.stub.head)
        return tuple(it for it in self.task.language.headers(self.gate.site) if it < first_line)


def fenced(language: str, code: str) -> str:
    fence = max(["``", *re.findall("`+", code)], key=len) + "`"
    return f"{fence}{language}\n{code.strip(chr(10)).rstrip()}\n{fence}"


def _abridged(vocabulary: Vocabulary, text: str, room_tokens: float) -> str:
    """Cut from the middle until the text fits. Its end holds the docstring's closing quotes."""
    while len(vocabulary.encode(text)) > room_tokens:
        text = text[: len(text) * 5 // 8] + text[len(text) * 3 // 4 + 1 :]
    return text


def _with_thought(
    model: Model, prompt: list[int], stop: Termination, seed: int | None
) -> list[int]:
    """The prompt, then a reasoning model's closed thought, which its template may have opened.

    The model thinks once, unconstrained, and all the candidates share that thought.
    """
    template = model.chat.after.encode() if model.chat else b""
    is_opened = template.rfind(OPEN) > template.rfind(CLOSE)
    may_open = OPEN.decode() in model.vocabulary.controls and CLOSE not in template
    if not (is_opened or may_open):
        return prompt

    def is_thought(text: bytes) -> bool:
        return is_opened or text.startswith(OPEN)

    def ending(written: bytes, /, *, final: bool) -> End | None:
        return End(written) if final or CLOSE in written or not is_thought(written) else None

    aloud = thinking_aloud(model)
    until = stop | after_tokens((model.max_tokens - len(prompt)) // 2)
    search = Search(aloud, prompt, until=until, ending=ending, seed=seed)
    last = search.run(Sampling(1, temperature=THINKING_TEMPERATURE)).nodes[-1]
    if not is_thought(last.text):
        return prompt
    vocabulary = aloud.vocabulary
    thought = [token for token in last.tokens if vocabulary.pieces[token]]
    if CLOSE not in last.text:
        mark = vocabulary.controls.get(CLOSE.decode())
        thought += vocabulary.encode("\n")
        thought += vocabulary.encode(CLOSE.decode()) if mark is None else [mark]
    return [*prompt, *thought, *vocabulary.encode("\n\n")]
