"""The `no-hard-coding` constraint: a body works its result out, and does not copy it from a test.

The model reads the tests, so one that cannot solve a task could still pass a thin test that way.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from tree_sitter import Node, Parser

from ..engine import Outcome, Verdict
from .execution.constraint import one_line
from .language import Site, Snippet, TextConstraint
from .results import Body, ResultSyntax, literals_of, text_of

COPIED_LOGW = -8.0
"""Enough for a body that computes the value to win, and too little for a contorted one."""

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
        head, tail = self._head_from(stub), self._site.after[: self._tail_chars(stub)]
        tree = self._parse(head + text + tail)
        if tree.has_error or not (block := tree.children[0].child_by_field_name("body")):
            return _NOTHING_TO_SAY
        body = Body(self._syntax, block)
        return self._ignores_arguments(stub, body) or self._copies(body) or _NOTHING_TO_SAY

    def _ignores_arguments(self, stub: Node, body: Body) -> Verdict | None:
        names = map(text_of, self._syntax.own_parameters(stub))
        name = next((it for it in names if not it.startswith("_")), None)
        if not (name and body.only_gives_a_constant):
            return None
        reason = one_line(f"whatever `{name}` is, it ends with `{text_of(body.statements[-1])}`.")
        remedy = "If that is right, start the names of its parameters with `_`."
        return replace(Verdict.rejected(reason), remedy=remedy)

    def _copies(self, body: Body) -> Verdict | None:
        if not (result := next(filter(self._is_copied, body.constant_results), None)):
            return None
        if argument := next(filter(self._is_copied, body.compared_constants()), None):
            copied = f"{text_of(result)} for {text_of(argument)}"
        elif body.has_one_answer:
            copied = text_of(result)
        else:
            return None
        reason = one_line(f"{copied} may be copied from a test")
        return Verdict(Outcome.ABSTAINED, COPIED_LOGW, reason)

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
    def _documentation(self) -> str:
        """The function's text above the body, with the comments and attributes before it."""
        top = self._stub
        assert top
        while top.prev_sibling and re.search("comment|attribute", top.prev_sibling.type):
            top = top.prev_sibling
        return self._head_from(top)

    @cached_property
    def _tests(self) -> str:
        snippets = [it.text for it in self._find_tests(self._site)]
        return "\n".join([*_DOC_TEST.findall(self._documentation), *snippets])

    @cached_property
    def _before(self) -> bytes:
        return self._site.before.encode(errors="replace")

    def _head_from(self, node: Node) -> str:
        return self._before[node.start_byte :].decode()

    def _tail_chars(self, stub: Node) -> int:
        """How much of the function follows its placeholder, such as a closing brace."""
        return max(0, len(text_of(stub)) - len(self._head_from(stub) + self._site.stub))

    def _parse(self, source: str) -> Node:
        return Parser(self._syntax.grammar).parse(source.encode(errors="replace")).root_node
