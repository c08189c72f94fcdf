"""Every setting, with its default, its limits and its description."""

import dataclasses
import json
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self

from pathspec import GitIgnoreSpec
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic.fields import FieldInfo

from ..constraints import LANGUAGES
from ..constraints.sql import DIALECTS
from ..engine import STRATEGIES, Strategy
from ..engine.models import CACHE_MB, KERNEL_NAMES

CONSTRAINTS = tuple(dict.fromkeys(name for it in LANGUAGES.values() for name in it.constraints))


class SettingsError(Exception):
    """A setting cannot be read or is not valid. The message names it and its source."""


def _unknown(kind: str, name: str, known: Collection[str]) -> ValueError:
    [nearest] = get_close_matches(name, known, n=1, cutoff=0)
    return ValueError(
        f'unknown {kind} "{name}". Did you mean "{nearest}"? Known: {", ".join(known)}'
    )


def _one_of(kind: str, known: Collection[str]) -> AfterValidator:
    def validate(name: str) -> str:
        if name.lower() not in known:
            raise _unknown(kind, name.lower(), known)
        return name.lower()

    return AfterValidator(validate)


class _Table(BaseModel):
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
            if isinstance(table := field.default, _Table):
                found |= {f"{key}.{inner}": leaf for inner, leaf in table.leaves().items()}
            else:
                found[key] = field
        return found


_StrategyName = Annotated[str, _one_of("strategy", STRATEGIES)]
_ConstraintNames = list[Annotated[str, _one_of("constraint", CONSTRAINTS)]]


class InlineSettings(_Table):
    strategy: _StrategyName = "beam"
    """How to search: `beam`, `best-first`, `distinct` or `sampling`."""
    width: int = Field(default=3, ge=1, le=256)
    """Hypotheses in the beam, tokens tried at each node, or samples."""
    margin: float = Field(default=2.5, ge=0)
    """The beam gives up hypotheses that fall this many nats behind the best."""
    temperature: float = Field(default=1.0, ge=0.01, le=100)
    """For `distinct` and `sampling`. Below 1 they keep closer to the likeliest tokens."""
    constraints: _ConstraintNames = ["syntax", "types", "schema"]
    """The checks that a suggestion must not fail."""
    budget_ms: int = Field(default=1000, ge=1)
    """The longest that an editor waits. Commands have no deadline unless this is set."""
    context_tokens: int = Field(default=384, ge=16)
    """How much of the file the model reads. A first request's time grows with it."""

    def build_strategy(self) -> Strategy:
        """A strategy takes those of the settings that it has a field for."""
        strategy: Any = STRATEGIES[self.strategy]
        fields = {field.name for field in dataclasses.fields(strategy)}
        return strategy(**self.model_dump(include=fields))


class DeepSettings(InlineSettings):
    strategy: _StrategyName = "distinct"
    """As for `inline`."""
    width: int = Field(default=8, ge=1, le=256)
    """As for `inline`. For `distinct`, the bodies that are written at a time."""
    margin: float = Field(default=10.0, ge=0)
    """As for `inline`."""
    temperature: float = Field(default=0.9, ge=0.01, le=100)
    """As for `inline`."""
    constraints: _ConstraintNames = [
        *("syntax", "no-comments", "signature", "types", "schema", "compiles", "tests")
    ]
    """The checks that a body must not fail. There are also `executes` and `no-explanations`."""
    budget_ms: int = Field(default=60_000, ge=1)
    """The longest that a search takes. Setting up the checks does not count."""
    context_tokens: int = Field(default=512, ge=16)
    """How much the model reads of the file and the tests, beside the stub's own definition."""


class SqlSettings(_Table):
    dialect: Annotated[str, _one_of("dialect", DIALECTS)] = "auto"
    """`sqlite`, `postgres`, `mysql`, `tsql`, `bigquery`, or another that sqlglot reads."""
    schema_: list[str] = Field(default=[], alias="schema")
    """DDL files, folders, SQLite files or a database URL. By default, those in the workspace."""


class PythonSettings(_Table):
    checker: Annotated[str, _one_of("checker", ("auto", "pyright", "pyrefly", "ty"))] = "auto"
    """`pyright`, `pyrefly` or `ty`. By default, ty while typing and Pyright in deep mode."""
    interpreter: str = ""
    """The Python whose packages the code imports. By default, the project's environment."""


class Settings(_Table):
    model: str = Field(default="auto", min_length=1)
    """A Hugging Face id or a folder. A workspace's files may set it only once it is trusted."""
    device: Annotated[str, AfterValidator(str.lower)] = "auto"
    """`cpu`, `cuda`, `cuda:1`, `mps`. By default, an accelerator if there is one."""
    kernel: Annotated[str, _one_of("kernel", KERNEL_NAMES)] = "auto"
    """A fixed one, such as `float32`, for runs that must repeat exactly."""
    threads: int = Field(default=0, ge=0, le=256)
    """CPU threads for the model. 0 means one for each core."""
    cache_mb: int = Field(default=CACHE_MB, ge=1, le=65536)
    """Memory for what the model has computed, kept between requests."""
    exclude: list[str] = [".env*"]
    """Files that are never completed, as in .gitignore. All sources add up."""
    unchecked: bool = False
    """Also suggest in languages that have no checks."""
    sandbox: Annotated[str, _one_of("sandbox", ("auto", "none"))] = "auto"
    """`none` runs model-written code unconfined. A workspace's files cannot set it."""
    inline: InlineSettings = InlineSettings()
    deep: DeepSettings = DeepSettings()
    python: PythonSettings = PythonSettings()
    sql: SqlSettings = SqlSettings()

    @field_validator("exclude")
    @classmethod
    def _valid_patterns(cls, patterns: list[str]) -> list[str]:
        GitIgnoreSpec.from_lines(patterns)
        return patterns

    @classmethod
    def parse(cls, values: Mapping[str, Any], source: str = "settings") -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as errors:
            error = errors.errors()[0]
            key = ".".join(part for part in error["loc"] if isinstance(part, str))
            problem = error["msg"].removeprefix("Value error, ")
            if error["type"] != "value_error":
                problem += f", not {error['input']!r}"
            raise SettingsError(": ".join(filter(None, [source, key, problem]))) from None

    @classmethod
    def markdown(cls) -> str:
        """The manual's table of settings."""
        rows = [
            f"| `{key}` | `{json.dumps(field.default)}` | {field.description} |\n"
            for key, field in cls.leaves().items()
        ]
        return "".join(["| Key | Default | Meaning |\n", "| --- | --- | --- |\n", *rows])

    def for_language(self, name: str) -> dict[str, Any]:
        table = getattr(self, name, None)
        return table.model_dump(by_alias=True) if isinstance(table, _Table) else {}
