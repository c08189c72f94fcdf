"""The members of ORM models, which type checkers do not know: frameworks add them at run time."""

# ruff: noqa: F401 (re-exports)
from .check import ModelCheck
