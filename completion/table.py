"""A table of settings, whose errors name the nearest known key or value."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator
from pydantic.fields import FieldInfo


def _unknown(kind: str, name: str, known: Collection[str]) -> ValueError:
    [nearest] = get_close_matches(name, known, n=1, cutoff=0)
    return ValueError(
        f'unknown {kind} "{name}". Did you mean "{nearest}"? Known: {", ".join(known)}'
    )


def one_of(kind: str, known: Collection[str]) -> AfterValidator:
    def validate(name: str) -> str:
        if name.lower() not in known:
            raise _unknown(kind, name.lower(), known)
        return name.lower()

    return AfterValidator(validate)


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            raise ValueError(f"must be a table, with keys such as {next(iter(cls._keys()))}")
        for key in values.keys() - cls._keys():
            raise _unknown("setting", key, cls._keys() | cls.leaves())
        return values

    @classmethod
    def _keys(cls) -> dict[str, FieldInfo]:
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    @classmethod
    def leaves(cls) -> dict[str, FieldInfo]:
        """Every setting in the table and those within it, by dotted key."""
        found: dict[str, FieldInfo] = {}
        for key, field in cls._keys().items():
            if isinstance(table := field.default, Table):
                found |= {f"{key}.{inner}": leaf for inner, leaf in table.leaves().items()}
            else:
                found[key] = field
        return found
