"""Two sources of the schema: Django's models, and its migrations."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ....orm.django import migrations, models
from ....orm.django.apps import SETTINGS
from ....orm.history import MIGRATION_CLASS
from ....orm.model import TableDefinition
from ....orm.static import Module, Modules
from ..ddl import read_ddl
from ..source import Reading
from .python_source import MigrationsReading, as_table, note_on, python_source, scripts_of

_RECORD = TableDefinition(
    "django_migrations", {"id": "integer", "app": "text", "name": "text", "applied": "timestamp"}
)


def _read_models(modules: Modules, marked: Sequence[Module], dialect: str) -> Reading:
    found = models.read_models(modules, marked)
    if not found.models:
        return Reading()
    tables = (as_table(it, modules.is_own) for it in (*found.tables, _RECORD))
    # Django makes tables from migrations, so those may close one that its model leaves open.
    tables = (replace(it, is_declared=not it.is_open) for it in tables)
    note = note_on("The Django project", found.gaps)
    return Reading(scripts_of(tables, found.gaps), not found.gaps, note)


def _is_migration_or_settings(path: Path, text: str) -> bool:
    return bool(MIGRATION_CLASS.search(text) or SETTINGS.search(text))


def _read_migrations(modules: Modules, marked: Sequence[Module], dialect: str) -> Reading:
    replay = migrations.read_migrations(modules, marked)
    if not (replay.tables or replay.sql):
        return Reading()
    own_sql = (read_ddl(sql, dialect) for _, sql in replay.sql)
    paths = (path if modules.is_own(path) else None for path, _ in replay.sql)
    scripts = [
        replace(it, path=path) for it, path in zip(own_sql, paths, strict=True) if it.changes
    ]
    tables = (as_table(it, modules.is_own) for it in (*replay.tables, _RECORD))
    tables = (replace(it, is_declared=not it.is_open) for it in tables)
    gaps = [it for it in replay.gaps if it not in replay.apps.gaps]  # The models tell of those.
    return MigrationsReading(
        (*scripts, *scripts_of(tables, replay.gaps)),
        not replay.gaps,
        note_on("The Django migrations", gaps),
        frozenset(it.path.parent for it in marked if MIGRATION_CLASS.search(it.text)),
    )


DJANGO_MODELS = python_source("Django models", models.FRAMEWORK, models.is_marked, _read_models)
DJANGO_MIGRATIONS = python_source(
    "Django migrations", MIGRATION_CLASS, _is_migration_or_settings, _read_migrations
)
