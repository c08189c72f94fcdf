"""Go over ground that an earlier search has covered, without a forward pass."""

from dataclasses import dataclass

from .search import Search, Stepping
from .tree import by_score


@dataclass
class Retracing:
    """For one search. While the model remembers the leader, set aside what it does not remember.

    After the user has typed part of a suggestion, rivals that were crowded out before have room
    in the beam, and each step would wait for a pass on their account. They stay in the frontier,
    in case a check rejects the leader.
    """

    strategy: Stepping
    is_on_old_ground: bool = True

    def step(self, search: Search) -> None:
        tree = search.tree
        self.is_on_old_ground &= search.remembers(max(tree.active, key=by_score))
        if self.is_on_old_ground:
            tree.move_to(filter(search.remembers, tree.active))
        self.strategy.step(search)
