"""Partial evaluation of Python source: what its names stand for, without running any of it.

Literals are computed, and the project's own functions are followed. A call of anything else stays
a `Call` with its arguments. Each name is evaluated only when a reader asks for it.
"""

# ruff: noqa: F401 (re-exports)
from .expressions import attribute, evaluate, iterate, returned
from .modules import Modules, parse
from .scope import Scope
from .statements import annotation, run
from .values import (
    UNKNOWN,
    Call,
    Class,
    External,
    Frame,
    Function,
    Generic,
    Member,
    Module,
    Value,
    ancestry,
    is_a,
    is_opaque,
    items_of,
    kinds,
    text_of,
)
