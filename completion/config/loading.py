"""Load the model that the settings ask for."""

from collections.abc import Callable

from ...engine import Model, RemoteOptions, load_model
from ...engine.models import ModelOptions, Sharing
from .settings import Settings


def model_options(settings: Settings) -> ModelOptions:
    """The settings whose change means loading the model anew."""
    values = settings.model_dump(include=set(ModelOptions.__dataclass_fields__))
    return ModelOptions(remote=RemoteOptions(**values.pop("remote")), **values)


def load(options: ModelOptions, report: Callable[[str], None], sharing: Sharing = "none") -> Model:
    return load_model(**vars(options), report=report, sharing=sharing)
