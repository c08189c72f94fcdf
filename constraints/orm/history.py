"""What the migrations of Alembic and Django have in common: their order, and their own SQL."""

import re
from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from .static import Module, Value, is_a

REVISION = re.compile(r"(?m)^down_revision\b")
"""What marks a migration of Alembic's."""
MIGRATION_CLASS = re.compile(r"(?m)^class Migration\(")
"""What marks one of Django's."""

_MAKES_TABLE = re.compile(r"(?i)\bcreate\s+(?:\w+\s+){0,3}(?:table|view)\b|\.sql\b")

Key = TypeVar("Key")


def is_migration(text: str) -> bool:
    return bool(REVISION.search(text) or MIGRATION_CLASS.search(text))


def in_order(dependencies: Mapping[Key, Collection[Key]]) -> list[Key]:
    """The migrations, each after those that it depends on. As given, if these form a cycle."""
    try:
        return [it for it in TopologicalSorter(dependencies).static_order() if it in dependencies]
    except CycleError:
        return [*dependencies]


def raw_sql(scripts: Iterable[Value], migration: Module) -> tuple[list[str], bool]:
    """The known ones of the scripts that a migration runs, and whether no other makes a table."""
    bare = [it.get(0, "text") if is_a(it, "text", "DDL") else it for it in scripts]
    texts = [it for it in bare if isinstance(it, str)]
    code = re.sub(r'(?s)\A\s*""".*?"""|#[^\n]*', "", migration.text)
    return texts, len(texts) == len(bare) or not _MAKES_TABLE.search(code)
