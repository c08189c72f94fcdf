"""Tell a string of SQL from prose, by how it starts and by what the program does with it."""

import re

from ...strings import StringExpression, Use
from ..dialects import KEYWORDS, lexicon_of

_LEAD = r"(?:[\s(]|--[^\n]*\n|/\*.*?\*/)*+"
_VERB = r"(?:select|with|insert|replace|update|delete|merge)\s"
# After SELECT, a variable such as `?name` is SPARQL.
_QUERY_START = (
    r"(?:select\s(?!(?:distinct\s)?\?[a-z]|from\b)"
    r"|with\s+(?:recursive\s+)?\S+\s*(?:\([^()]*\)\s*)?as\s*(?:\w+\s+){0,2}\("
    r"|(?:insert(?:\s+or)?(?:\s+\w+)?|replace|merge)\s+into\s|delete\s+from\s"
    r"|update\s+(?:\S+\s+){1,4}set\s)"
)
_DEFINITION = r"(?:create\s+(?:\w+\s+){0,3}(?:table|view)|alter\s+table)\s"
_OTHER_START = (
    r"(?:update|pragma|(?:create|drop)\s+(?:table|view|index|unique|extension|schema|type))\s"
    r"|begin(?:\s+\w+)?;"
)
_RUNNER = (
    r"(?:_?execute\w*|exec_driver_sql|raw|prepare(?:_cached)?|fetch(?:row|val|_?one|_?all)?"
    r"|query_(?:as|scalar|row|map|one|opt|unchecked)\w*|sqlx::query|read_sql\w*)"
)
"""The names of functions that take nothing but a whole query."""
_HOLDER = r"\w*(?i:sql)(?:_\w+)?"
"""The names of variables and other functions that say that they are for SQL."""
_MESSAGE = (
    r"\b(?:_|gettext\w*|e?print(?:ln)?|debug|info|warn(?:ing)?|trace|critical|log|echo|fail|input"
    r"|panic|expect|bail|anyhow|context|help|msg|message|label|title|description|button|prompt)"
    r"|(?:error|exception|warning)(?:::\w+)?"
)
_PATTERN = r"\b(?:re\.\w+|regex::new|(?:starts|ends)_?with|contains|assert\w*)"
_NOT_RUN = re.compile(rf"(?i)(?:{_MESSAGE}|{_PATTERN})\Z")
"""The names of functions and variables whose text is shown to people, or only matched."""
_ENGLISH = re.compile(
    r"(?i)(?<![\w.])(?:an?|the|your|this|these|is not|are|was)\s+([a-z]+)\b(?![.(])"
)
_WORDS_IN_A_ROW = re.compile(r"(?<![\w.])(?=([a-z]+) ([a-z]+) ([a-z]+)\b(?![.(]))")
_SIGN_OF_SQL = re.compile(r"(?is)(?=.*\b(?:from|into|set)\b).*(?:[*=?(_{]|\w\.\w|\bwhere\b|\bby\b)")
_SURE_SIGN_OF_SQL = re.compile(r"\*|= *[?:%$@'{]|\b(?:FROM|INTO|SET)\b|(?i:\bvalues\s*\()")
"""What a sentence that starts with "Select" or "Delete" does not have."""
_NO_PROSE = {*KEYWORDS, "true", "false", "ilike", "nulls", "first", "last", "conflict", "do"}
_NO_PROSE |= {"returning", "recursive", "lateral", "natural", "time", "zone", "skip", "interval"}

MAY_BE_SQL = re.compile(
    r"""["'](?:[\s(]|\\n?)*+(?!(?:Select|Update)\s(?![^"']*\b(?i:from|set)\s))"""
    rf"(?i:--\s|/\*|(?P<query>{_QUERY_START})|{_DEFINITION}|{_OTHER_START})"
)
"""A quick test of source code, which passes wherever a string of SQL starts."""
OPEN_RUNNER = re.compile(r"""\b(?:execute\w*|read_sql\w*|sqlx::query\w*!?)\(\s*\w*#*["']+\Z""")
"""A call that runs SQL, as far as the quote that opens its argument."""


def is_query(sql: str, expression: StringExpression) -> bool:
    """Whether a string is a query, or the start of one."""
    if not (verb := re.match(rf"(?is){_LEAD}({_VERB})", sql)) or _is_only_text(expression):
        return False
    is_capitalised = verb[1].istitle()
    if re.search(rf"\b(?:{_RUNNER}|{_HOLDER})\Z", expression.name) and not is_capitalised:
        return True
    code = lexicon_of("auto").mask(sql[verb.start(1) :]).code
    if not re.match(f"(?i){_QUERY_START}", code) or _is_prose(code):
        return False
    if verb[1].isupper() or (is_run(expression) and not expression.name.endswith("text")):
        return True
    return bool(_SIGN_OF_SQL.match(code) and (verb[1].islower() or _SURE_SIGN_OF_SQL.search(code)))


def is_run(expression: StringExpression) -> bool:
    """Whether a query goes to the database as it is, rather than to something that adds to it."""
    is_runner = re.search(rf"\b(?:{_RUNNER}|text|query)\Z", expression.name)
    return expression.use is Use.ARGUMENT and bool(is_runner)


def is_definition(sql: str, expression: StringExpression) -> bool:
    """Whether a string creates or alters a table, maybe after other statements."""
    has_definition = re.search(rf"(?is)(?:\A|;){_LEAD}{_DEFINITION}", sql)
    return bool(has_definition) and not _is_only_text(expression)


def _is_only_text(expression: StringExpression) -> bool:
    return expression.use in (Use.DOCSTRING, Use.COMPARED) or bool(_NOT_RUN.search(expression.name))


def _is_prose(code: str) -> bool:
    phrases = (it.groups() for it in (*_ENGLISH.finditer(code), *_WORDS_IN_A_ROW.finditer(code)))
    return any(_NO_PROSE.isdisjoint(map(str.lower, words)) for words in phrases)
