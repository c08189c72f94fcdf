"""What is found out about a statement's names, and the look-ups that tables and columns share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

from sqlglot import exp

from ..catalog import Table, fold
from .knowledge import Knowledge
from .lookalikes import BUILT_IN_COLUMNS
from .parsing import OPAQUE, span, spelling
from .scopes import Scopes

_MAX_HINT_CANDIDATES = 200


@dataclass(frozen=True)
class Fault:
    reason: str
    start: int
    end: int
    """The span of the name that is at fault."""
    is_final: bool = False
    """No further table in the FROM clause can mend it."""
    is_curable: bool = True
    """Some other FROM clause would have been right for it. A misspelt column is not curable."""


class Findings:
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self.scopes = Scopes(knowledge)
        self.faults: list[Fault] = []
        self.guesses: list[Fault] = []
        """Tables that may live elsewhere, though nothing says so."""
        self.names_a_table = False
        self.is_thorough = True
        """Every name could be looked up."""

    def check_member(
        self, name: exp.Expr, tables: Sequence[Table], owner: str, *, is_final: bool = True
    ) -> None:
        """`name` must be a column of one of the tables that go by the name of `owner`."""
        key = name.name.lower()
        if not isinstance(name, exp.Identifier) or key in BUILT_IN_COLUMNS or OPAQUE in key:
            return
        if spellings := [it.columns[key].spelling for it in tables if key in it.columns]:
            self.check_case(name, spellings)
        elif any(it.is_open for it in tables):
            self.is_thorough = False
        else:
            reason = f"{owner} has no column {name.name}{hint(key, columns_of(tables).values())}"
            is_curable = key in self.knowledge.columns
            self.faults += fault_at(name, reason, is_final=is_final, is_curable=is_curable)

    def check_case(self, name: exp.Expr, spellings: Sequence[str]) -> None:
        """PostgreSQL reads a name in lower case unless it is quoted."""
        is_postgres = self.knowledge.dialect == "postgres"
        if is_postgres and _as_postgres(spelling(name)) not in map(_as_postgres, spellings):
            reason = f"{spelling(name)} does not exist. Write it as {spellings[0]}"
            self.faults += fault_at(name, reason, is_curable=False)


def fault_at(name: exp.Expr, reason: str, **kind: bool) -> list[Fault]:
    """Empty for a name that is not in the text."""
    return [Fault(reason, *place, **kind)] if (place := span(name)) else []


def columns_of(tables: Iterable[Table]) -> dict[str, str]:
    """Their spellings, by key."""
    return {key: it.spelling for table in tables for key, it in table.columns.items()}


def hint(key: str, spellings: Iterable[str]) -> str:
    known = {fold(it): it for it in islice(spellings, _MAX_HINT_CANDIDATES)}
    return "".join(f". Did you mean {known[it]}?" for it in get_close_matches(key, known, n=1))


def _as_postgres(spelt: str) -> str:
    return spelt[1:-1] if spelt.startswith('"') else fold(spelt)
