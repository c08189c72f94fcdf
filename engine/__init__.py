"""Constrained decoding as a search of a tree."""

from .constraint import Cadence, Constraint, Outcome, Verdict
from .ending import End, Ending

__all__ = ["Cadence", "Constraint", "End", "Ending", "Outcome", "Verdict"]
