"""Python, judged by the compiler that runs the server."""

from functools import partial

import tree_sitter
import tree_sitter_python

from ..ending import LineEnding
from ..headers import enclosing_headers
from ..language import Language
from ..syntax import Syntax
from .layout import LAYOUT, LEXICON
from .window import PythonWindow

_GRAMMAR = tree_sitter.Language(tree_sitter_python.language())

PYTHON = Language(
    name="python",
    aliases=("py", "python3", "python2", "pyi", "ipython"),
    suffixes=(".py", ".pyi", ".pyw"),
    constraints={"syntax": lambda site: Syntax(_GRAMMAR, PythonWindow(site))},
    ending=partial(LineEnding, LEXICON, LAYOUT),
    headers=partial(enclosing_headers, LEXICON, r"(?:async +def|def|class)\b"),
)
