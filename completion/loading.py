"""The model that the settings ask for."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Self

from ..engine import LoadedModel, load_model
from .settings import Settings


@dataclass(frozen=True)
class ModelRecipe:
    """The settings whose change means loading anew."""

    model: str
    device: str
    kernel: str
    threads: int
    cache_mb: int

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(**settings.model_dump(include=set(cls.__dataclass_fields__)))

    def load(self, report: Callable[[str], None]) -> LoadedModel:
        return load_model(**asdict(self), report=report)
