"""What tuning makes as large as it can."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from ..problem import ExperimentError
from ..summary import Summary

Objective: TypeAlias = Callable[[Summary], float]


@dataclass(frozen=True)
class Accuracy:
    """pass@k in percent, less `time_cost` points for each second that a problem takes."""

    time_cost: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.time_cost < math.inf:
            raise ExperimentError(f"The time cost must be finite and 0 or more: {self.time_cost}")

    def __call__(self, summary: Summary) -> float:
        return 100 * summary.pass_at[max(summary.pass_at)] - self.time_cost * summary.seconds
