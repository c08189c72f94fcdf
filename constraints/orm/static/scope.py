"""Names and their values, each of which is computed when it is first asked for."""

from collections.abc import Callable, Collection
from copy import copy
from enum import Enum
from typing import Any, Self


class Unknown(Enum):
    UNKNOWN = "a value that only running the code would tell"


UNKNOWN = Unknown.UNKNOWN


class Lazy:
    """A value that is computed once. It is `UNKNOWN` to its own computation."""

    def __init__(self, compute: Callable[[], Any]) -> None:
        self._compute: Callable[[], Any] | None = compute
        self._value: Any = UNKNOWN

    def __call__(self) -> Any:
        compute, self._compute = self._compute, None
        if compute:
            try:
                self._value = compute()
            except RecursionError:
                self._value = UNKNOWN
        return self._value


class Scope:
    """It keeps every binding of a name, since an expression is evaluated after later ones."""

    def __init__(self, parent: "Scope | None" = None) -> None:
        self.parent = parent
        self.star_imports: Callable[[str], Any] | None = None
        """What `import *` gives for a name, or `UNKNOWN`."""
        self._bindings: dict[str, list[tuple[int, Lazy]]] = {}
        self._time = 0

    @property
    def names(self) -> Collection[str]:
        return self._bindings.keys()

    def bind(self, name: str, value: Lazy) -> None:
        self._time += 1
        self._bindings.setdefault(name, []).append((self._time, value))

    def now(self) -> Self:
        """A view that does not see later bindings, except those of names that are new by then."""
        return copy(self)

    def binding(self, name: str) -> Lazy | None:
        """The name's latest binding in this scope."""
        bindings = reversed(self._bindings.get(name, ()))
        return next((value for time, value in bindings if time <= self._time), None)

    def own(self, name: str, default: Any = None) -> Any:
        return value() if (value := self.binding(name)) else default

    def lookup(self, name: str) -> Any:
        if value := self.binding(name):
            return value()
        if self.parent:
            return self.parent.lookup(name)
        if later := self._bindings.get(name):  # An annotation may name what is defined below.
            return later[-1][1]()
        return self.star_imports(name) if self.star_imports else UNKNOWN
