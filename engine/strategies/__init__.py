"""The decoding strategies, one to a file."""

from collections.abc import Callable, Mapping

from ..search import Strategy
from .beam import Beam
from .best_first import BestFirst
from .distinct import Distinct
from .sampling import Sampling

STRATEGIES: Mapping[str, Callable[..., Strategy]] = {
    "beam": Beam,
    "best-first": BestFirst,
    "distinct": Distinct,
    "sampling": Sampling,
}
