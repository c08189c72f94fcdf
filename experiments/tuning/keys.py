"""Settings as nested tables and by dotted key."""

from collections.abc import Mapping
from typing import Any

from ...completion import Settings


def dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            values |= dotted({f"{key}.{inner}": it for inner, it in value.items()})
        else:
            values[normal(key)] = value
    return values


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for key, value in values.items():
        table, (*heads, last) = root, key.split(".")
        for head in heads:
            table = table.setdefault(head, {})
        table[last] = value
    return root


def values_of(settings: Settings) -> dict[str, Any]:
    return dotted(settings.model_dump(by_alias=True))


def normal(key: str) -> str:
    """As a settings file's keys are read."""
    return key.lower().replace("-", "_")
