"""Where an application's code uses its models' fields, by rules that owe nothing to the check.

The models and their fields are those that the running application listed.
"""

import ast
import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..writing.functions import read_lines

_QUERY = r"\.(?:objects|query|filter|filter_by|annotate|scalars|exec)\b|\bselect\(|_set\b"
_ON_SELF = "on `self`"
_WORDS = ("total", "label", "kind", "count", "date", "code")


@dataclass(frozen=True)
class FieldUse:
    model: str
    field: str
    column: int
    kind: str


class ModelUses:
    def __init__(self, project: Path, listing: Path) -> None:
        self.project = project
        self._models = {
            name: it for it in json.loads(listing.read_text()) for name in it["classes"]
        }
        fields = {name for it in self._models.values() for name in it["fields"]}
        names = "|".join(self._models)
        self._orm_code = re.compile(
            rf"{_QUERY}|\b(?:{names})\b|(?<!self)\.(?:{'|'.join(fields)})\b"
        )
        self._by_variable = {re.sub("schema$", "", it.lower()): it for it in self._models}
        self._lines, self._uses = cache(read_lines), cache(self._uses_in)

    def is_orm_code(self, path: Path, number: int) -> bool:
        """Whether a line names a model or a query, or reads a name that is some model's field."""
        return self.has_field(path, number) or bool(
            self._orm_code.search(self._lines(path)[number])
        )

    def has_field(self, path: Path, number: int) -> bool:
        return bool(self.fields_on(path, number))

    def fields_on(self, path: Path, number: int) -> list[FieldUse]:
        return self._uses(path).get(number, [])

    def made_up(self, use: FieldUse, rng: random.Random) -> str:
        """A name that the model lacks: the field's with another word, or another model's field."""
        lacks = lambda name: name not in self._models[use.model]["members"]  # noqa: E731
        others = sorted({name for it in self._models.values() for name in it["fields"]})
        pool = others if rng.random() < 0.5 else [f"{use.field}_{it}" for it in _WORDS]
        return rng.choice([*filter(lacks, pool)])

    def _uses_in(self, path: Path) -> dict[int, list[FieldUse]]:
        found: dict[int, list[FieldUse]] = {}
        text = "\n".join(self._lines(path))
        if "down_revision" in text:  # A migration has models of its own, with the same names.
            return found
        for number, use in self._walk(ast.parse(text), ""):
            if use.kind == _ON_SELF and not re.search(r"Column|Mapped|Field\(|Key\(", text):
                continue  # It is another class of the same name.
            is_field = use.field in self._models.get(use.model, {}).get("fields", ())
            if is_field and self._lines(path)[number].isascii():
                found.setdefault(number, []).append(use)
        return found

    def _walk(self, node: ast.AST, owner: str) -> Iterator[tuple[int, FieldUse]]:
        """Each name that may be a field, with its line. `owner` is the class around the node."""
        match node:
            case ast.Attribute(ast.Name(variable), name, ast.Load()):
                model, kind = self._receiver(variable, owner)
                column = (node.end_col_offset or 0) - len(name)
                yield (node.end_lineno or 1) - 1, FieldUse(model, name, column, kind)
            case ast.Call(callee, _, keywords):
                called = re.fullmatch(
                    r"(?:\w+\.)?([A-Z]\w*)(?:\.objects\.\w+|\.query\.filter_by)?",
                    ast.unparse(callee),
                )
                for it in keywords if called else ():
                    yield it.lineno - 1, FieldUse(called[1], it.arg or "", it.col_offset, "keyword")
        for child in ast.iter_child_nodes(node):
            yield from self._walk(child, node.name if isinstance(node, ast.ClassDef) else owner)

    def _receiver(self, variable: str, owner: str) -> tuple[str, str]:
        if variable in ("self", "cls"):
            return owner, _ON_SELF
        if variable in self._models:
            return variable, "on the class"
        return self._by_variable.get(
            variable.replace("_", ""), ""
        ), "on a variable named after a model"
