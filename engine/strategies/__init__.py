"""The decoding strategies, one to a file."""

import inspect
from collections.abc import Callable
from functools import partial

from ..registry import Registry
from ..search import Strategy
from .asap import ASAp
from .beam import Beam
from .best_first import BestFirst
from .cars import CARS
from .distinct import Distinct
from .itergen import IterGen
from .mcmc import MCMC, priority, restart, uniform
from .mcts import MCTS
from .sampling import Sampling
from .smc import SMC

STRATEGIES: Registry[Callable[..., Strategy]] = Registry(
    "treecoder.strategies",
    {
        "asap": ASAp,
        "beam": Beam,
        "best-first": BestFirst,
        "cars": CARS,
        "distinct": Distinct,
        "itergen": IterGen,
        "mcmc-priority": partial(MCMC, proposal=priority),
        "mcmc-restart": partial(MCMC, proposal=restart),
        "mcmc-uniform": partial(MCMC, proposal=uniform),
        "mcts": MCTS,
        "sampling": Sampling,
        "smc": SMC,
    },
)


def build_strategy(name: str, **settings: object) -> Strategy:
    """A strategy takes those of the settings that it has a parameter for."""
    strategy = STRATEGIES[name]
    wanted = inspect.signature(strategy).parameters
    return strategy(**{key: value for key, value in settings.items() if key in wanted})
