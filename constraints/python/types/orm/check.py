"""Reject a member or a keyword that a model lacks, and name those that it has."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path

from .....engine import Outcome, Verdict
from ....language import Site
from ....lexical.headers import enclosing_headers
from ....lexical.indentation import indent_at
from ....orm.members import Names, added_names
from ....orm.model import Model, Openness
from ....orm.static import Module
from ....syntax import rejection_at
from ....types import DOUBT_LOGW, DeclaredMembers, TrialFile
from ...environment import Environment
from ...syntax.layout import LEXICON
from .index import Index, indexer_of, is_marked
from .inference import Inference, Shape, Typed

MAX_FILE_CHARS = 300_000
"""A longer file takes too long to parse after each dot."""
QUICK_S, LOADING_S = 0.02, 120
"""How long a keystroke and how long deep mode wait for the models to be read."""

_PROBE = "_treecoder_member"
_TAKE_FIELDS = {"filter", "exclude", "get", "create", "update", "filter_by"}
_TAKE_FIELDS |= {"get_or_create", "update_or_create"}
_OPTIONS = {"defaults", "create_defaults", "through_defaults", "synchronize_session", "update_args"}
_OPTIONS |= {"ident", "values"}
_CHANGES_MODELS = re.compile(r"^\s*class |(?:Field|Key|[Cc]olumn|[Rr]elationship)\(|\bMapped\[")
_DEFINES = re.compile(r"(?m)\bdef (\w+)|\bself\.(\w+) *[:=]|^(?: {1,4}|\t)(\w+) *[:=]")
_RECEIVER = re.compile(r"(?:type|[Cc]lass) [`\"](?:type\[)?(\w+)[\]*]?[`\"]")


class ModelCheck:
    """The check at one site. It says nothing while the project's models are being read."""

    def __init__(self, site: Site, environment: Environment, path: Path) -> None:
        self._site, self._path = site, path
        project, libraries = environment.project, environment.site_packages
        is_own = project and project not in libraries and site.path
        is_small = len(site.before) + len(site.after) <= MAX_FILE_CHARS
        self._indexer = (
            indexer_of(project, environment.import_roots, libraries)
            if project and is_own and is_small
            else None
        )
        self.members_after = cache(self._members_after)

    def begin(self) -> None:
        if self._indexer:
            self._indexer.renew()

    def load(self) -> None:
        """Wait until the models are read as they are saved now."""
        if self._indexer:
            self._indexer.latest(self._site.stop, LOADING_S)
            self._indexer.renew(at_once=True)
            self._indexer.latest(self._site.stop, LOADING_S)

    @cached_property
    def _index(self) -> Index | None:
        """None too if an unsaved edit declares a field, since the index is of saved files."""
        index = self._indexer and self._indexer.latest(self._site.stop, QUICK_S)
        return (
            None if not index or any(map(_CHANGES_MODELS.search, self._unsaved(index))) else index
        )

    def _members_after(self, text: str, closing: Callable[[str], str]) -> DeclaredMembers | None:
        """The members of the model before the dot that `text` ends in, if it is one."""
        if not (index := self._index):
            return None
        head = self._site.before + text + _PROBE
        module = self._module(index, head + closing(text + _PROBE), self._site.after)
        for node, typed, is_guess in (
            _uses(index, module, head, head.count("\n") + 1) if module else ()
        ):
            if isinstance(node, ast.Attribute) and _PROBE in node.attr and not is_guess:
                return self._declared(index, typed.model, text)
        return None

    def fault(self, trial: TrialFile, end: int, *, is_growing: bool) -> Verdict | None:
        """Reject the first name that a model lacks, in the trial's text up to `end`.

        Where the model is a guess, the text is only ranked lower.
        """
        source, text = trial.source, trial.source[trial.start : trial.end]
        if not (index := self._index):
            return None
        module = self._module(index, source[: trial.resumes], source[trial.resumes :])
        first_line, doubt = source.count("\n", 0, trial.start) + 1, None
        for node, typed, is_guess in (
            _uses(index, module, source[:end], first_line) if module else ()
        ):
            start, name = _place(node, source)
            is_written = trial.start < start + len(name) <= end
            if not is_written or self._is_said_elsewhere(node):
                continue
            if isinstance(node, ast.keyword):
                is_known = self._takes(index, typed, name, text)
            else:
                members = self._declared(index, typed.model, text)
                may_grow = is_growing and start + len(name) == trial.end
                is_known = not members or members.admits(name, may_grow)
            reason = _reason(typed.model, name)
            if not (is_known or is_guess):
                return rejection_at(reason, text, start - trial.start)
            doubt = doubt if is_known else Verdict(Outcome.ABSTAINED, DOUBT_LOGW, reason)
        return doubt

    def lacks(self, message: str, name: str, text: str) -> bool:
        """Whether a checker's message is about a model, and that surely has no such member."""
        index, receiver = self._index, _RECEIVER.search(message)
        if not (index and receiver and (models := index.models.by_name.get(receiver[1]))):
            return False
        declared = (self._declared(index, it, text) for it in models)
        return all(it and not it.admits(name, True) for it in declared)

    def _declared(self, index: Index, model: Model, text: str) -> DeclaredMembers | None:
        """A model's members, where `text` has been written. None if it may have any."""
        members = index.models.members_of(model)
        if members.openness is Openness.OPEN:
            return None

        def admits(name: str, is_growing: bool) -> bool:
            others = [index.added, *[index.spelled] * (members.openness is Openness.SPELLED)]
            if any(it.has(name, is_growing=is_growing) for it in (members, *others)):
                return True
            line = self._site.before.rpartition("\n")[2]
            return any(
                it.has(name, is_growing=is_growing)
                for it in (self._unsaved_names, Names(added_names(line + text)))
            )

        return DeclaredMembers(members.declared, admits, lambda name: _reason(model, name))

    def _takes(self, index: Index, callee: Typed, keyword: str, text: str) -> bool:
        """Whether a model's constructor or query takes a keyword, such as `shop__name`."""
        model, name = callee.model, keyword.partition("__")[0]
        members = self._declared(index, model, text)
        is_own = callee.shape is Shape.CLASS and model.definition.inherited("__init__")
        return (
            not (members and name)
            or any(members.admits(it, False) for it in (name, keyword))
            or members.admits(f"{name}__", True)
            or name in _OPTIONS | index.models.members_of(model).lookups
            or bool(is_own and index.spelled.has(name, is_growing=False))
        )

    def _is_said_elsewhere(self, node: ast.Attribute | ast.keyword) -> bool:
        """What the file's other code reads from the same owner is probably there."""
        owner = node.value if isinstance(node, ast.Attribute) else None
        if not (isinstance(node, ast.Attribute) and isinstance(owner, ast.Name | ast.Attribute)):
            return False
        said = rf"\b{owner.id if isinstance(owner, ast.Name) else owner.attr}\.{node.attr}\b"
        earlier = self._site.before.rpartition("\n")[0]
        return any(re.search(said, it) for it in (earlier, self._site.after))

    def _module(self, index: Index, head: str, tail: str) -> Module | None:
        """The file as a module. If the whole does not parse, its part up to the cursor may."""
        module = index.models.modules.draft(self._path, head + tail)
        if module.tree is None:
            lines, line_end = head.split("\n"), tail.partition("\n")[0]
            unfinished = reversed(enclosing_headers(LEXICON, r"try\b", Site(head)))
            ends = "".join(f"\n{indent_at(lines[it])}finally: pass" for it in unfinished)
            module = index.models.modules.draft(self._path, head + line_end + ends)
        return module if module.tree else None

    @cached_property
    def _open_files(self) -> dict[Path, str]:
        site = self._site
        others = {
            path: text for path, text in site.workspace.buffers.items() if path.suffix == ".py"
        }
        return others | {self._path: site.before + site.stub + site.after}

    def _unsaved(self, index: Index) -> Iterator[str]:
        """The lines that are not saved yet, of the open files that models may depend on."""
        saved = {it.path: it.text for it in index.models.modules}
        for path, text in self._open_files.items():
            if saved.get(path) != text and (path in saved or is_marked(path, text)):
                yield from {*text.split("\n")} - {*saved.get(path, "").split("\n")}

    @cached_property
    def _unsaved_names(self) -> Names:
        lines = "\n".join(self._unsaved(self._index)) if self._index else ""
        defined = (name for found in _DEFINES.findall(lines) for name in found if name)
        return Names(
            [*defined, *(it for text in self._open_files.values() for it in added_names(text))]
        )


def _uses(
    index: Index, module: Module, head: str, first_line: int
) -> Iterator[tuple[ast.Attribute | ast.keyword, Typed, bool]]:
    """The members that are read from models, and the fields that are named as keywords.

    They are those from `first_line` to the end of `head`, each with its model, and whether that
    is a guess.
    """
    last_line = head.count("\n") + 1
    inference = cache(lambda line: Inference(index.models, module, line))
    for node in _nodes_on(module.tree, first_line, last_line) if module.tree else ():
        match node:
            case ast.Attribute(owner, name, context) if (
                isinstance(context, ast.Load) or _PROBE in name
            ):
                typed = inference(node.lineno).type_of(owner)
                if typed and typed.shape in (Shape.CLASS, Shape.INSTANCE):
                    yield node, typed, inference(node.lineno).has_guessed
            case ast.Call(callee, _, [_, *_] as keywords):
                typed = _keyword_owner(callee, inference(node.lineno), index)
                is_guess = inference(node.lineno).has_guessed
                yield from ((it, typed, is_guess) for it in keywords if typed and it.arg)


def _keyword_owner(callee: ast.expr, inference: Inference, index: Index) -> Typed | None:
    """The model whose fields are a call's keywords: in its constructor, or in a query for it."""
    if isinstance(callee, ast.Attribute) and callee.attr in _TAKE_FIELDS - index.own_query_methods:
        typed = inference.type_of(callee.value)
        # After a join, SQLAlchemy's `filter_by` is about the joined model.
        is_joined = callee.attr == "filter_by" and not _is_plain_query(callee.value)
        is_query = typed and typed.shape in (Shape.ROWS, Shape.STATEMENT) and not is_joined
        return typed if is_query else None
    typed = inference.type_of(callee)
    return typed if typed and typed.shape is Shape.CLASS else None


def _is_plain_query(node: ast.expr) -> bool:
    """Is it `Model.query`, `session.query(Model)` or `select(Model)`, with nothing after?"""
    head = node.func if isinstance(node, ast.Call) else node
    return getattr(head, "attr", getattr(head, "id", "")) in ("query", "select")


def _nodes_on(node: ast.AST, first_line: int, last_line: int) -> Iterator[ast.AST]:
    """The nodes that reach into these lines, each after its own parts."""
    for child in ast.iter_child_nodes(node):
        start, end = getattr(child, "lineno", first_line), getattr(child, "end_lineno", last_line)
        if start <= last_line and end >= first_line:
            yield from _nodes_on(child, first_line, last_line)
    yield node


def _place(node: ast.Attribute | ast.keyword, source: str) -> tuple[int, str]:
    """The offset and the name of a member or keyword. The parser counts columns in bytes."""
    if isinstance(node, ast.keyword):
        number, column, name, back = node.lineno, node.col_offset, node.arg or "", 0
    else:
        number, column, name = node.end_lineno or 1, node.end_col_offset, node.attr
        back = len(name)
    *above, line = source.split("\n", number)[:number]
    chars = len(line.encode(errors="replace")[:column].decode(errors="ignore"))
    return sum(map(len, above)) + len(above) + chars - back, name


def _reason(model: Model, name: str) -> str:
    return f"the model {model.definition.name} has no member `{name}`"
