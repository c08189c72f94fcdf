"""Find the queries in the `$$` body of a function, a procedure or a `DO` block."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from ...language import Site
from ...lexical.brackets import unpaired
from ...lexical.cursor_context import CursorContext, cursor_context, with_typed
from ..dialects import KEYWORDS, OPAQUE, lexicon_for, lexicon_of
from ..syntax.layout import continues
from .excerpt import Excerpt, Query

_TAG = re.compile(r"\$(?:[^\W\d]\w*)?\$")
_HEADER = re.compile(
    r"(?is)\b(?:create\s+(?:or\s+replace\s+)?(?:function|procedure)\b.*\bas"
    r"|do(?:\s+language\s+\S+)?)\s*\Z"
)
_LANGUAGE = re.compile(r"""(?i)\blanguage\s+['"]?(\w+)""")
_BLOCK_START = re.compile(r"(?i)\s*(?:<<|(?:declare|begin|select|with|insert|update|delete)\s)")
_QUERY_START = re.compile(
    r"(?i)(?:\A|[;(]|>>|\b(?:begin|then|else|loop|query|in|for|is))\s*+"
    r"(?=(?:select|perform|insert|update|delete|merge|with)\s|(create|alter|drop|grant|revoke)\s)"
)
_PROCEDURAL = re.compile(
    r"(?i)\s*(?:(?:elsif|exception|return|if|raise|perform|for|foreach|while|loop|exit|get)\s"
    r"|(?:end\s+(?:if|loop)|elsif|exception)\b|\S+\s*:=)"
)
_PARAMETER = re.compile(
    r'(?i)[(,]\s*(?:(?:in|out|inout|variadic)\s+)*+(\w+|"~*")\s+(?!with(?:out)?\b)[\w"]'
)
_DECLARATIONS = re.compile(r"(?is)\bdeclare\b(.*?)(?:\bbegin\b|\Z)")
_LOOP_VARIABLE = re.compile(r"(?i)\bfor(?:each)?\s+(\w+)\s+(?:in|slice)\b|<<(\w+)>>")
_LINE_BREAK = re.compile(r"\n(?=[ \t]*\S)")
_ROW_FIELD = re.compile(r"(?<![\w.])(\w+)\.(\w*)(?![\w*\"])")
_ROW_TYPE = re.compile(r"(?i)\b(\w+)\s+([\w.]+)\s*%\s*rowtype\b")
_BUILT_IN = r"found|sqlstate|sqlerrm|tg_\w+|(?:new|old)(?:_table|_rows|(?!\.))|current\s+of\s+\w+"
"""With the usual names of transition tables, since a trigger is written after its function."""
_TRANSITION_TABLE = re.compile(r"(?i)\b(?:new|old)\s+table\s+(?:as\s+)?(\w+)")
_DYNAMIC_TABLE = re.compile(
    r"(?i)['$]\s*create\s+(?:\w+\s+)?table\s+(?:if\s+not\s+exists\s+)?(\w+)"
)
_TARGETS = (
    r"(?P<insert>\b(?:insert|merge)\s+into\b)"
    r"|(?P<into>\binto\b(?:\s+strict\b)?(?:\s+(?!from\b)[\w.]+(?:\s*,\s*[\w.]*)*)?)"
)


@dataclass(frozen=True)
class _Routine:
    start: int
    header: str
    trigger_tables: frozenset[str]
    """The tables of the triggers nearby that call it."""
    transition_tables: Sequence[str]
    """The names that the triggers nearby give their changed rows."""
    body: Excerpt
    code: str
    """The body, masked."""

    def statements(self) -> Iterator[tuple[int, int, bool]]:
        """The span of each statement of plain SQL in the body, and whether it is a query."""
        at = 0
        while opening := _QUERY_START.search(self.code, at):
            start = opening.end()
            closers = unpaired(self.code, start, f"{self.code};".index(";", start))[0]
            stop = re.compile(r"(?i);|\bloop\b|\Z").search(self.code, start)
            at = closers[0].offset if closers else stop.start() if stop else len(self.code)
            yield start, at, not opening[1]

    def plain_sql(self, start: int, end: int) -> Excerpt:
        """A statement without its INTO clause, and with any variable as a name for anything."""
        names = "|".join([_BUILT_IN, *map(re.escape, self._variables())])
        procedural = rf"(?i){_TARGETS}|(?P<verb>\Aperform\b)|(?<![\w.$])(?:{names})(?![\w$(])"
        code = self.code[start:end]

        def plain(found: re.Match[str]) -> str:
            if found["insert"] or code[found.start()] in "~ ":
                return found[0]
            return "" if found["into"] else "SELECT" if found["verb"] else OPAQUE

        return self.body[start:end].sub(re.compile(procedural), plain)

    def row_fields(self, cursor: int, end: int) -> Iterator[Query]:
        """For each `NEW.name` that is written, or field of a `%ROWTYPE`, a query that names it."""
        rows = {name.lower(): table for name, table in _ROW_TYPE.findall(self.code)}
        if len(self.trigger_tables) == 1:
            rows |= dict.fromkeys(("new", "old"), *self.trigger_tables)
        for field in _ROW_FIELD.finditer(self.code):
            start, stop = (self.start + it for it in field.span(2))
            if (table := rows.get(field[1].lower())) and cursor <= stop and start <= end:
                name = Excerpt(f"{field[2]} ", range(start, stop + 1))
                before, written, after = name.split(cursor, end)
                head = f"SELECT 1 FROM {table} AS {field[1]} WHERE {field[1]}."
                yield Query(head + before, written, after, is_whole=True, is_verbatim=False)

    def _variables(self) -> set[str]:
        header = lexicon_of("postgres").mask(self.header).code
        names = [self.header[slice(*it.span(1))].strip('"') for it in _PARAMETER.finditer(header)]
        names += re.findall(r"(\w+)\s*\(", header)[:1]  # It may qualify a parameter.
        for section in _DECLARATIONS.findall(self.code):
            names += re.findall(r"(?i)(?:\A|;)\s*(?:declare\s+)?(\w+)", section)
            for parameters in re.findall(r"(?i)\bcursor\s*(\(.*)", section):
                names += _PARAMETER.findall(parameters)
        names += ("".join(it) for it in _LOOP_VARIABLE.findall(self.code))
        names += (*self.transition_tables, *_DYNAMIC_TABLE.findall(self.body.sql))
        return {it.lower() for it in names} - (KEYWORDS - {"key", "schema", "index", "function"})


class Routines:
    """The routines' bodies at a site in a file of SQL, as a `Host` of SQL."""

    def __init__(self, site: Site) -> None:
        self._site, self._near = site, cursor_context(lexicon_for(site), site)
        self._may_be_inside = "$" in self._near.before

    def queries(self, text: str) -> list[Query]:
        return _queries(self._near, text) if self._may_be_inside or "$" in text else []

    def is_settled(self, text: str) -> bool:
        return not re.search(r"\$\w*\Z", text)

    def spelled(self, sql: str, text: str) -> str:
        return sql

    def site_of(self, query: Query) -> Site:
        before, near = self._site.before, self._near
        routine_chars = len(near.code) - near.code.rfind(";") - 1
        above = before[: len(before) - routine_chars]
        return replace(self._site, before=f"{above}\n{query.before}", after=query.after)


@lru_cache(maxsize=64)  # Both constraints ask, for each token.
def _queries(near: CursorContext, text: str) -> list[Query]:
    cursor, end = len(near.before), len(near.before + text)
    if (routine := _routine_at(near, text)) is None:
        return []
    found, definitions, offset = [], "", routine.start
    for start, stop, is_query in routine.statements():
        if not is_query:
            definitions += f"{routine.body.sql[start:stop]};\n"
        elif offset + start < end and cursor <= offset + stop:
            typed_stop = _end_of_typing(routine.code, start, end - offset, stop)
            before, written, after = routine.plain_sql(start, typed_stop).split(cursor, end)
            is_ended = typed_stop == stop < len(routine.code)
            is_whole = is_ended and (offset + stop < end or bool(after.strip()))
            found.append(Query(definitions + before, written, after, is_whole))
    found += routine.row_fields(cursor, end)
    return sorted(found, key=lambda it: it.written.origins[-1:] or [len(text)])


def _end_of_typing(code: str, start: int, end: int, stop: int) -> int:
    """Where a statement stops that has no semicolon yet: before a line that is not part of it."""
    for line_break in (it.start() for it in _LINE_BREAK.finditer(code, end, stop)):
        statement, line = code[start:line_break], code[line_break : line_break + 120]
        is_in_case = len(re.findall(r"(?i)\bcase\b", statement)) > len(
            re.findall(r"(?i)\bend\b", statement)
        )
        ends_block = re.match(r"(?i)\s*(?:end|else|when(?!\s+(?:not\s+)?matched))\b", line)
        is_other = _PROCEDURAL.match(line) or (ends_block and not is_in_case)
        if is_other or not continues(statement, line):
            return line_break
    return stop


def _routine_at(near: CursorContext, text: str) -> _Routine | None:
    """The last routine whose body `text` reaches, if that is in SQL or PL/pgSQL."""
    typed = with_typed(near, text)
    source = typed.before + near.after
    first = near.code.rfind(";") + 1
    for tag in _TAG.finditer(typed.before, first):
        header_start = typed.code.rfind(";", 0, tag.start()) + 1
        header = _HEADER.search(typed.code, header_start, tag.start())
        if not header or typed.code[tag.start()] != '"':
            continue
        is_open = (closer := source.find(tag[0], tag.end())) < 0 or _is_opener(source, closer)
        body_end = len(typed.before) + len(near.rest) if is_open else closer
        if body_end < len(near.before):
            continue
        head = source[header.start() : tag.start()]
        language = _LANGUAGE.search(head + ("" if is_open else source[body_end:].partition(";")[0]))
        body = Excerpt.of(source, tag.end(), body_end)
        code = lexicon_of("postgres").mask(body.sql).code
        is_sql = language[1].lower() in ("sql", "plpgsql") if language else _BLOCK_START.match(code)
        if not is_sql:
            return None
        tables = _trigger_tables(head, source), _TRANSITION_TABLE.findall(source)
        return _Routine(tag.end(), head, *tables, body, code)
    return None


def _trigger_tables(header: str, source: str) -> frozenset[str]:
    name = re.escape("".join(re.findall(r"(\w+)\s*\(", header)[:1]))
    call = rf"\bexecute\s+(?:function|procedure)\s+(?:\w+\.)?{name}\s*\("
    trigger = rf'(?i)\btrigger\s[^;$]{{0,500}}?\bon\s+([\w."]+)[^;]{{0,1000}}?{call}'
    return frozenset(re.findall(trigger, source))


def _is_opener(source: str, tag: int) -> bool:
    """Whether a dollar quote starts the next routine's body, as the cursor's is not closed yet."""
    return bool(re.search(r"(?i)\b(?:as|do)\s*\Z", source[max(0, tag - 20) : tag]))
