"""What can be wrong with a grammar."""


class GrammarError(Exception):
    """A grammar cannot be used. The message names it and, where there is one, the line at fault."""

    def __init__(self, problem: str, line: int | None = None, source: str = "") -> None:
        super().__init__(problem)
        self.problem, self.line, self.source = problem, line, source

    def __str__(self) -> str:
        place = f"{self.source}, line {self.line}" if self.line else self.source
        return f"{place}: {self.problem}"


class Unsatisfiable(GrammarError):
    """The grammar is well formed, and no text matches it."""
