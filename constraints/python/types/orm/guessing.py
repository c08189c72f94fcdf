"""Guess the model of an untyped variable, from its name and the members that are read from it."""

import ast
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum

from ....orm.model import Model
from ....orm.static import Module
from .index import READ, Index

MIN_TELLING = 2
"""How many of the model's less common members must be read from the variable."""
MIN_PROJECT_FIT = 0.8
"""The share of the project's reads from it that must fit the model, counted once for each file."""

_COMMON_MEMBERS = {"id", "pk", "name", "save", "delete"}


class Certainty(IntEnum):
    """How sure it is that a variable holds a model."""

    NAMESAKE = 0
    """Variables of its name do elsewhere. But `image = request.FILES["photo"]` is no `Image`."""
    NAMED = 1
    """It is also a parameter, or its value is named alike, as in `image = find_image()`."""
    USED = 2
    """The code around the cursor reads the model's members from it."""
    KNOWN = 3


def guess_model(
    variable: str, bindings: Sequence[ast.AST], module: Module, above: range, end: int, index: Index
) -> tuple[Model, Certainty] | None:
    """The one model that all of the file's reads fit, if they or the project's are telling.

    `above` has the lines of the function before the cursor's, and `end` is the function's last.
    """
    if not (models := index.models.named_like(variable)):
        return None
    lines = module.text.split("\n")
    in_file = _reads(variable, lines[: above.stop - 1] + lines[end:])
    in_project = in_file + index.reads_outside(module.path, variable)

    def is_likely(model: Model) -> bool:
        share, telling = _fit(in_file, model, index)
        if share < 1 or telling >= MIN_TELLING:
            return share == 1
        share, telling = _fit(in_project, model, index)
        return share >= MIN_PROJECT_FIT and telling >= MIN_TELLING

    if len(found := [*filter(is_likely, models)]) != 1:
        return None
    in_function = _reads(variable, lines[above.start - 1 : above.stop - 1])
    if _fit(in_function, model := found[0], index)[1]:
        return model, Certainty.USED
    if not all(_is_named_alike(it, variable) for it in bindings):
        return model, Certainty.NAMESAKE
    is_used = _fit(in_file, model, index)[1] >= MIN_TELLING
    return model, Certainty.USED if is_used else Certainty.NAMED


def _is_named_alike(binding: ast.AST, variable: str) -> bool:
    """Whether it is the parameter, or a value that has its name, as `find_order()` has."""
    if isinstance(binding, ast.arg):
        return binding.arg == variable
    return variable in ast.unparse(binding.iter if isinstance(binding, ast.For) else binding)


def _reads(variable: str, lines: list[str]) -> Counter[str]:
    found = READ.findall("\n".join(it for it in lines if f"{variable}." in it))
    return Counter({name for owner, name in found if owner == variable})


def _fit(names: Counter[str], model: Model, index: Index) -> tuple[float, int]:
    """The share of the reads that fit the model, and how many of the names are telling."""
    members = index.models.members_of(model)
    own = {it for it in names if members.has(it, is_growing=False)}
    added = {it for it in names if index.added.owners_of(it)}
    share = sum(names[it] for it in own | added) / names.total() if names else 1
    return share, len(own - _COMMON_MEMBERS)
