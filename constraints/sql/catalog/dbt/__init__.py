"""A source of the schema: dbt projects. Each `ref()` and `source()` is a table of that spelling."""

from .project import DBT

__all__ = ["DBT"]
