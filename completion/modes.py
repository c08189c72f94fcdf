"""The settings of a search: the `[inline]` and `[deep]` tables."""

import dataclasses
from typing import Annotated, Any

from pydantic import Field

from ..constraints import LANGUAGES
from ..engine import STRATEGIES, Strategy
from .table import Table, one_of

CONSTRAINTS = tuple(dict.fromkeys(name for it in LANGUAGES.values() for name in it.constraints))

_StrategyName = Annotated[str, one_of("strategy", STRATEGIES)]
_ConstraintNames = list[Annotated[str, one_of("constraint", CONSTRAINTS)]]


class InlineSettings(Table):
    strategy: _StrategyName = "beam"
    """How to search: `beam`, `best-first`, `distinct` or `sampling`."""
    width: int = Field(default=3, ge=1, le=256)
    """Hypotheses in the beam, tokens tried at each node, or samples."""
    margin: float = Field(default=2.5, ge=0)
    """The beam gives up hypotheses that fall this many nats behind the best."""
    temperature: float = Field(default=1.0, ge=0.01, le=100)
    """For `distinct` and `sampling`. Below 1 they keep closer to the likeliest tokens."""
    constraints: _ConstraintNames = ["syntax", "types", "schema"]
    """The checks that a suggestion must not fail."""
    budget_ms: int = Field(default=1000, ge=1)
    """The longest that an editor waits. Commands have no deadline unless this is set."""
    context_tokens: int = Field(default=384, ge=16)
    """How much of the file the model reads. A first request's time grows with it."""

    def build_strategy(self) -> Strategy:
        """A strategy takes those of the settings that it has a field for."""
        strategy: Any = STRATEGIES[self.strategy]
        fields = {field.name for field in dataclasses.fields(strategy)}
        return strategy(**self.model_dump(include=fields))


class DeepSettings(InlineSettings):
    strategy: _StrategyName = "distinct"
    """As for `inline`."""
    width: int = Field(default=8, ge=1, le=256)
    """As for `inline`. For `distinct`, the bodies that are written at a time."""
    margin: float = Field(default=10.0, ge=0)
    """As for `inline`."""
    temperature: float = Field(default=0.9, ge=0.01, le=100)
    """As for `inline`."""
    constraints: _ConstraintNames = [
        *("syntax", "no-comments", "signature", "types", "schema", "compiles", "tests")
    ]
    """The checks that a body must not fail. There are also `executes` and `no-explanations`."""
    budget_ms: int = Field(default=60_000, ge=1)
    """The longest that a search takes. Setting up the checks does not count."""
    context_tokens: int = Field(default=512, ge=16)
    """How much the model reads of the file and the tests, beside the stub's own definition."""
