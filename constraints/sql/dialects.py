"""The dialects of SQL: how each is lexed, and the verdicts for text on which they differ."""

import re
from functools import cache

from ...engine import Outcome, Verdict
from ..language import Site
from ..lexical.lexicon import Lexicon, Literal, line_comment
from .project_dialect import Choice, project_dialect

DIALECTS = (
    *("auto", "sqlite", "postgres", "mysql", "tsql", "bigquery", "athena", "clickhouse"),
    *("databricks", "doris", "dremio", "drill", "druid", "duckdb", "dune", "exasol", "fabric"),
    *("hive", "materialize", "oracle", "presto", "redshift", "risingwave", "singlestore"),
    *("snowflake", "solr", "spark", "spark2", "starrocks", "tableau", "teradata", "trino"),
)
_WORDS = """
    add all alter and as asc begin between by case cast check collate column commit constraint
    create cross database declare default delete desc distinct drop else end except exec execute
    exists for foreign from full function grant group having if in index inner insert intersect
    into is join key left like limit merge not null offset on or order outer over partition
    primary procedure references replace return revoke right schema select set table then to
    trigger union unique update use using values view when where while with
"""
KEYWORDS = frozenset(_WORDS.split())

OPAQUE = "ǃ"
"""A letter that no real name has. A name that holds it may stand for anything."""
PLACEHOLDER = re.compile(r"\{|%s\b|%\(|&\w|:['\"]")
"""A template or parameter that a client fills in before any database sees it."""
UNSURE = Verdict.abstained("the dialect or a template decides how this reads")
_PENALTY_LOGW = -2.0

_TEMPLATES = (
    Literal("{{", "}}", r"[^}]+|\}(?!\})"),
    Literal("{%", "%}", r"[^%]+|%(?!\})"),
    Literal("{#", "#}", r"[^#]+|#(?!\})", is_comment=True),
)
_COMMENTS = (line_comment("--"), Literal("/*", "*/", r"[^*]+|\*(?!/)", is_comment=True))
_BACKTICKS = Literal("`", "`", r"[^`\n]+")
_SQUARE = Literal("[", "]", r"[^\]\n]+|\]\]")
_DOLLARS = (
    Literal("$$", "$$", r"[^$]+|\$(?!\$)", guard=r"(?<![\w$]\$\$)"),
    Literal(
        "$", "$", r"(?<=\$)\w+\$(?:[^$]+|\$(?!\w+\$))*+(?:\$\w+)?", r"(?<!\w\$)(?=[^\W\d]\w*\$)"
    ),
)


def _plain(quote: str) -> Literal:
    return Literal(quote, quote, f"[^{quote}]+|{quote * 2}")


def _escaped(quote: str, guard: str = "") -> Literal:
    return Literal(quote, quote, rf"[^\\{quote}]+|\\.?|{quote * 2}", guard)


def _either(quote: str) -> Literal:
    """A backslash escapes the quote unless that looks like the string's end, as in `'C:\\', `."""
    return Literal(quote, quote, rf"[^\\{quote}]+|\\\\|\\{quote}(?![\s,;)|])|\\|{quote * 2}")


def _triple(quote: str) -> Literal:
    return Literal(quote * 3, quote * 3, rf"[^\\{quote}]+|\\.?|{quote}(?!{quote * 2})")


_E_STRING = _escaped("'", guard=r"(?<=\b[eE]')")
_LITERALS = {
    "sqlite": (_plain("'"), _plain('"'), _BACKTICKS, _SQUARE),
    "tsql": (_plain("'"), _plain('"'), _SQUARE),
    "postgres": (_E_STRING, _plain("'"), _plain('"'), *_DOLLARS),
    "mysql": (_escaped("'"), _escaped('"'), _BACKTICKS, line_comment("#")),
    "bigquery": (*map(_triple, "'\""), *map(_escaped, "'\""), _BACKTICKS, line_comment("#")),
    "auto": (_E_STRING, *map(_either, "'\""), _BACKTICKS, *_DOLLARS, line_comment("#", "(?= )")),
}
_AMBIGUOUS = r"""\\['"]|'''|"{3}|#(?![\w>#-])|\[[^\[\]\n]*['(]|\b[qQ]'|(?<!:)//|\$\w*\$"""
_UNAMBIGUOUS = r"""--[^\n]*|/\*.*?\*/|\{#.*?#\}|(?P<q>['"`])(?:(?!(?P=q))[^\\]|\\[^'"`])*+(?P=q)"""
"""Strings and comments that end at the same place in every dialect, whatever they hold."""
_EITHER = re.compile(f"(?P<ambiguous>{_AMBIGUOUS})|{_UNAMBIGUOUS}", re.DOTALL)


def dialect_of(site: Site) -> str:
    return dialect_choice(site).dialect


def dialect_choice(site: Site) -> Choice:
    """The dialect in the settings, or else the one that the project's files tell."""
    dialect = site.options.get("dialect", "auto")
    is_set = dialect != "auto"
    return (
        Choice(dialect, "`sql.dialect`") if is_set else project_dialect(site.path, site.workspace)
    )


def lexes_unambiguously(source: str, dialect: str) -> bool:
    """False if a template has branches, or if the dialect is unknown and would matter."""
    is_known = dialect != "auto" and dialect in _LITERALS
    doubts = (it["ambiguous"] for it in _EITHER.finditer(source))
    return "{%" not in source and (is_known or not any(doubts))


def lexicon_for(site: Site) -> Lexicon:
    return lexicon_of(dialect_of(site))


@cache
def lexicon_of(dialect: str) -> Lexicon:
    literals = _LITERALS.get(dialect, _LITERALS["auto"])
    return Lexicon((*_TEMPLATES, *_COMMENTS, *literals), barrier=";")


def penalty(reason: str) -> Verdict:
    """Rank a text lower that is most likely wrong, though some database may take it."""
    return Verdict(Outcome.ABSTAINED, _PENALTY_LOGW, reason)
