"""Search the settings on a validation split, and judge the winner on a test split."""

from .objective import Accuracy, Objective
from .space import Space, default_space
from .study import Trial
from .tuner import Tuning, tune

__all__ = ["Accuracy", "Objective", "Space", "Trial", "Tuning", "default_space", "tune"]
