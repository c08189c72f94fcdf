"""Say whether a whole file is right, by running it. No constraint has a part in that."""

from .judge import Judge
from .python import PythonTests

__all__ = ["Judge", "PythonTests"]
