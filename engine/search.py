"""The loop that every strategy runs in, and the operations that strategies are written with."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from .constraint import Constraint, Proposing, Verdict
from .ending import End, Ending, at_end_token
from .expansion import Expansion
from .experts import Expert, consult, convene
from .healing import HealedPrompt
from .model import Interrupted, Model, Row
from .termination import Termination
from .tree import Node, Rejection, Tree

PROPOSED_TOKENS = 3


class Strategy(Protocol):
    def step(self, search: "Search", /) -> None:
        """Expand, update, prune and move, once. Leaving no node active ends the search."""
        ...


class Search:
    """One search of the texts that may follow a prompt.

    With `heal`, the prompt may stop inside a word. Nodes hold only the text that follows it.
    """

    def __init__(
        self,
        model: Model,
        prompt: Sequence[int],
        constraints: Sequence[Constraint[Any]] = (),
        *,
        until: Termination,
        ending: Ending = at_end_token,
        heal: bool = False,
        seed: int | None = None,
    ) -> None:
        self.tree = Tree(Node(experts=convene(constraints)))
        self.rng = np.random.default_rng(seed)
        self._vocabulary = model.vocabulary
        self._prompt = HealedPrompt(model, prompt, heal=heal)
        self._room = model.max_tokens - len(self._prompt.head)
        self._until = until
        self._ending = ending
        self._steered: set[Node] = set()

    def run(self, strategy: Strategy) -> Tree:
        try:
            while self.tree.active and not self._until.reached(self.tree):
                strategy.step(self)
        except Interrupted:
            pass  # The tree is whole between checks, and holds what was found in time.
        return self.tree

    def logprobs(self, nodes: Sequence[Node]) -> list[Row]:
        """What the model expects after each node, from one batch."""
        self.tree.expansions += len(set(nodes))
        return self._prompt.logprobs([node.tokens for node in nodes], self._until.urgent)

    def expand(
        self, nodes: Sequence[Node], expansion: Expansion, *, lazy: bool = False
    ) -> list[Node]:
        """The nodes' children that pass the constraints or, if `lazy`, all of them unchecked."""
        nodes = [node for node in nodes if self.check(node) and node.is_open]
        children = [
            self.child(node, token, row)
            for node, row in zip(nodes, self.logprobs(nodes), strict=True)
            for token in expansion(row, self.rng)
        ]
        for node in nodes:
            if node.is_open and not node.children:
                self.tree.close(node, Rejection("ending", Verdict.rejected("no token can follow")))
        return children if lazy else [child for child in children if self.check(child)]

    def child(self, parent: Node, token: int, row: Row) -> Node:
        """The node that `token` leads to, created unchecked if it is new."""
        if token not in parent.children:
            tokens = (*parent.tokens, token)
            text = self._vocabulary.decode(tokens)[len(self._prompt.forced) :]
            logp = parent.logp + float(row[token])
            self.tree.add(parent, Node(parent, tokens, text, logp, parent.logw))
        return parent.children[token]

    def check(self, node: Node) -> bool:
        """Put a node to the ending and the constraints, once. Is it still alive?"""
        if node.parent and node.experts is None:
            if self._until.urgent():
                raise Interrupted
            assert node.parent.experts is not None, "only a checked node may be given children"
            if rejection := self._judge(node, node.parent.experts):
                self.tree.close(node, rejection)
        return node.rejection is None

    def steer(self, rejected: Node) -> list[Node]:
        """New nodes in place of a rejected one: the likeliest that its constraint proposes."""
        parent, vetoers = rejected.parent, (it for it in rejected.experts or () if it.vetoes)
        constraint = next((it.constraint for it in vetoers), None)
        if parent is None or parent in self._steered or not isinstance(constraint, Proposing):
            return []
        self._steered.add(parent)
        [state] = (it.state for it in parent.experts or () if it.constraint is constraint)
        owed = self._prompt.forced[len(self._vocabulary.decode(parent.tokens)) :]
        texts = [owed + text for text in constraint.proposals(state)]
        if not (tokens := self._vocabulary.spelling(texts)):
            return []
        [row] = self._prompt.logprobs([parent.tokens], self._until.urgent)
        likeliest = heapq.nlargest(PROPOSED_TOKENS, sorted(tokens), key=row.__getitem__)
        new = (it for it in likeliest if it not in parent.children and row[it] > -math.inf)
        return [self.child(parent, token, row) for token in new]

    def best(self, nodes: Iterable[Node]) -> Iterator[Node]:
        """The nodes that pass, best first, checking no more of them than the caller takes.

        A check can only lower a score, so a checked node on top of the heap beats all the rest.
        """
        arrivals = itertools.count()
        heap = [(-node.score, next(arrivals), node) for node in nodes]
        heapq.heapify(heap)
        while heap:
            _, _, node = heapq.heappop(heap)
            if node.experts is None:
                for it in [node] if self.check(node) else self.steer(node):
                    heapq.heappush(heap, (-it.score, next(arrivals), it))
            elif node.rejection is None:
                yield node

    def _judge(self, node: Node, experts: Sequence[Expert]) -> Rejection | None:
        final = not self._vocabulary.pieces[node.tokens[-1]]
        end = self._ending(node.text, final=final) if final or node.text else None
        if end is None and len(node.tokens) > self._room:
            end = End(node.text, -math.inf, "the text fills the model's context")
        if end and end.logw == -math.inf:
            node.experts, node.logw = (), -math.inf
            return Rejection("ending", Verdict.rejected(end.reason))

        node.text = end.text if end else node.text
        node.experts = consult(experts, node.text, finished=end is not None)
        node.logw = sum(expert.logw for expert in node.experts) + (end.logw if end else 0.0)
        for expert in node.experts:
            if expert.verdict and expert.vetoes:
                return Rejection(expert.constraint.name, expert.verdict)
        if end:
            self.tree.close(node)
        return None
