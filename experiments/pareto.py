"""The trade between accuracy and time."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def pareto_front(
    items: Iterable[T], *, gain: Callable[[T], float], cost: Callable[[T], float]
) -> list[T]:
    """Those that gain more than any that costs no more, cheapest first."""
    front: list[T] = []
    for item in sorted(items, key=lambda it: (cost(it), -gain(it))):
        if not front or gain(item) > gain(front[-1]):
            front.append(item)
    return front
