"""Deep mode's prompt. An instruct model is asked for the body, and a base model shown the file."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

from ...constraints import Snippet
from ...constraints.lexical.indentation import indent_at
from ...engine import End, Model, Sampling, Search, Termination, Verdict, Vocabulary
from ...engine.models.infilling import encode_to_cursor
from ...engine.termination import after_seconds, after_tokens
from ...engine.thinking import CLOSE, OPEN, thinking_aloud
from ..deep.task import DeepTask
from ..index import index_for
from .assembly import build_prompt, text_above
from .context import Context, choose_context
from .gate import Gate
from .sources import EXAMPLES, RETRIEVED_IN_DEEP_MODE, SHOWN_FIRST, Source

MAX_TESTS, TESTS_SHARE = 12, 0.4
DEFINITION_SHARE = 1 / 6
"""The share of the model's context for the definition, which appears twice, or for its old body."""
INDEX_WAIT_S = 10
"""After so long, the prompt makes do with the part of the project that is indexed."""
THINKING_TEMPERATURE = 0.6
"""Above zero, since greedy thinking tends to go round in circles."""


@dataclass(frozen=True)
class DeepPrompt:
    task: DeepTask
    gate: Gate
    """For the site with the stub cut out."""
    context_tokens: int
    rephrase: Callable[[str], str] = str
    hint: str = ""
    failure: Verdict | None = None
    """Why the body that is being rewritten fails its tests."""

    def wait_for_index(self) -> None:
        site, is_late = self.gate.site, after_seconds(INDEX_WAIT_S).urgent
        if index := index_for(self.task.language, site.workspace, site.path):
            index.wait(lambda: is_late() or site.stop())

    def encode(self, model: Model, stop_thinking: Termination, seed: int | None) -> list[int]:
        """The prompt's tokens. In either format, the next token is the body's first."""
        vocabulary, before = model.vocabulary, self.gate.site.before
        definition = self.gate.current_text(self._head, len(before))
        definition = _abridged(vocabulary, definition, DEFINITION_SHARE * model.max_tokens)
        if model.chat is None:
            return self._as_file(model, definition)
        chat = model.chat.encode(vocabulary, self._rephrased(self._user_message(model, definition)))
        chat = _with_thought(model, chat, stop_thinking, seed)
        # The answer is begun for the model, which settles its signature and leaves no room to chat.
        lines = self.gate.current_text(0, len(before)).split("\n")
        numbers = (it for it in self.task.language.headers(self.gate.site) if it < self._head_line)
        headers = "".join(f"{lines[number]}\n" for number in numbers)
        opening = f"```{self.task.language.name}\n{headers}{definition}{self._hint_comment()}"
        return [*chat, *encode_to_cursor(vocabulary, opening)]

    def _as_file(self, model: Model, definition: str) -> list[int]:
        vocabulary, mark = model.vocabulary, self.task.language.line_comment
        tests = Snippet(self._tests_within(model))
        shown_first = [*SHOWN_FIRST, lambda _language, _site: [tests]]
        context = self._context(model, self._room(model), shown_first, definition)
        old = ""
        if self.task.existing:
            old = f"{self._old_heading(model)}\n{self._old_version(model, definition)}"
            old = "".join(f"{indent_at(definition)}{mark} {it}\n" for it in old.split("\n"))
        file = build_prompt(model, self.gate, context, old + definition + self._hint_comment())
        added = self._rephrased("").strip()  # An experiment's addition, if there is one.
        remark = vocabulary.encode(f"{added}\n\n") if added else []
        return [*vocabulary.start, *remark, *file[len(vocabulary.start) :]]

    def _user_message(self, model: Model, definition: str) -> str:
        name, tests = self.task.language.name, self._tests_within(model)
        room = self._room(model) - len(model.vocabulary.encode(tests))
        context = self._context(model, room, SHOWN_FIRST, f"{definition}\n{tests}")
        rest, _, below = context.suffix.partition("\n")
        above = text_above(model.vocabulary, self.gate, _without(context, below))
        # Only what closes the definition may follow it, or a small model would copy the next one.
        closers = re.split(r"(?m)^[ \t]*$", below)[0]
        old = self.task.existing and fenced(name, self._old_version(model, definition))
        paragraphs = [
            # The placeholder is left out, or a small model would copy it.
            fenced(name, f"{above}{(definition + rest).rstrip()}\n{closers}"),
            old and f"{self._old_heading(model)}\n{old}",
            f"{self.task.stubs.request.format(name=self.task.stub.name)} {self.hint}".strip(),
            tests and f"It must pass these tests:\n{fenced(name, tests)}",
        ]
        return "\n\n".join(filter(None, paragraphs))

    def _context(self, model: Model, room: int, first: list[Source], elsewhere: str) -> Context:
        """What is shown above the definition, which itself is never cut to make room."""
        sources, line = RETRIEVED_IN_DEEP_MODE, self._head_line
        return choose_context(
            model, self.gate, room, first, sources, anchor_line=line, elsewhere=elsewhere
        )

    @property
    def _head(self) -> int:
        """Where the definition's first line starts."""
        return self.gate.site.before.rfind("\n", 0, self.task.stub.head) + 1

    @property
    def _head_line(self) -> int:
        return self.gate.site.before.count("\n", 0, self._head)

    def _room(self, model: Model) -> int:
        return min(self.context_tokens, model.max_tokens // 4)

    def _rephrased(self, text: str) -> str:
        return self.gate.masked(self.rephrase(text))

    def _hint_comment(self) -> str:
        """The hint as a comment that opens the body, which a small model heeds more than words."""
        before, hint = self.gate.site.before, " ".join(self.gate.masked(self.hint).split())
        indent = indent_at(before, len(before))
        return hint and f"{self.task.language.line_comment} {hint}\n{indent}"

    def _old_heading(self, model: Model) -> str:
        """The failure is left out if its test is excluded.

        A remote model is never told it, since a test may print what it read from any file.
        """
        if not (failure := self.failure):
            return "This is the old version, which is to be replaced:"
        quoted = Snippet(failure.reason, [failure.quotes] if failure.quotes else [])
        may_tell = self.gate.allows(quoted) and not model.is_remote
        return f"This old version is wrong ({failure.reason if may_tell else 'a test fails'}):"

    def _old_version(self, model: Model, definition: str) -> str:
        """The old body, indented as in the file."""
        body = definition.rpartition("\n")[2] + self.gate.masked(self.task.existing)
        return _abridged(model.vocabulary, body, DEFINITION_SHARE * model.max_tokens)

    def _tests_within(self, model: Model) -> str:
        """Whole tests, as many as fit."""
        shown = ""
        for test in islice(self.gate.read(EXAMPLES), MAX_TESTS):
            if len(model.vocabulary.encode(shown + test)) <= TESTS_SHARE * self._room(model):
                shown += test
        return shown


def _without(context: Context, text: str) -> Context:
    return replace(context, snippets=tuple(it for it in context.snippets if it.text != text))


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
