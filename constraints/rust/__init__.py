"""Rust, judged by its tree-sitter grammar."""

from functools import partial

from ..ending import LineEnding
from ..headers import enclosing_headers
from ..language import Language
from ..syntax import Syntax
from .layout import HEADER, LAYOUT, LEXICON
from .parser import GRAMMAR
from .window import RustWindow

RUST = Language(
    name="rust",
    aliases=("rs",),
    suffixes=(".rs",),
    constraints={"syntax": lambda site: Syntax(GRAMMAR, RustWindow(site))},
    ending=partial(LineEnding, LEXICON, LAYOUT),
    headers=partial(enclosing_headers, LEXICON, HEADER),
)
