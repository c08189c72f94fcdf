"""Walks: code that reads as if it had the model to itself, and yet runs in batches.

A walk is a generator. It yields the nodes that it needs the model to read, and goes on once that
is done. `yield from` calls one walk from another.
"""

from collections.abc import Generator, Iterable, Sequence
from typing import TypeAlias, TypeVar

from .tree import Node

T = TypeVar("T")
Walk: TypeAlias = Generator[Sequence[Node], None, T]


def together(walks: Iterable[Walk[T]]) -> Walk[list[T]]:
    """Run walks side by side, so that one forward pass serves them all. Gives their results."""
    running = dict(enumerate(walks))
    results: dict[int, T] = {}
    while running:
        wanted: list[Node] = []
        for index, walk in list(running.items()):
            try:
                wanted += next(walk)
            except StopIteration as done:
                results[index] = done.value
                del running[index]
        if wanted:
            yield wanted
    return [results[index] for index in sorted(results)]
