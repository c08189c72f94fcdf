"""Rust as a language: its constraints, which use tree-sitter, rust-analyzer and rustc."""

from functools import partial

from ..endings.line import LineEnding
from ..hard_coding import NoHardCoding
from ..language import Language
from ..lexical.headers import enclosing_headers
from ..prose import NoComments, NoExplanations, Prose
from ..signature import Signature
from ..sql.embedded import with_sql_in_strings
from ..strings import StringSyntax
from ..syntax import Syntax
from ..types import Types
from .doctor import doctor_checks
from .execution.constraints import Compiles, Executes, Tests
from .outline import outline
from .parser import GRAMMAR
from .results import RESULT_SYNTAX
from .stubs import STUBS
from .syntax import FUNCTIONS, HEADER, LAYOUT, LEXICON, RustWindow
from .types.program import RustProgram

# In code, only these keywords follow a capitalised first word. Macros take any words.
_PROSE = Prose({"as", "dyn", "else", "for", "if", "in", "let", "where"}, free_form=r"!(?: *\w+)?")
STRINGS = StringSyntax(GRAMMAR, LEXICON, r"[;{}]", HEADER)

_CODE = Language(
    name="rust",
    aliases=("rs",),
    suffixes=(".rs",),
    constraints={
        "syntax": lambda site: Syntax(GRAMMAR, RustWindow(site)),
        "types": partial(Types, RustProgram),
        "signature": partial(Signature, LEXICON, FUNCTIONS),
        "no-hard-coding": partial(NoHardCoding, RESULT_SYNTAX, STUBS.examples),
        "no-comments": partial(NoComments, LEXICON),
        "no-explanations": partial(NoExplanations, LEXICON, _PROSE),
        "compiles": Compiles,
        "executes": Executes,
        "tests": Tests,
    },
    ending=partial(LineEnding, LEXICON, LAYOUT),
    headers=partial(enclosing_headers, LEXICON, HEADER),
    lexicon=lambda site: LEXICON,
    outline=outline,
    stubs=STUBS,
    superseded_by={"types": "compiles"},  # rust-analyzer would reject bodies that rustc can mend.
    doctor_checks=doctor_checks,
    line_comment="//",
)
RUST = with_sql_in_strings(_CODE, STRINGS)
