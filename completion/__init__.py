"""From a document and a cursor to suggestions. Editors, commands and benchmarks all come here."""

from ..constraints import NotReady
from .asking import ask
from .deep import Implementation, implement
from .document import Cursor, NothingToComplete
from .explanation import explain_text
from .inline import Completion, complete
from .page import explain_html
from .patch import Outdated, Patch
from .results import Rejected, Suggestion
from .settings import Settings, SettingsError
from .sources import Configuration, configure

__all__ = [
    "Completion",
    "Configuration",
    "Cursor",
    "Implementation",
    "NotReady",
    "NothingToComplete",
    "Outdated",
    "Patch",
    "Rejected",
    "Settings",
    "SettingsError",
    "Suggestion",
    "ask",
    "complete",
    "configure",
    "explain_html",
    "explain_text",
    "implement",
]
