"""Orders and splits that are the same on every run and every machine."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias, TypeVar

from ..problem import Problem

SPLITS = ("validation", "test", "all")
MIN_FAMILIES = 6
"""With fewer, a split that kept each one whole could be far from a third."""

P = TypeVar("P", bound=Problem)
Splits: TypeAlias = Mapping[str, Iterable[Problem]]


def lot(key: str) -> int:
    """A number that looks random, and depends on the key alone."""
    return int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest()[:8])


def shuffled(problems: Iterable[P]) -> list[P]:
    return sorted(problems, key=lambda it: lot(f"order {it.id}"))


def divided(problems: Sequence[P], family: Callable[[P], str] = lambda it: it.id) -> Splits:
    """A third of the families validate and the others test. Both keep the problems' order."""
    families = [family(it) for it in problems]
    if len(set(families)) < MIN_FAMILIES:
        families = [it.id for it in problems]
    drawn = sorted(set(families), key=lambda it: lot(f"split {it}"))
    validating = set(drawn[: round(len(drawn) / 3)])
    pairs = list(zip(problems, families, strict=True))
    return {
        "validation": [it for it, name in pairs if name in validating],
        "test": [it for it, name in pairs if name not in validating],
        "all": problems,
    }
