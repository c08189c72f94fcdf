"""IterGen (Ugare et al., 2025): write a symbol, check it, and on failure write it again.

With the `syntax` and `schema` constraints this is its SQL algorithm: the grammar masks each token,
and a column or table that does not exist sends the search back to where that name began.
"""

import math
from collections import Counter
from dataclasses import dataclass

from ..constraint import Symbol
from ..expansion import Greedy
from ..search import Search
from ..symbols import backward, forward, is_objected_to, view
from ..tree import Node
from ..walks import Walk


@dataclass(frozen=True)
class IterGen:
    """One greedy hypothesis among the `width` likeliest tokens, until a text is valid.

    It moves by the `symbols` that are named, or by all. After going back `steps` times to one
    place, it goes back by the symbol around that one.
    """

    width: int
    steps: int = 10
    symbols: tuple[str, ...] = ()
    penalty: float = -math.log(0.3)

    def walk(self, search: Search) -> Walk[None]:
        retreats: Counter[bytes] = Counter()
        node: Node | None = search.tree.root
        while node and search.tree.best_score == -math.inf:
            node = yield from forward(search, node, Greedy(self.width), *self.symbols)
            if node.penalty == math.inf:
                node = node.parent
            elif is_objected_to(node):
                node = backward(node, self._culprit(node, retreats), self.penalty)
                retreats[node.text] += 1
            elif not node.is_open:
                node = node.parent

    def _culprit(self, node: Node, retreats: Counter[bytes]) -> Symbol:
        """The innermost symbol at the fault that has tries left, or else the whole text."""
        fault = node.rejection and node.rejection.verdict.byte_offset
        fault = len(node.text.rstrip()) - 1 if fault is None else fault
        symbols = [*view(node, *self.symbols)] or [Symbol("fault", fault, fault + 1)]
        for symbol in reversed(symbols):
            if symbol.start <= fault < symbol.end:
                place = backward(node, symbol, penalty=0.0)
                if retreats[place.text] < self.steps:
                    return symbol
        return Symbol("text", 0, len(node.text))
