"""One HTML page for all the runs in a folder. It has no script and loads nothing."""

from .marks import mark_runs
from .page import write_report

__all__ = ["mark_runs", "write_report"]
