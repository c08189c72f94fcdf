"""The schema constraint: the tables, columns and aliases that a suggestion names must exist."""

from typing import Any

from ....engine import Cadence, Constraint, Verdict
from ...language import Site
from ..catalog import catalog_at
from ..catalog.tables import SchemaUnreadable


def schema(site: Site, *, is_embedded: bool = False) -> Constraint[Any]:
    """With `is_embedded`, a statement with no semicolon may be only the start of one."""
    try:
        catalog = catalog_at(site)
    except SchemaUnreadable as error:
        return NoSchema(error)
    if not any(catalog):
        return NoSchema(catalog.decoding_error)
    from .constraint import Schema  # It imports sqlglot, which takes a quarter of a second.

    return Schema(site, catalog, is_embedded=is_embedded)


class NoSchema(Constraint[None]):
    """Stands in when there is no schema to check against, and gives one verdict that says why."""

    name = "schema"
    cadence = Cadence.END

    def __init__(self, error: SchemaUnreadable | None) -> None:
        unreadable = error and Verdict.unavailable(error.cause, error.remedy)
        self.verdict = unreadable or Verdict.abstained("no schema was found")

    def start(self) -> None:
        return None

    def extend(self, state: None, piece: bytes, /) -> tuple[None, Verdict]:
        return state, self.verdict

    def finish(self, state: None, /) -> Verdict:
        return self.verdict

    def check_start(self, state: None, length_bytes: int, /) -> Verdict:
        return self.verdict
