"""Asks an Optuna sampler what to try next.

The sampler works on a copy of the study in memory. So it depends on nothing but the seed and the
trials so far, and neither a repeated nor a half-drawn proposal reaches the storage.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import optuna
from optuna import samplers
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from .space import Domain

_RANDOM_STARTS = 6
SAMPLERS: Mapping[str, Callable[[int], samplers.BaseSampler]] = {
    # Unlike GridSampler, it can walk a space that is given as a function.
    "grid": lambda seed: samplers.BruteForceSampler(seed=seed),
    "random": lambda seed: samplers.RandomSampler(seed=seed),
    "tpe": lambda seed: samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_STARTS),
    "gp": lambda seed: samplers.GPSampler(seed=seed, n_startup_trials=_RANDOM_STARTS),
}
_GUIDED_DRAWS, _RANDOM_DRAWS, _SURVEY_DRAWS = 3, 100, 16


@dataclass(frozen=True)
class Proposal:
    values: dict[str, Any]
    """Settings, by dotted key."""
    params: dict[str, Any]
    distributions: dict[str, BaseDistribution]
    """With `params`, how Optuna came to them. Both are empty for the current settings."""

    def as_trial(self, state: TrialState, value: float | None = None) -> FrozenTrial:
        return optuna.create_trial(
            state=state, value=value, params=self.params, distributions=self.distributions
        )


def propose(
    domain: Domain, tried: Sequence[tuple[Proposal, float | None]], sampler: str, seed: int
) -> Proposal | None:
    """Settings that are not among those tried, each with its score. None if no more are found."""
    found: list[Proposal] = []
    departures = [domain.departures(it.values) for it, _ in tried]

    def draw(trial: optuna.Trial) -> float:
        values = domain.draw(trial)
        if (departure := domain.departures(values)) not in departures:
            found.append(Proposal(values, trial.params, trial.distributions))
            trial.study.stop()
        elif (score := tried[departures.index(departure)][1]) is not None:
            return score
        raise optuna.TrialPruned

    with quietly():
        study = optuna.create_study(direction="maximize", sampler=SAMPLERS[sampler](seed))
        study.add_trials(
            it.as_trial(TrialState.PRUNED if score is None else TrialState.COMPLETE, score)
            for it, score in tried
            if it.params
        )
        study.optimize(draw, n_trials=None if sampler == "grid" else _GUIDED_DRAWS)
        if not found and sampler != "grid":  # It keeps to its favourites, so chance takes over.
            study.sampler = SAMPLERS["random"](seed)
            study.optimize(draw, n_trials=_RANDOM_DRAWS)
    return found[0] if found else None


def survey(domain: Domain) -> list[Proposal]:
    """Some draws that are always the same. They tell spaces apart, even those that are code."""
    found: list[Proposal] = []

    def draw(trial: optuna.Trial) -> float:
        found.append(Proposal(domain.draw(trial), trial.params, trial.distributions))
        return 0

    with quietly():
        optuna.create_study(sampler=SAMPLERS["random"](0)).optimize(draw, n_trials=_SURVEY_DRAWS)
    return found


@contextmanager
def quietly() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
