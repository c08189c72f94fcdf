"""The sources of a schema that are found among a project's files. `source.py` says how to add one.

Where two spell a name or a type differently, the earlier one is shown.
"""

from .database import DATABASES
from .scripts import SCRIPTS

SOURCES = (
    SCRIPTS,
    DATABASES,
)
