"""The `no-hard-coding` constraint: a body works its result out, and does not copy it from a test.

The model reads the tests, so one that cannot solve a task could still pass a thin test that way.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from tree_sitter import Node, Parser

from ..engine import Outcome, Verdict
from .execution.constraint import one_line
from .language import Site, Snippet, TextConstraint
from .nodes import comments_and_attributes, text_of
from .results import Body, ResultSyntax, is_empty, literals_of

COPIED_LOGW = -8.0
"""Enough for a body that computes the value to win, and too little for a contorted one."""
SPECIFIC_WORDS = 3
"""A value with fewer words or items may well be a real special case, as 28 is for month 2."""

_NOTHING_TO_SAY = Verdict(Outcome.ABSTAINED, is_relevant=False)
_DOC_TEST = re.compile(r">>>.*?(?:\n\s*\n|\Z)|```.*?```", re.DOTALL)


class NoHardCoding(TextConstraint):
    """Rejects a function that ignores its arguments, and objects to a result copied from a test.

    The latter is no proof, since a right body may have to spell the label that a test expects.
    """

    name = "no-hard-coding"

    def __init__(
        self, syntax: ResultSyntax, tests: Callable[[Site], Sequence[Snippet]], site: Site
    ) -> None:
        self._syntax, self._find_tests, self._site = syntax, tests, site

    def check_finished(self, text: str) -> Verdict:
        if (stub := self._stub) is None:
            return _NOTHING_TO_SAY
        head, tail = self._around_body
        tree = self._parse(head + text + tail)
        if tree.has_error or not (block := tree.children[0].child_by_field_name("body")):
            return _NOTHING_TO_SAY
        body = Body(self._syntax, block)
        return self._ignores_arguments(stub, body) or self._copies(body) or _NOTHING_TO_SAY

    def _ignores_arguments(self, stub: Node, body: Body) -> Verdict | None:
        names = map(text_of, self._syntax.own_parameters(stub))
        name = next((it for it in names if not it.startswith("_")), None)
        if not (name and body.ends_with_a_constant):
            return None
        # Working out a variable may be the body's purpose, as in `old = cache.pop(key)`.
        if not (body.sets_only_constants or self._is_copied(body.results[0])):
            return None
        reason = one_line(f"whatever `{name}` is, it ends with `{text_of(body.statements[-1])}`.")
        remedy = "If that is right, leave `no-hard-coding` out of `deep.constraints`."
        return replace(Verdict.rejected(reason), remedy=remedy)

    def _copies(self, body: Body) -> Verdict | None:
        for verb, value in _suspects(body):
            if self._is_copied(value):
                reason = f"it {verb} a value that may be copied from a test, {text_of(value)}"
                return Verdict(Outcome.ABSTAINED, COPIED_LOGW, one_line(reason))
        return None

    def _is_copied(self, constant: Node) -> bool:
        """Whether the tests have all of its literals, and the documentation's prose has not."""
        literals = [rf"(?<!\w){re.escape(it)}(?!\w)" for it in literals_of(constant)]

        def has_all(text: str) -> bool:
            return all(re.search(it, text) for it in literals)

        return not has_all(_DOC_TEST.sub("", self._documentation)) and has_all(self._tests)

    @cached_property
    def _stub(self) -> Node | None:
        """The function whose body is being written. There is none while the user types."""
        site, cursor = self._site, len(self._before)
        if not site.stub:
            return None
        file = self._parse(site.before + site.stub + site.after)
        node = file.descendant_for_byte_range(cursor, cursor + 1)
        while node and node.type not in self._syntax.functions:
            node = node.parent
        return node

    @cached_property
    def _around_body(self) -> tuple[str, str]:
        """The function's text before its placeholder, and after it, such as a closing brace."""
        assert self._stub
        head = self._head_from(self._stub)
        return head, text_of(self._stub)[len(head + self._site.stub) :]

    @cached_property
    def _documentation(self) -> str:
        """The function's text above the body, with the comments and attributes before it."""
        assert self._stub
        return self._head_from([self._stub, *comments_and_attributes(self._stub)][-1])

    @cached_property
    def _tests(self) -> str:
        snippets = [it.text for it in self._find_tests(self._site)]
        return "\n".join([*_DOC_TEST.findall(self._documentation), *snippets])

    @cached_property
    def _before(self) -> bytes:
        return self._site.before.encode(errors="replace")

    def _head_from(self, node: Node) -> str:
        return self._before[node.start_byte :].decode()

    def _parse(self, source: str) -> Node:
        return Parser(self._syntax.grammar).parse(source.encode(errors="replace")).root_node


def _suspects(body: Body) -> Iterator[tuple[str, Node]]:
    """The constants that a body should not have from a test, each with what it does with them."""
    if not (answers := [it for it in body.constant_results if not is_empty(it)]):
        return
    is_one = len({tuple(literals_of(it)) for it in answers}) == 1
    has_only_empty_others = body.results == body.constant_results and _is_specific(answers[0])
    if is_one and (answers == body.results or has_only_empty_others):
        yield "only returns", answers[0]
    yield from (("looks for", it) for it in body.compared_constants() if _is_specific(it))


def _is_specific(constant: Node) -> bool:
    return len(re.findall(r"\d[\w.]*|\w+", " ".join(literals_of(constant)))) >= SPECIFIC_WORDS
