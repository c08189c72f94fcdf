"""SQL within other text: in a Python or Rust string, or in the `$$` body of a routine.

A `Host` (excerpt.py) finds the queries that a suggestion has a part in, and gives each as plain
SQL. `constraint.py` then checks it as if it stood in a file of its own.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ....engine import Constraint, Ending
from ...language import Language, Site
from ...lexical.cursor_context import cursor_context
from ...strings import StringSyntax
from ..catalog import sql_site
from ..doctor import provenance
from ..schema import schema
from ..syntax.window import syntax
from .constraint import EmbeddedSchema, EmbeddedSyntax, Layered
from .ending import QueryEnding
from .excerpt import Host
from .preamble import schema_comments
from .routines import Routines
from .strings import Strings


def with_sql_in_strings(language: Language, strings: StringSyntax) -> Language:
    """The language, with SQL's checks in its strings, and the schema in the prompt near them."""
    preamble = partial(schema_comments, strings, language.line_comment)
    hosting = _hosting(language, partial(Strings, strings))

    def provenance_in_query(site: Site) -> str:
        return provenance(sql_site(site, "")) if Strings(strings, site).queries("") else ""

    return replace(hosting, preamble=preamble, provenance=provenance_in_query)


def with_sql_in_routines(language: Language) -> Language:
    return _hosting(language, Routines)


def _hosting(language: Language, host: Callable[[Site], Host]) -> Language:
    own = language.constraints

    def layered_syntax(site: Site) -> Constraint[Any]:
        return Layered(own["syntax"](site), EmbeddedSyntax(host(site), syntax))

    def layered_schema(site: Site) -> Constraint[Any]:
        inner = EmbeddedSchema(host(site), partial(schema, is_embedded=True))
        return Layered(own["schema"](site), inner) if "schema" in own else inner

    def ending(site: Site) -> Ending:
        near = cursor_context(language.lexicon(site), site)
        return QueryEnding(language.ending(site), host(site), near)

    constraints = {**own, "syntax": layered_syntax, "schema": layered_schema}
    return replace(language, constraints=constraints, ending=ending)
