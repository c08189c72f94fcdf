"""Judge the names of one statement. Only the errors that the suggestion causes count."""

import re
from dataclasses import replace

from ....engine import Verdict
from ..dialects import penalty
from ..syntax.parsers import worst
from .name_resolution import NameResolver, SemanticError, TooComplex
from .parsing import Statement, parse, query_at
from .symbol_table import SymbolTable
from .trial_compile import sqlite_verdict

_UNPARSED, _NO_FROM = "the statement cannot be parsed", "the query has no FROM clause yet"
_MORE_TABLES = "more tables may come before the statement ends"
TOO_EARLY = (_UNPARSED, _NO_FROM, _MORE_TABLES)
"""The reasons to abstain that any unfinished statement may give."""
_FIELD = re.compile(r"(?<!\$)\{[^\W\d]\w*\}")


def resolve(statement: Statement, symbols: SymbolTable) -> NameResolver | None:
    """Resolve the statement's names, if it parses. Raises `TooComplex`."""
    closed = f"{statement.opaque}\n{statement.closers}"
    # Common table expressions parse only with the query that they lead up to.
    wholes = [closed, f"{closed} SELECT 1"] if statement.is_open else [statement.opaque]
    tree = next(filter(None, (parse(it, symbols.dialect) for it in wholes)), None)
    return NameResolver(tree, symbols) if tree else None


def judge_names(statement: Statement, symbols: SymbolTable) -> Verdict:
    statement = statement.as_far_as_typed()
    try:
        resolved = resolve(statement, symbols)
    except TooComplex as error:
        return Verdict.abstained(str(error))
    verdicts = []
    if resolved is None:
        verdicts.append(Verdict.abstained(_UNPARSED))
    else:
        verdicts += [_weigh(error, statement, symbols) for error in resolved.errors]
        written = (it for it in resolved.warnings if statement.is_suggested(it.start, it.end))
        verdicts += [penalty(it.reason) for it in written]
        if not resolved.is_complete:
            verdicts.append(Verdict.abstained("the schema does not have all that it names"))
        elif not _is_checked(statement, resolved):
            verdicts.append(Verdict.abstained())
    if not symbols.is_template:  # Else a name in braces would be a way around every check.
        for field in _FIELD.finditer(statement.code):
            if statement.is_suggested(*field.span()):
                verdicts.append(penalty(f"nothing in the file says that {field[0]} is filled in"))
    if not (statement.closers or (resolved and resolved.errors)):
        verdicts.append(sqlite_verdict(statement, symbols))
    return worst(verdicts)


def _is_checked(statement: Statement, resolved: NameResolver) -> bool:
    """Did the suggestion write a name that was found, or some code in a query that has one?"""
    if any(statement.is_suggested(*it) for it in resolved.found):
        return True
    written = statement.code[max(0, statement.cursor) : statement.end]
    return bool(resolved.found and resolved.has_query and written.strip(' \t\n"~'))


def rejection(error: SemanticError, statement: Statement) -> Verdict:
    """Reject at the error's byte offset within the statement's suggested part."""
    written = statement.source[max(0, statement.cursor) : max(0, error.start)]
    return Verdict.rejected(error.reason, len(written[: statement.end - statement.cursor].encode()))


def _doubt(error: SemanticError, statement: Statement) -> Verdict:
    return replace(penalty(error.reason), byte_offset=rejection(error, statement).byte_offset)


def is_caused(error: SemanticError, statement: Statement) -> bool:
    """Did the suggestion write the name, or give it the wrong tables, or leave it without any?"""
    if statement.is_suggested(error.start, error.end):
        return True
    query = query_at(statement.queries, error.start)
    if query is None or not error.depends_on_from:
        return False
    if any(statement.is_suggested(it.start, it.stop) for it in query.tables):
        return True
    from_end = query.from_ends_at
    if error.is_final or from_end is None:
        return False
    return statement.cursor <= from_end < statement.end or from_end == statement.end == query.end


def _weigh(error: SemanticError, statement: Statement, symbols: SymbolTable) -> Verdict:
    if not is_caused(error, statement):
        return Verdict.abstained(f"the statement had an error already ({error.reason})")
    if error.may_be_outer and statement.is_fragment:
        return _doubt(error, statement)
    query = query_at(statement.queries, error.start)
    if error.is_final or query is None or not statement.is_in_progress:
        return rejection(error, statement)
    is_in_from = query.has_from and query.from_ends_at is None
    if statement.is_open and not query.has_all_tables and (error.depends_on_from or is_in_from):
        return Verdict.abstained(_MORE_TABLES)
    if not query.has_from:  # Until it comes, a column need only be in some table.
        if error.depends_on_from:
            return Verdict.abstained(_NO_FROM)
        is_block = statement.goes_on or "\n" in statement.code[error.end : statement.end]
        may_be_derived = (is_block or statement.is_fragment) and not statement.is_terminated
        is_unsure = may_be_derived or symbols.is_partial
        return _doubt(error, statement) if is_unsure else rejection(error, statement)
    is_open = (query.from_ends_at or 0) >= statement.end and not statement.is_mid_line
    is_users = not statement.is_suggested(error.start, error.end)
    may_be_joined = error.depends_on_from and not statement.code[statement.end :].strip()
    is_mendable = is_open and (is_users or may_be_joined)
    return _doubt(error, statement) if is_mendable else rejection(error, statement)
