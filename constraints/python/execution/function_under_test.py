"""Find the function under test and the tests that mention it, without running any code."""

import ast
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from ...execution.constraint import Stopped, lines_of
from ...execution.overlay import Overlay
from ...language import Site, Snippet
from ..syntax.compiler import parse
from .harness.reporter import JobKind

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
MAX_TEST_FILES = 30


@dataclass(frozen=True)
class FunctionUnderTest:
    name: str
    line: int
    """Where it starts, decorators included."""
    owner: str
    """Its class, if it is a method."""
    docstring: str
    is_cached: bool
    callers: Set[str]
    """The names in its file through which a test could reach it."""
    other_stubs: list[str]

    @property
    def names(self) -> set[str]:
        """The names that a test of it would mention: for a method like `__len__`, its class."""
        return {self.owner} if self.owner and _is_dunder(self.name) else {self.name}


@dataclass(frozen=True)
class Suite:
    """Some tests of one file. Only a run shows which of them call the function."""

    kind: JobKind
    file: Path
    tests: tuple[str, ...] = ()
    """Functions, classes and `Class::method`s. With none, the whole file."""
    is_related: bool = True
    """False if it never names the function's module or class, and so may mean a namesake."""


def baseline_source(site: Site) -> str | None:
    """The file with its stub, or else with the half-typed line made harmless, if that parses."""
    above, newline, typed = site.before.rpartition("\n")
    head = above + newline + typed[: len(typed) - len(typed.lstrip())]
    below = "\n" + site.after.partition("\n")[2]
    sources = [f"{head}pass{below}", f"{head}if True:{below}", site.before + site.after]
    if site.stub:
        sources.insert(0, site.before + site.stub + site.after)
    return next(filter(parse, sources), None)


def function_at(source: str, line: int) -> FunctionUnderTest | None:
    """The outermost function around a line, since a test cannot name an inner one."""
    module = parse(source) or ast.Module([], [])
    functions = list(functions_in(module))
    for function, owner in functions:
        if function.lineno <= line <= (function.end_lineno or 0):
            others = [(it, its_owner) for it, its_owner in functions if it.name != function.name]
            uses = [(of if _is_dunder(it.name) else it.name, names_in(it)) for it, of in others]
            return FunctionUnderTest(
                function.name,
                min(it.lineno for it in (function, *function.decorator_list)),
                owner,
                ast.get_docstring(function, clean=False) or "",
                any("cache" in name for it in function.decorator_list for name in names_in(it)),
                _reachable({function.name}, uses) - {function.name},
                _stubs(module, others, owner),
            )
    return None


def names_in(node: ast.AST) -> set[str]:
    """Every variable, attribute and parameter that the code mentions."""
    names = (getattr(it, key, None) for it in ast.walk(node) for key in ("id", "attr", "arg"))
    return {name for name in names if isinstance(name, str)}


def functions_in(module: ast.AST) -> Iterator[tuple[FunctionNode, str]]:
    """Each function with its class. Not recursive, since every `elif` is one level deeper."""
    stack = [(module, "")]
    while stack:
        node, owner = stack.pop()
        if isinstance(node, FunctionNode):
            yield node, owner
        elif not isinstance(node, ast.expr):
            owner = node.name if isinstance(node, ast.ClassDef) else owner
            stack += reversed([(child, owner) for child in ast.iter_child_nodes(node)])


def _reachable(names: Set[str], uses: list[tuple[str, set[str]]]) -> set[str]:
    """The names, and all that use them directly or not. `uses` pairs a name with what it uses."""
    found = set(names)
    while more := {user for user, used in uses if user and used & found} - found:
        found |= more
    return found


def _stubs(module: ast.Module, functions: list[tuple[FunctionNode, str]], home: str) -> list[str]:
    """The empty functions, except a protocol's methods and hooks that class `home` overrides."""
    classes = (it for it in module.body if isinstance(it, ast.ClassDef))
    protocols = {it.name for it in classes if any("Protocol" in names_in(b) for b in it.bases)}
    written = {it.name for it, owner in functions if home and owner == home and not _is_empty(it)}
    empty = (it.name for it, owner in functions if _is_empty(it) and owner not in protocols)
    return [name for name in empty if name not in written]


def _is_empty(function: FunctionNode) -> bool:
    """Is it waiting to be written? An abstract method, an overload or a bare `__init__` is not."""
    marks = {name for decorator in function.decorator_list for name in names_in(decorator)}
    if _is_dunder(function.name) or marks & {"abstractmethod", "overload"}:
        return False
    return all(
        isinstance(it, ast.Pass) or (isinstance(it, ast.Expr) and type(it.value) is ast.Constant)
        for it in function.body
    )


def _is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def find_tests(overlay: Overlay, function: FunctionUnderTest | None) -> list[Suite]:
    """The test files that the user named, or else the doctest and the tests that may apply."""
    if overlay.named_tests or function is None:
        files = [it for test in overlay.named_tests for it in overlay.files_in(test, is_test_file)]
        return [_whole_file(file, text := overlay.read(file), parse(text)) for file in files]
    doctests = [Suite("doctest", overlay.path)] if ">>>" in function.docstring else []
    return doctests + _discover(overlay, function)


def _discover(overlay: Overlay, function: FunctionUnderTest) -> list[Suite]:
    """The tests that name the function or, failing those, its callers in the same file."""
    files = overlay.files_in(overlay.folder, is_test_file) if overlay.folder else []
    texts = {file: overlay.read(file) for file in (overlay.path, *files)}
    path = overlay.path
    module = path.parent.name if path.stem == "__init__" else path.stem
    home = {module, function.owner or module}
    conftests = [text for file, text in texts.items() if file.name == "conftest.py"]
    for names in filter(None, (function.names, function.callers)):
        trees = (parse(text) for text in conftests if any(name in text for name in names))
        wanted = names | {fixture for tree in trees if tree for fixture in _with_users(tree, names)}
        found = [file for file, text in texts.items() if mentions(text, wanted)]
        related = {file for file in found if file == path or mentions(texts[file], home)}
        suites = [
            suite
            for file in sorted(found, key=lambda it: it not in related)[:MAX_TEST_FILES]
            if (suite := _suite_using(file, texts[file], wanted, is_related=file in related))
            if (suite.tests or file != path) and file.name != "conftest.py"
        ]
        if suites:
            return suites
    return []


def is_test_file(file: Path) -> bool:
    is_named_so = file.name.startswith("test") or file.stem.endswith(("_test", "_tests"))
    return is_named_so or file.name == "conftest.py" or file.parent.name in ("test", "tests")


def _whole_file(file: Path, text: str, tree: ast.Module | None) -> Suite:
    has_tests = any(tests_in(tree)) if tree else re.search(r"(?m)^[ \t]*(?:async )?def test", text)
    return Suite("pytest" if has_tests else "script", file)


def _suite_using(file: Path, text: str, names: Set[str], *, is_related: bool) -> Suite | None:
    if (tree := parse(text)) is None:
        # The project's Python may be newer. If not, a run gives the error that the user must see.
        return _whole_file(file, text, None) if is_related else None
    names = _with_users(tree, names)
    if tests := tuple(name for name, used in tests_in(tree) if used & names):
        return Suite("pytest", file, tests, is_related)
    if any(isinstance(it, ast.Assert) and names_in(it) & names for it in tree.body):
        return Suite("script", file, (), is_related)
    return None


def tests_in(tree: ast.Module | ast.ClassDef, prefix: str = "") -> Iterator[tuple[str, set[str]]]:
    """Each test, with the names that it mentions."""
    for node in tree.body:
        if isinstance(node, FunctionNode) and node.name.startswith("test"):
            yield prefix + node.name, names_in(node)
        elif isinstance(node, ast.ClassDef):
            if not any("Test" in name for name in (node.name, *map(ast.unparse, node.bases))):
                continue
            yield from tests_in(node, f"{prefix}{node.name}::")
            # What its set-up or its base class uses, all of its tests do.
            shared = [it for it in node.body if not getattr(it, "name", "").startswith("test")]
            yield prefix + node.name, set().union(*map(names_in, (*shared, *node.bases)))


def _with_users(tree: ast.Module, names: Set[str]) -> set[str]:
    """The names, their aliases, and the file's fixtures, functions and tables that use them."""
    aliases = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
    uses = [(alias.asname, {alias.name}) for alias in aliases if alias.asname]
    for node in tree.body:
        if isinstance(node, FunctionNode | ast.ClassDef):
            uses.append((node.name, names_in(node)))
        elif isinstance(node, ast.Assign):
            uses += [(name, names_in(node.value)) for name in names_in(node.targets[0])]
    return _reachable(names, uses)


def mentions(text: str, names: Set[str]) -> bool:
    """Whether a name is a word of the text. The far quicker `in` rules out most files first."""
    return any(name in text and re.search(rf"\b{re.escape(name)}\b", text) for name in names)


def examples(site: Site) -> list[Snippet]:
    """The tests that use a stub's function, if only through a helper, for the model to read."""
    function = function_at(baseline_source(site) or "", lines_of(site, "").start)
    if function is None:
        return []
    try:
        suites = find_tests(overlay := Overlay(site, ".py"), function)
    except Stopped:
        return []
    snippets = []
    for file in dict.fromkeys(suite.file for suite in suites if suite.kind != "doctest"):
        source = overlay.read(file)
        tree, lines = parse(source) or ast.Module([], []), source.split("\n")
        for node in _tests_with_helpers(tree, function.names):
            first = min(it.lineno for it in (node, *getattr(node, "decorator_list", ())))
            test = dedent("\n".join(lines[first - 1 : node.end_lineno]))
            snippets.append(Snippet(f"{test}\n", [file], source))
    return snippets


def _tests_with_helpers(scope: ast.Module | ast.ClassDef, names: Set[str]) -> Iterator[ast.stmt]:
    """The tests and bare asserts that use a name, each after any helper through which it does."""
    functions = [it for it in scope.body if isinstance(it, FunctionNode)]
    users = (it for it in functions if it.name not in names and names_in(it) & names)
    helpers = {it.name: it for it in users if not it.name.startswith("test")}
    names = {*names, *helpers}
    for node in scope.body:
        is_test = isinstance(node, ast.Assert) or getattr(node, "name", "").startswith("test")
        if isinstance(node, ast.ClassDef):
            yield from _tests_with_helpers(node, names)
        elif is_test and (used := names_in(node) & names):
            yield from (helpers.pop(it) for it in sorted(used) if it in helpers)
            yield node
