"""The `types` constraint. Each language supplies a `Program` that its checker can read."""

# ruff: noqa: F401 (re-exports)
from .constraint import Types
from .trial import (
    DOUBT_LOGW,
    UNLIKELY_LOGW,
    DeclaredMembers,
    Program,
    TrialFile,
    TrialFiles,
    TypedStatement,
)
