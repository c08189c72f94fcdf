"""Guess the model of an untyped variable, from its name and the members that are read from it."""

from ....orm.model import Model
from .index import Index

MIN_TELLING = 2
"""How many of the model's less common members must be read from the variable."""
MIN_PROJECT_FIT = 0.8
"""The share of the names that the whole project reads from it that must be the model's."""

_COMMON_MEMBERS = {"id", "pk", "name", "save", "delete"}


def guess_model(variable: str, read_in_file: set[str], index: Index) -> Model | None:
    """The one model that all of the file's reads fit, if they or the project's are telling."""

    def is_likely(model: Model) -> bool:
        share, telling = _fit(read_in_file, model, index)
        if share < 1 or telling >= MIN_TELLING:
            return share == 1
        share, telling = _fit(index.reads.get(variable, set()), model, index)
        return share >= MIN_PROJECT_FIT and telling >= MIN_TELLING

    found = [*filter(is_likely, index.models.named_like(variable))]
    return found[0] if len(found) == 1 else None


def _fit(names: set[str], model: Model, index: Index) -> tuple[float, int]:
    """The share of the names that the model may have, and how many are telling members of it."""
    members = index.models.members_of(model)
    own = {it for it in names if members.has(it, is_growing=False)}
    added = {it for it in names if index.added.owners_of(it)}
    return len(own | added) / len(names) if names else 1, len(own - _COMMON_MEMBERS)
