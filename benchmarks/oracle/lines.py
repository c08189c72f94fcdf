"""Lines of every kind from real projects, each with the rest of its definition unwritten."""

import ast
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import tree_sitter
import tree_sitter_rust

from treecoder.constraints import LANGUAGES, Site
from treecoder.constraints.lexical.brackets import unpaired

from ..writing.functions import Language, read_lines, source_files

MAX_FILE_LINES = 3000


@dataclass(frozen=True)
class TrueLine:
    project: Path
    path: Path
    number: int
    """Counted from 0."""
    before: str
    after: str
    following: str
    """What the model writes. Its first line is the rest of the true one."""
    fills_middle: bool
    """Whether `following` stops where `after` starts, and does not run on through the file."""

    @property
    def typed(self) -> str:
        return self.before.rpartition("\n")[2]

    @property
    def rest(self) -> str:
        return self.following.partition("\n")[0]

    def __str__(self) -> str:
        place = f"{self.path}:{self.number + 1}" + " (fill-in-the-middle)" * self.fills_middle
        return f"{place}\n    {self.typed.lstrip()}‸{self.rest}"


def draw(
    projects: Sequence[Path],
    language: Language,
    count: int,
    seed: int,
    is_wanted: Callable[[Path, int], bool] = lambda path, number: True,
) -> list[TrueLine]:
    """Draw lines from the projects in turn. Within one, every wanted line is equally likely."""
    rng = random.Random(seed)
    wanted = (
        [it for it in _places(each, language) if is_wanted(*it[1:3])] for each in sorted(projects)
    )
    pools = [rng.sample(pool, len(pool)) for pool in wanted]
    places = [place for turn in zip_longest(*pools) for place in turn if place][:count]
    return [_cut(language, *place, rng) for place in sorted(places)]


def _places(project: Path, language: Language) -> Iterator[tuple[Path, Path, int, int, int]]:
    for path in (project / it for it in source_files(project, language)):
        if len(lines := read_lines(path)) <= MAX_FILE_LINES:
            code = _masked(language, "\n".join(lines)).split("\n")
            spans = {n: span for span in _DEFINITIONS[language.name](lines, code) for n in span}
            for number, span in spans.items():
                if lines[number] and code[number].strip():
                    yield project, path, number, span.start, span.stop


def _cut(
    language: Language,
    project: Path,
    path: Path,
    number: int,
    start: int,
    stop: int,
    rng: random.Random,
) -> TrueLine:
    """Put the cursor at the line's start or at one of its first words, and remove the rest."""
    lines = read_lines(path)
    code = _masked(language, "\n".join(lines)).split("\n")
    line, indent = lines[number], len(lines[number]) - len(lines[number].lstrip())
    words = [it.start() for it in re.finditer(r"\w+", code[number])][1:3]
    column = rng.choice([indent, rng.choice(words or [indent])])
    closers = _closing_lines(code[start:stop], number - start)
    if rng.random() < 0.5:  # An editor that closes no bracket. A Rust item still has its brace.
        is_braced = language.name == "rust" and closers and closers[-1][0] == stop - start - 1
        closers = closers[-1:] if is_braced else []
    fills_middle, suffix_start = rng.random() < 0.5, start + closers[0][0] if closers else stop
    before = "\n".join([*lines[:number], line[:column]])
    after = "\n".join(["", *(text for _, text in closers), *lines[stop:]])
    below = lines[number + 1 : suffix_start if fills_middle else None]
    following = "\n".join([line[column:], *below])
    return TrueLine(project, path, number, before, after, following, fills_middle)


def _closing_lines(code: Sequence[str], number: int) -> list[tuple[int, str]]:
    """What an editor has put below a line: the closers of the brackets that were opened above."""
    head = "\n".join(code[: number + 1])
    own = len(unpaired(code[number])[1])
    text, found = "\n".join(code), dict[int, str]()
    for closer in unpaired(text, len(head))[0][own:]:
        line_start = text.rfind("\n", 0, closer.offset) + 1
        if text[line_start : closer.offset].strip(" \t)]}"):
            return []  # It ends a line that is yet to be written.
        at = text.count("\n", 0, closer.offset)
        found[at] = found.get(at, closer.indent) + closer.char
    return [*found.items()]


def _masked(language: Language, text: str) -> str:
    """The text with blanks for its comments and `~` for its strings, and its own line breaks."""
    code = LANGUAGES[language.name].lexicon(Site(text)).mask(text).code
    return "".join(old if old == "\n" else new for old, new in zip(text, code, strict=True))


def _python_definitions(lines: Sequence[str], code: Sequence[str]) -> Iterator[range]:
    """The module's statements, and then those classes and functions that lie within a class."""
    try:
        nodes = [*ast.parse("\n".join(lines)).body]
    except SyntaxError:
        return
    for node in nodes:  # It grows.
        first = [*getattr(node, "decorator_list", []), node][0]
        yield range(first.lineno - 1, node.end_lineno or 0)
        if isinstance(node, ast.ClassDef):
            nodes += (it for it in node.body if hasattr(it, "decorator_list"))


def _rust_definitions(lines: Sequence[str], code: Sequence[str]) -> Iterator[range]:
    """The items with their attributes, and then those within an `impl`, a trait or a module."""
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language()))
    scopes = [parser.parse("\n".join(lines).encode()).root_node]
    for scope in scopes:  # It grows.
        start = None
        for node in (it for it in scope.named_children if "comment" not in it.type):
            start = node.start_point[0] if start is None else start
            if node.type != "attribute_item":
                yield range(start, node.end_point[0] + 1)
                start = None
            if node.type in ("impl_item", "trait_item", "mod_item"):
                scopes += filter(None, [node.child_by_field_name("body")])


def _sql_definitions(lines: Sequence[str], code: Sequence[str]) -> Iterator[range]:
    """The statements. A trigger or a routine is one, with all the statements in its body."""
    start = 0
    for number, line in enumerate(code):
        if line.rstrip().endswith(";") and not _is_in_sql_body("\n".join(code[start : number + 1])):
            yield range(start, number + 1)
            start = number + 1
    yield range(start, len(code))


def _is_in_sql_body(code: str) -> bool:
    is_routine = re.match(r"(?i)\s*create\b[^(;]*\b(?:trigger|function|proc|procedure)\b", code)
    opened = re.findall(r"(?i)\b(?:begin(?!\s+tran)|(?<!end )case)\b", code)
    closed = re.findall(r"(?i)\bend\b(?!\s+(?:if|loop|while|repeat)\b)", code)
    return bool(is_routine) and len(opened) > len(closed)


_DEFINITIONS: dict[str, Callable[[Sequence[str], Sequence[str]], Iterator[range]]] = {
    "python": _python_definitions,
    "rust": _rust_definitions,
    "sql": _sql_definitions,
}
"""The lines of each definition. Of those that hold a line, the last one counts."""
