"""The names under which the catalog holds dbt's relations: just as a model would write them."""

from ..tables import Name

STAR = "*"
"""Starts the name of a column that stands for all those of a relation."""


def relation(function: str, *arguments: str) -> Name:
    """The name for a call of `ref` or `source`."""
    listed = ", ".join(f"'{it}'" for it in arguments)
    return Name(f"{{{{ {function}({listed}) }}}}")


def is_relation(name: Name) -> bool:
    return name.spelling.startswith("{{")
