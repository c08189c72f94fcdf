"""Find the statements that a suggestion is a part of, and parse them, whole or in part."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from sqlglot import Dialect, ErrorLevel, exp

from ...lexical.brackets import closing, unpaired
from ...lexical.cursor_context import CursorContext, with_typed
from ..dialects import DIALECTS, OPAQUE
from ..syntax.layout import statement_starts
from ..syntax.parsers import MAJOR_DIALECTS, SQLC_MACRO, bounded_parser

_TEMPLATE = re.compile(r"(?s)\{\{.*?\}\}|\{#.*?#\}")
_RELATION = re.compile(
    r"""\{\{-?\s*(?:ref\s*\(|source\s*\(\s*["']\w+["']\s*,)\s*["']\w+["']\s*\)\s*-?\}\}"""
)
"""dbt's name for a table. It keeps its words, by which `name_of` knows it again."""
_TAG = re.compile(r"(?s)\{%.*?%\}")
_BRANCHING = re.compile(
    r"\{%[-+]?\s*+(?:endif\W*if\b|(?!(?:end)?(?:if|for)\b|do\b|set\b[^%=]*=)"
    r"|if\b[^%]*%\}\s*(?i:,\s*\w+\s*\{%|(?:\w+\s+){0,2}join\b))"
)
"""A Jinja tag that offers alternatives, may add a table, or holds text that is not the query's."""
_PLACEHOLDER = re.compile(
    r"""\$?\{[\w.:]*\}|(?<![\w)])%(?:\(\w+\))?s\b|(?<![\w:\])"]):(?:\w+|"~*")"""
    r"|(?<![\w@<])@+\w+|(?<![\w&])&&?[^\W\d]\w*|(?<![\w$])\$\w+|\?\d+"
    f"|{SQLC_MACRO}"
)
_HINTS = {
    "bigquery": re.compile(r"`[^`]*\.[^`]*`"),
    "mysql": re.compile(r"(?i)`|\bpartition\s*\(|\bselect\s+(?:sql_|straight_join|high_priority)"),
    "tsql": re.compile(r"(?i)(?<![\w\])])\[[^\W\d]|\btop\s*[\d(]|\bapply\b|\s#\w"),
}
_TOKEN = re.compile(r'(?i)\b(?:group|order)\s+by\b|(?:[\w@#$]+|"~*"?|\.)+|\S')
_VERBS = ("select", "update", "delete", "insert", "merge")
_NO_VERB_AFTER = ("for", "do", "key", "then", "on")
_AFTER_FROM = ("where", "group", "order", "having", "limit", "qualify", "returning")


def made_opaque(source: str, code: str) -> str:
    """Replace each template and bind parameter with a name of its length. `code` is masked."""
    letters = list(source)
    first_word = re.search(r"\w|\Z", code)
    for found in _TEMPLATE.finditer(source):
        start, end = found.span()
        is_literal = code[start] == '"'
        if is_literal or found[0].startswith("{#"):
            is_name = is_literal and first_word and first_word.start() < start
            letters[start:end] = (OPAQUE if is_name else " ") * (end - start)
            if is_name and _RELATION.fullmatch(found[0]):
                letters[start:end] = re.sub(r"\W", OPAQUE, found[0])
    for found in _PLACEHOLDER.finditer(code):
        letters[found.start() : found.end()] = OPAQUE * len(found[0])
    return "".join(letters)


def parse(statement: str, dialect: str) -> exp.Expr | None:
    """Parse a whole statement. None unless some likely dialect reads all of it."""
    parses = (_parse(statement, it, ErrorLevel.RAISE) for it in _dialects(statement, dialect))
    return next((tree for tree, chars in parses if tree and chars == len(statement)), None)


def parse_prefix(prefix: str, dialect: str) -> tuple[exp.Expr | None, int]:
    """The best tree that can be had, and the offset of the first error."""
    return _parse(prefix, next(_dialects(prefix, dialect)), ErrorLevel.IGNORE)


def span(node: exp.Expr) -> tuple[int, int] | None:
    """A name's offsets in the source. None for one that the parser made up."""
    return (node.meta["start"], node.meta["end"] + 1) if "start" in node.meta else None


def spelling(name: exp.Expr) -> str:
    return f'"{name.name}"' if name.args.get("quoted") else name.name


def _dialects(statement: str, dialect: str) -> Iterator[str]:
    if dialect != "auto" and dialect in DIALECTS:  # A server may be of a kind that sqlglot lacks.
        yield dialect
    else:
        hinted = [name for name, hint in _HINTS.items() if hint.search(statement)]
        yield from dict.fromkeys([*hinted, *MAJOR_DIALECTS, "sqlite"])


def _parse(source: str, name: str, level: ErrorLevel) -> tuple[exp.Expr | None, int]:
    dialect = Dialect.get_or_raise(name)
    parser = bounded_parser(dialect, source, error_level=level, error_message_context=len(source))
    try:
        tree, *others = parser.parse(dialect.tokenize(source), source)
    except Exception:  # On odd input it also fails with errors that are not its own.
        return None, 0
    if any(others) or isinstance(tree, exp.Command):
        return None, 0
    errors = (len(it["start_context"]) for error in parser.errors for it in error.errors)
    return tree, min(errors, default=len(source))


@dataclass(eq=False)
class Query:
    start: int
    outer: "Query | None"
    has_from: bool
    """True from the start for a statement that names its table first."""
    tables: list[range] = field(default_factory=list)
    """The span of each name in FROM's list and after JOIN, with its alias."""
    from_ends_at: int | None = None
    """The offset of what ends its FROM clause, or rules one out."""
    end: int | None = None

    @property
    def has_all_tables(self) -> bool:
        """Are all the tables known that a column in it may come from?"""
        return self.from_ends_at is not None and (self.outer is None or self.outer.has_all_tables)

    def close(self, offset: int) -> None:
        self.end = offset
        if self.from_ends_at is None:
            self.from_ends_at = offset


def queries_in(code: str) -> list[Query]:
    """Find the queries of one masked statement, in order, without a parser."""
    found: list[Query] = []
    nest: list[Query | None] = [None]  # For each open bracket, the query that it holds.
    previous, tables_from = "", None
    for token in _TOKEN.finditer(code):
        word, at, query = token[0].lower().split()[0], token.start(), nest[-1]
        if word == "(":
            nest.append(None)
        elif word in (")", ";"):
            for ended in filter(None, nest[-1:] if word == ")" else nest):
                ended.close(at)
            nest = (nest[:-1] if word == ")" else []) or [None]
        elif word == "select" or (word in _VERBS and previous not in _NO_VERB_AFTER):
            if query:
                query.close(at)
            outer = next(filter(None, reversed(nest[:-1])), None)
            found.append(Query(at, outer, has_from=word != "select"))
            nest[-1] = found[-1]
        elif query and query.from_ends_at is None:
            if word == "from" and previous != "distinct":
                query.has_from = True
            if word in _AFTER_FROM and query.has_from and previous != "for":
                query.from_ends_at = at
            elif query.has_from and previous in ("from", "join", ","):
                query.tables.append(range(at, token.end()))
                tables_from = at
            elif tables_from is not None and word not in ("on", "using") and query.tables:
                query.tables[-1] = range(tables_from, token.end())
        if word in ("on", "using", "join", "(", ")", ","):
            tables_from = None
        previous = word
    return found


def query_at(queries: list[Query], offset: int) -> Query | None:
    """The innermost query around the offset."""
    started = (it for it in reversed(queries) if it.start <= offset)
    return next((it for it in started if it.end is None or offset <= it.end), None)


@dataclass(frozen=True)
class Statement:
    source: str
    code: str
    """The source, with its strings and comments masked."""
    cursor: int
    """Where the suggestion starts. Below 0 if it started in an earlier statement."""
    end: int
    """Where the suggestion ends."""
    goes_on: bool = False
    """More lines are to follow the suggestion."""
    is_embedded: bool = False
    """It is part of a program, which may add clauses to it, and functions to the database."""

    @cached_property
    def opaque(self) -> str:
        return made_opaque(self.source, self.code)

    @cached_property
    def queries(self) -> list[Query]:
        """Its queries, as if it ended where its text does, unless it is known to go on."""
        if self.is_open:
            return queries_in(self.code)
        return queries_in(f"{self.code.rstrip().removesuffix(';').rstrip()};")

    @cached_property
    def closers(self) -> str:
        """The closing brackets that the user has yet to type."""
        return closing(unpaired(self.code)[1])

    @property
    def is_open(self) -> bool:
        return self.goes_on or bool(self.closers)

    @property
    def is_terminated(self) -> bool:
        return self.code.rstrip().endswith(";")

    @property
    def is_fragment(self) -> bool:
        return self.is_embedded and not self.is_terminated

    @property
    def is_mid_line(self) -> bool:
        return bool(self.code[self.end :].partition("\n")[0].strip())

    @property
    def is_in_progress(self) -> bool:
        """Will the user add to it? Likely, if it has several lines or the cursor is in mid-line."""
        above, rest = self.code[: max(0, self.cursor)], self.code[self.end :]
        if self.is_terminated and not rest.strip():
            return False
        has_lines = "\n" in above.lstrip() or "\n" in rest.rstrip()
        may_grow = self.is_open or self.is_fragment
        return has_lines or may_grow or (self.is_mid_line and not self.is_terminated)

    def as_far_as_typed(self) -> "Statement":
        """Cut off the statement below, which an open bracket makes a part of this one."""
        if not self.closers:
            return self
        letters = list(self.code)
        for opener in unpaired(self.code)[1]:
            letters[opener.offset] = " "
        below = (it for it in statement_starts("".join(letters)) if it > self.end)
        stop = len(self.code[: next(below, None)].rstrip().removesuffix(";"))
        stop = max(stop, self.end)
        return replace(self, source=self.source[:stop], code=self.code[:stop])

    def to_be_continued(self) -> "Statement":
        """Cut off what follows the suggestion, since lines yet to be written come between."""
        head = replace(self, source=self.source[: self.end], code=self.code[: self.end])
        return replace(head, goes_on=not head.is_terminated)

    def is_suggested(self, start: int, end: int) -> bool:
        """Did the suggestion write any of the span?"""
        return max(start, self.cursor) < min(end, self.end)


def _without_tags(source: str, code: str) -> tuple[str, str]:
    """Blank Jinja's tags, if the text is then the query with all its optional parts."""
    if "{%" not in source or _BRANCHING.search(source):
        return source, code
    blanked = list(source), list(code)
    for tag in _TAG.finditer(source):
        for letters in blanked if code[tag.start()] == '"' else ():
            letters[tag.start() : tag.end()] = " " * len(tag[0])
    return "".join(blanked[0]), "".join(blanked[1])


def statements(near: CursorContext, text: str) -> list[Statement]:
    """Split into the statements that `text` touches. The last has the text after the cursor."""
    here, first = with_typed(near, text), statement_starts(near.code)[-1]
    whole = _without_tags(here.before + near.after, here.code + here.code_after)
    source, code = (it[first:] for it in whole)
    cursor, end = len(near.before) - first, len(here.before) - first
    code = code[: code.find(";", end) + 1 or None]
    return [
        Statement(source[start:stop], code[start:stop], cursor - start, end - start)
        for start, stop in pairwise([*statement_starts(code), len(code)])
        if start < max(end, cursor + 1) and stop >= cursor
    ] or [Statement("", "", 0, 0)]
