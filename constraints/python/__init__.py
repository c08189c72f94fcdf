"""The Python language: its constraints, its stubs and where a suggestion ends."""

import keyword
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
from .execution.constraints import Executes, Tests
from .notebook import cell_as_python
from .outline import outline
from .results import RESULT_SYNTAX
from .stubs import STUBS
from .syntax.compiler import FUNCTIONS
from .syntax.layout import HEADER, LAYOUT, LEXICON
from .syntax.lowering import GRAMMAR
from .syntax.window import PythonWindow
from .types.program import PythonProgram

_PROSE = Prose({word.lower() for word in (*keyword.kwlist, *keyword.softkwlist, "type")})
STRINGS = StringSyntax(GRAMMAR, LEXICON, r"(?<!\\)\n|;", HEADER, has_docstrings=True)

_CODE = Language(
    name="python",
    aliases=("py", "python3", "python2", "pyi", "ipython"),
    suffixes=(".py", ".pyi", ".pyw"),
    constraints={
        "syntax": lambda site: Syntax(GRAMMAR, PythonWindow(site)),
        "types": partial(Types, PythonProgram),
        "signature": partial(Signature, LEXICON, FUNCTIONS),
        "no-hard-coding": partial(NoHardCoding, RESULT_SYNTAX, STUBS.examples),
        "no-comments": partial(NoComments, LEXICON, has_docstrings=True),
        "no-explanations": partial(NoExplanations, LEXICON, _PROSE),
        "executes": Executes,
        "tests": Tests,
    },
    ending=partial(LineEnding, LEXICON, LAYOUT),
    headers=partial(enclosing_headers, LEXICON, HEADER),
    outline=outline,
    stubs=STUBS,
    doctor_checks=doctor_checks,
    lexicon=lambda site: LEXICON,
    read_cell=cell_as_python,
)
PYTHON = with_sql_in_strings(_CODE, STRINGS)
