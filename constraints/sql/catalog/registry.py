"""The sources of a schema that are found among a project's files. `source.py` says how to add one.

Where two spell a name or a type differently, the earlier one is shown.
"""

from .database import DATABASES
from .dbt import DBT
from .foreign import FOREIGN_MIGRATIONS
from .orm import ALEMBIC, DJANGO_MIGRATIONS, DJANGO_MODELS, SQLALCHEMY_MODELS
from .programs import PROGRAMS
from .scripts import SCRIPTS

SOURCES = (
    SCRIPTS,
    SQLALCHEMY_MODELS,
    DJANGO_MODELS,
    ALEMBIC,
    DJANGO_MIGRATIONS,
    DBT,
    DATABASES,
    PROGRAMS,
    FOREIGN_MIGRATIONS,
)
