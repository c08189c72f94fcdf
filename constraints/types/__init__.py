"""The `types` constraint. Each language supplies a `Program` that its checker can read."""

from .blame import DOUBT_LOGW
from .constraint import Types
from .program import Program, Statement
from .trial import Trial, Trials

__all__ = ["DOUBT_LOGW", "Program", "Statement", "Trial", "Trials", "Types"]
