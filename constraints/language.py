"""What a language knows about completing at one place in a file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..engine import Constraint, Ending


@dataclass(frozen=True)
class Site:
    """A cursor and the text around it, with LF line ends and no byte order mark."""

    before: str
    after: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The settings table that bears the language's name, such as `{"dialect": "auto"}`."""


@dataclass(frozen=True)
class Language:
    name: str
    aliases: tuple[str, ...]
    """Other language ids that editors send for it, in lower case."""
    suffixes: tuple[str, ...]
    """File name endings, in lower case and with the dot."""
    constraints: Mapping[str, Callable[[Site], Constraint[Any]]]
    """Its constraints by name. Each judges the text that would be inserted at the site."""
    ending: Callable[[Site], Ending]
    """Where a suggestion at the site stops."""
    headers: Callable[[Site], Sequence[int]]
    """The lines that open the definitions around the site, outermost first, counted from 0."""
