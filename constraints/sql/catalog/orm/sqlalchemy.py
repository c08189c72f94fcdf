"""A source of the schema: the models and Core tables of SQLAlchemy and SQLModel."""

from collections.abc import Sequence

from ....orm.sqlalchemy.models import FRAMEWORK, is_marked, read_models
from ....orm.static import Module, Modules
from ..source import Reading
from .python_source import as_table, note_on, python_source, scripts_of


def _read(modules: Modules, marked: Sequence[Module], dialect: str) -> Reading:
    found = read_models(modules, marked)
    if not (found.tables or found.models):
        return Reading()
    scripts = scripts_of((as_table(it, modules.is_own) for it in found.tables), found.gaps)
    return Reading(scripts, not found.gaps, note_on("The SQLAlchemy models", found.gaps))


SQLALCHEMY_MODELS = python_source("SQLAlchemy models", FRAMEWORK, is_marked, _read)
