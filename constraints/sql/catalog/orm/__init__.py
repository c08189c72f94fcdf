"""The sources of a schema that are Python code: ORM models, and their migrations."""

from .alembic import ALEMBIC
from .django import DJANGO_MIGRATIONS, DJANGO_MODELS
from .sqlalchemy import SQLALCHEMY_MODELS

__all__ = ["ALEMBIC", "DJANGO_MIGRATIONS", "DJANGO_MODELS", "SQLALCHEMY_MODELS"]
