"""Find the SQL in the strings of a Python or Rust file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise

from ...language import Site
from ...lexical.brackets import closing
from ...lexical.cursor_context import CursorContext, cursor_context, with_typed
from ...strings import Part, StringExpression, StringSyntax, Use, expression_at
from ..catalog import sql_site
from ..catalog.programs import additions
from ..catalog.tables import AddColumn, Change, Create
from ..dialects import KEYWORDS, OPAQUE, dialect_of, lexes_unambiguously, lexicon_of
from .elsewhere import frame_tables, imports_another_database
from .excerpt import Excerpt, Query
from .recognition import MAY_BE_SQL, is_definition, is_query, is_run

FIELD = f"{{0{OPAQUE}}}"
"""Stands for any text that the program fills in. It reads as a template, also within quotes."""
MAX_FILE_CHARS = 200_000
"""How far other statements are looked for, on either side of the cursor."""
MAX_OTHER_QUERIES = 30

_FIELD = re.compile(
    r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*+(?:\}|\Z)"
    r"|%%|%(?:\(\w*\))?(?:\d*\.?\d+)?[sdrifbt](?![a-zA-Z])"
    r"|(?i:(?<=\bin )(?:[:@$]\w+|\?))"  # Drivers expand a list that is bound after IN.
)
_LONE_FIELD = re.compile(rf"(?<=\s){re.escape(FIELD)}(?![\w.])")
_CLAUSE = re.compile(r"(?i)\b(?:select|update|into|set|values|from|join|where|by|having|limit)\b")
_VALUE = re.compile(r"\s+[?:$@'\d]")
_ESCAPE = re.compile(r"(?s)\\.")
_ESCAPED = {"n": "\n", "t": "\t", "r": " ", "\n": "", "\\": "\\", '"': '"', "'": "'"}
_UNSETTLED = re.compile(r"(?:\\|\{[^{}\n]*|%(?:\(\w*\)?)?[\d.]*)\Z")
_MAY_BE_SEPARATOR = re.compile(r"""\+\s*(["'])[^"']{0,16}(?:\1(?:\.\w*)?)?\Z""")
"""A short operand, which `.join` may yet follow, as in `+ " AND ".join(conditions)`."""
_WANT_AN_OPERAND = {*KEYWORDS, "ilike", "returning", "interval"} - {"asc", "desc", "null", "end"}
_QUOTE = re.compile(r'(?<!~)"(?=~|")')


@dataclass(frozen=True)
class _Source:
    """Source text in which every string is closed."""

    syntax: StringSyntax
    text: str
    code: str

    def expressions(self, start: int, end: int) -> Iterator[StringExpression]:
        """The expressions of the strings that open in a span."""
        done = 0
        for quote in _QUOTE.finditer(self.code, start, end + 1):
            if done <= (at := quote.start()) < end and (found := self.expression(at)):
                done = max(it.end for it in found.parts if it.start <= at or it.is_literal)
                yield found

    def expression(self, quote: int) -> StringExpression | None:
        return expression_at(self.syntax, self.text, self.code, quote)

    def excerpt(self, expression: StringExpression) -> Excerpt:
        """The string's value, with a `FIELD` for each placeholder and each unknown operand."""
        return Excerpt.joined(map(self._value, expression.parts))

    def _value(self, part: Part) -> Excerpt:
        if not part.is_literal:
            return Excerpt(FIELD, [part.start] * len(FIELD))
        value = Excerpt.of(self.text, part.start, part.end)
        if not part.is_raw:
            value = value.sub(_ESCAPE, lambda it: _ESCAPED.get(it[0][1], FIELD))
        return value.sub(_FIELD, lambda it: it[0][0] if it[0] in ("%%", "{{", "}}") else FIELD)

    def earlier_parts(self, appended: StringExpression) -> list[StringExpression]:
        """The function's strings that a variable holds before `appended`. Empty if not known."""
        headers = re.finditer(rf"(?m)^[ \t]*(?:{self.syntax.header})", self.code[: appended.start])
        start = max((it.start() for it in headers), default=0)
        name = re.escape(appended.name)
        change = re.compile(rf"(?<![\w.]){name}\s*(?:(?::[^=;\n]*)?\+?=(?!=)|\.\s*push)")
        changes = [it.end() for it in change.finditer(self.code, start, appended.start)]
        found: list[StringExpression] = []
        for at, end in reversed([*pairwise(changes)]):
            earlier = next(self.expressions(at, end), None)
            if earlier is None or earlier.name != appended.name:
                break
            found.insert(0, earlier)
            if earlier.use is Use.ASSIGNED:
                return found
        return []


class Strings:
    """The strings at a site, as a `Host` of SQL."""

    def __init__(self, syntax: StringSyntax, site: Site) -> None:
        self._syntax, self._site = syntax, site
        self._near = cursor_context(syntax.lexicon, site)

    def queries(self, text: str) -> list[Query]:
        near = self._near
        is_in_string = near.masked.literal or '"' in text or "'" in text
        if not (is_in_string and (self._is_near_sql or self._may_start_sql(text))):
            return []
        found = _queries(self._syntax, near, text)
        if found and self._is_elsewhere:  # Its dialect is not known.
            return [replace(it, is_verbatim=False) for it in found]
        return found

    def is_settled(self, text: str) -> bool:
        tail = self._near.before[-80:] + text
        return not (_UNSETTLED.search(text) or _MAY_BE_SEPARATOR.search(tail))

    def spelled(self, sql: str, text: str) -> str:
        literal = with_typed(self._near, text).masked.literal
        return sql.replace('"', '\\"') if literal and literal.closer == '"' else sql

    def site_of(self, query: Query) -> Site:
        above = self.other_statements + "USE elsewhere;\n" * self._is_elsewhere
        return sql_site(self._site, above + query.before, query.after)

    @cached_property
    def other_statements(self) -> str:
        """The file's DDL, and then its nearest queries, which show what else there is to query."""
        before, after, near = self._site.before, self._site.after, self._near
        own = next(_touched(self._syntax, near, "")[1], None)
        lead_chars = len(near.before) - (own.start if own else near.line_start)
        above = before[: len(before) - lead_chars]
        rest_chars = f"{near.code_after}\n".index("\n")
        if own and near.closes_literal:
            rest_chars = max(rest_chars, own.end - len(near.before))
        return _statements(self._syntax, above, after[rest_chars:])

    @cached_property
    def _is_elsewhere(self) -> bool:
        dialect = dialect_of(sql_site(self._site, ""))
        return imports_another_database(self._site.before[:MAX_FILE_CHARS], dialect)

    @cached_property
    def _is_near_sql(self) -> bool:
        return bool(MAY_BE_SQL.search(self._near.before))

    def _may_start_sql(self, text: str) -> bool:
        return bool(MAY_BE_SQL.search(self._near.before[-200:] + text + self._near.after[:200]))


def _touched(
    syntax: StringSyntax, near: CursorContext, text: str
) -> tuple[_Source, Iterator[StringExpression]]:
    """The code with `text` in place and nothing left open, and the strings that `text` is in."""
    typed = with_typed(near, text)
    literal, after = typed.masked.literal, near.after
    if literal and not typed.closes_literal:
        after = literal.closer + after
    code = typed.code[: len(typed.before) - len(typed.lead)]
    code += syntax.lexicon.mask(typed.lead + after).code
    source = typed.before + after
    if unclosed := [it for it in typed.unclosed if it.char != "{"]:
        line_end = f"{code}\n".index("\n", len(typed.before))
        source, code = (f"{it[:line_end]}\n{closing(unclosed)}" for it in (source, code))
    start = near.masked.literal_start if near.masked.literal else len(near.before)
    closed = _Source(syntax, source, code)
    return closed, closed.expressions(start, len(typed.before))


@lru_cache(maxsize=64)  # Both constraints ask, for each token.
def _queries(syntax: StringSyntax, near: CursorContext, text: str) -> list[Query]:
    source, expressions = _touched(syntax, near, text)
    found = []
    for expression in expressions:
        earlier = source.earlier_parts(expression) if expression.use is Use.APPENDED else []
        excerpt = Excerpt.joined(map(source.excerpt, [*earlier, expression]))
        excerpt = excerpt.sub(_LONE_FIELD, _as_clause)
        if is_query(excerpt.sql, [*earlier, expression][0]):
            is_passed = is_run(expression) and source.code.startswith((",", ")"), expression.end)
            is_written = with_typed(near, text).masked.literal is None
            before, written, after = excerpt.split(len(near.before), len(near.before + text))
            is_whole = is_passed and (is_written or bool(after.strip()))
            found.append(Query(before, written, after, is_whole, is_verbatim=not earlier))
    return found


def _as_clause(field: re.Match[str]) -> str:
    """Make a field parse that stands where no name can. It holds an operator, or more clauses."""
    head = field.string[max(0, field.start() - 2000) : field.start()].rstrip()
    operand = re.search(r"""(?:\w+|[)?'"}])\Z""", head[-20:])
    if not operand or operand[0].lower() in _WANT_AN_OPERAND:
        return field[0]
    while (outer := re.sub(r"\([^()]*\)", "", head)) != head:
        head = outer
    clause = ["", *_CLAUSE.findall(head)][-1].lower()
    if clause in ("from", "join"):
        return f"CROSS JOIN {FIELD}"
    if clause in ("where", "having") and _VALUE.match(field.string, field.end()):
        return "="
    return field[0] if clause in ("", "select", "update", "into") else f"/*{FIELD}*/"


def statements_in(syntax: StringSyntax, text: str, wanted: slice) -> tuple[list[str], list[str]]:
    """The DDL in a text's strings, and about that slice of their queries, as there may be many."""
    hints = [*MAY_BE_SQL.finditer(text)]
    kept = {*[it for it in hints if it["query"]][wanted]}
    hints = [it for it in hints if it in kept or not it["query"]]
    source = _Source(syntax, text, syntax.lexicon.mask(text).code if hints else "")
    definitions, queries, done = [], [], 0
    for hint in hints:
        first = hint.start() - 2  # A hint may start at the last of three quotes.
        for expression in source.expressions(max(done, first), hint.end()):
            done, sql = expression.end, source.excerpt(expression).sql
            if is_definition(sql, expression):
                definitions.append(sql.replace(FIELD, OPAQUE))
            elif is_query(sql, expression):
                queries.append(sql.partition(";")[0])
    return definitions, queries


@lru_cache(maxsize=8)
def _statements(syntax: StringSyntax, above: str, below: str) -> str:
    """The SQL in a file, as a script that only adds to the schema, since its order is not known."""
    above = above[syntax.lexicon.code_start(above, len(above) - MAX_FILE_CHARS) :]
    ddl, earlier = statements_in(syntax, above, slice(-MAX_OTHER_QUERIES, None))
    more, later = statements_in(syntax, below[:MAX_FILE_CHARS], slice(MAX_OTHER_QUERIES))
    frames = frame_tables(above + below[:MAX_FILE_CHARS])
    more += (f"CREATE TABLE {it} ({OPAQUE})" for it in frames)
    changes = additions(ddl + more, keeps_dropped=True).changes
    queries = filter(_is_closed, [*reversed(later), *earlier])
    return "".join(f"{it}\n;\n" for it in (*map(_as_ddl, changes), *queries))


def _as_ddl(change: Change) -> str:
    """Write an addition so that it overrides nothing, and is not taken for the whole schema."""
    if isinstance(change, AddColumn):
        return f"ALTER TABLE {change.name} ADD {change.column.spelling} {change.column.type}"
    if not isinstance(change, Create):
        return ""
    items = [f"{it.spelling} {it.type}" for it in change.table.columns.values()]
    items += [f"LIKE {it}" for it in change.likes] + [OPAQUE] * change.table.is_open
    return f"CREATE TEMP TABLE IF NOT EXISTS {change.table.name} ({', '.join(items)})"


def _is_closed(sql: str) -> bool:
    """Whether it leaves no quote open, which would swallow the statements after it."""
    return lexicon_of("auto").mask(f"{sql}\n").literal is None and lexes_unambiguously(sql, "auto")
