"""Run code that nobody has read, so that it harms nothing."""

from .cell import NoSandbox
from .limits import Breach, Limits
from .sandbox import REPORT_VARIABLE, Run, Sandbox, holds_home

__all__ = ["REPORT_VARIABLE", "Breach", "Limits", "NoSandbox", "Run", "Sandbox", "holds_home"]
