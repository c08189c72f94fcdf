"""From a document and a cursor to suggestions. Editors, commands and benchmarks all come here."""

from .document import Cursor, NothingToComplete
from .inline import Completion, Rejected, Suggestion, complete
from .settings import Settings, SettingsError
from .sources import Configuration, configure

__all__ = [
    "Completion",
    "Configuration",
    "Cursor",
    "NothingToComplete",
    "Rejected",
    "Settings",
    "SettingsError",
    "Suggestion",
    "complete",
    "configure",
]
