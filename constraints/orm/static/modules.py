"""Find the module that an import names, in the project or among its installed packages."""

import ast
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

from .statements import run
from .values import External, Module, Value

MAX_STEPS = 30_000
"""The most calls and turns of loops that are followed. Later ones have unknown results."""
MAX_LIBRARY_FILES = 200

_FILE_NAME = "<project>"
_DEFINITION = re.compile(r"\n\n(?=@|class |def |async def )")


class Modules:
    """The modules of one project. Each is read once, when it is first needed."""

    def __init__(
        self, read: Callable[[Path], str | None], roots: Sequence[Path], libraries: Sequence[Path]
    ) -> None:
        """`read` gives a file's text, or None if it is missing or must not be read."""
        self._read, self._roots, self._libraries = read, roots, libraries
        self._modules: dict[Path, Module | None] = {}
        self._steps = 0
        self.give_way: Callable[[], None] = lambda: None
        """Called between small steps of work, for a background thread to pause in."""

    def __iter__(self) -> Iterator[Module]:
        """The modules that have been read so far."""
        return filter(None, [*self._modules.values()])

    def is_own(self, path: Path) -> bool:
        return not any(map(path.is_relative_to, self._libraries))

    def at(self, path: Path) -> Module | None:
        if path not in self._modules:
            self.give_way()
            text = self._read(path)
            self._modules[path] = module = (
                None if text is None else self._module(path, text, parse(text))
            )
            if module and module.tree:
                run(module.tree.body, module.frame, module)
        return self._modules[path]

    def draft(self, path: Path, text: str, cursor: int = 0) -> Module:
        """A module with this text, which the other modules do not see."""
        module = self._module(path, text, _parse_around(text, cursor))
        run(module.tree.body if module.tree else (), module.frame, module)
        return module

    def named(self, dotted: str, importer: Path | None = None) -> Module | None:
        """The module of an absolute import, which may lie beside the importer's top package."""
        above = importer.parents if importer else ()
        inside = (it for it in above if any(map(it.is_relative_to, self._roots)))
        nearby = (it for it in inside if not os.path.exists(it / "__init__.py"))  # noqa: PTH110
        stems = [
            it.joinpath(*dotted.split(".")) for it in (*nearby, *self._roots, *self._libraries)
        ]
        return self._first_of(stems)

    def library_texts(self, package: str) -> Iterator[str]:
        """The source of an installed package's files, which are not parsed."""
        paths = (path for it in self._libraries for path in (it / package).rglob("*.py"))
        for path in islice(paths, MAX_LIBRARY_FILES):
            self.give_way()
            yield self._read(path) or ""

    def _first_of(self, stems: Sequence[Path]) -> Module | None:
        """The first package or module at one of these paths, or else a bare folder there."""
        files = (file for it in stems for file in (it / "__init__.py", Path(f"{it}.py")))
        if module := next(filter(None, map(self.at, files)), None):
            return module
        folder = next(filter(os.path.isdir, stems), None)
        return folder and self._module(folder / "__init__.py", "", parse(""))

    def _load(self, importer: Module, dotted: str, dots: int) -> Value:
        if dots:
            folder = importer.path.parents[min(dots, len(importer.path.parents)) - 1]
            found = self._first_of([folder.joinpath(*dotted.split("."))])
            return found or External("." * dots + dotted)
        is_known = External(dotted).is_known
        return (not is_known and self.named(dotted, importer.path)) or External(dotted)

    def _module(self, path: Path, text: str, tree: ast.Module | None) -> Module:
        return Module(path, text, tree, self.is_own(path), self._load, self._spend)

    def _spend(self) -> bool:
        self.give_way()
        self._steps += 1
        return self._steps <= MAX_STEPS


def parse(text: str) -> ast.Module | None:
    """The syntax tree, or None if the text is not valid in our own version of Python."""
    warnings.filterwarnings("ignore", module=_FILE_NAME)
    try:
        return ast.parse(text, _FILE_NAME)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


_parse_unchanged = lru_cache(maxsize=4)(parse)


def _parse_around(text: str, cursor: int) -> ast.Module | None:
    """Parse the top-level definition at the cursor anew, and the text around it only once."""
    starts = [it.end() for it in _DEFINITION.finditer(text)]
    start = max((it for it in starts if it <= cursor), default=0)
    end = min((it for it in starts if it > cursor), default=len(text))
    own, below = (
        "\n" * text.count("\n", 0, at) + text[at:to] for at, to in [(start, end), (end, None)]
    )
    parts = _parse_unchanged(text[:start]), parse(own), _parse_unchanged(below)
    if not all(parts):  # A string may hold what looks like a definition.
        return parse(text)
    return ast.Module([it for part in parts if part for it in part.body], [])
