"""Keep a project's models at hand: read in the background, and again once its files change."""

import logging
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from threading import Lock

from .....engine.background import Job, wait_for
from .....engine.models.base import Stop
from .....engine.pacing import Pacer
from ....orm.additions import ANY_OWNER, Addition, Additions, Names, additions_in
from ....orm.django import models as django
from ....orm.members import ProjectModels
from ....orm.model import is_test_file
from ....orm.sqlalchemy import models as sqlalchemy
from ....orm.static import Modules
from ....tools.checkers import source_files
from ...environment import read_text

MAX_FILES = 50_000
"""In a folder with more files of any kind, no models are read."""
REST_S = 1
REST_PER_SECOND_OF_WORK = 10

_OWN_QUERY_METHOD = re.compile(r"def (\w+)\(")
READ = re.compile(r"""(?<![\w./'"-])(?<!from )(?<!import )([a-z]\w*+)\.([a-z_]\w*+)(?! *=[^=])""")
"""A variable, and a member that is read from it."""
_QUERY_CLASS = re.compile(r"(?m)^\s*class \w+\(.*(?:Manager|Query)")


@dataclass(frozen=True)
class Index:
    models: ProjectModels
    added: Additions
    spelled: Names
    """Every word of the project's code."""
    own_query_methods: frozenset[str]
    """The project's own managers may take any keywords in these."""
    reads: Mapping[str, Counter[str]]
    """For each variable that is named after a model, how many files read each member from it."""
    files_spelling: Counter[str]
    vocabularies: Mapping[Path, "_Vocabulary"]

    def reads_outside(self, path: Path, variable: str) -> Counter[str]:
        """What the other files read from a variable. For this one, the editor's text counts."""
        own = self.vocabularies[path].reads if path in self.vocabularies else ()
        counts = self.reads.get(variable, Counter())
        return counts - Counter(name for owner, name in own if owner == variable)

    def is_spelled_outside(self, path: Path, name: str) -> bool:
        own = self.vocabularies[path].spelled if path in self.vocabularies else ()
        return self.files_spelling[name] > (name in own)


@dataclass(frozen=True)
class _Vocabulary:
    """What one file gives to an `Index`."""

    added: tuple[Addition, ...]
    spelled: tuple[str, ...]
    own_query_methods: tuple[str, ...]
    reads: tuple[tuple[str, str], ...]
    """Variables, each with a member that is read from it."""


@dataclass(frozen=True)
class _File:
    path: Path
    version: Hashable
    is_marked: bool
    """It may have models or settings."""

    @cached_property
    def vocabulary(self) -> _Vocabulary:
        text = read_text(self.path)
        methods = _OWN_QUERY_METHOD.findall(text) if _QUERY_CLASS.search(text) else ()
        words = map(sys.intern, set(re.findall(r"\w+", text)))
        reads = {(sys.intern(owner), sys.intern(name)) for owner, name in READ.findall(text)}
        return _Vocabulary(tuple(additions_in(text)), tuple(words), tuple(methods), tuple(reads))


class Indexer:
    """Reads the saved files of one project."""

    def __init__(self, root: Path, roots: tuple[Path, ...], libraries: tuple[Path, ...]) -> None:
        self._root, self._roots, self._libraries = root, roots, libraries
        self._lock = Lock()
        self._job: Job[None] | None = None
        self._files: dict[Path, _File] = {}
        self._indexes: tuple[Index, Index] | None = None
        """One without the tests, whose mocks and fixtures mislead, and one with them.

        None if there are no models, and while they are known to be out of date.
        """

    def renew(self, *, at_once: bool = False) -> Job[None]:
        """Look for changes in the background, unless the last look was recent."""
        with self._lock:
            job = self._job
            rest_s = 0 if at_once or not job else max(REST_S, REST_PER_SECOND_OF_WORK * job.took_s)
            if job is None or (job.done() and job.age_s - job.took_s >= rest_s):
                self._job = job = Job(self._look).start("models")
                job.add_done_callback(_report_failure)
            return job

    def latest(self, path: Path, stop: Stop, wait_s: float) -> Index | None:
        """The index for a file, after waiting for a look that began no more than `wait_s` ago."""
        job = self.renew()
        wait_for(job, stop, job.created_at + wait_s)
        indexes = self._indexes
        return indexes and indexes[is_test_file(path, self._root)]

    def _look(self) -> None:
        pacer, earlier = Pacer(), self._files
        paths = [*islice(source_files(self._root), MAX_FILES)]
        files: dict[Path, _File] = {}
        for path in (it for it in paths if it.suffix == ".py" and len(paths) < MAX_FILES):
            pacer.give_way()
            known, version = earlier.get(path), _version(path)
            is_same = known and known.version == version
            files[path] = (
                known
                if known and is_same
                else _File(path, version, is_marked(path, read_text(path)))
            )
        if files == earlier:
            return
        changed = {it for it in {*files, *earlier} if files.get(it) != earlier.get(it)}
        marked = [path for path, it in files.items() if it.is_marked]
        models = self._indexes and self._indexes[0].models
        if not models or not changed.isdisjoint([*marked, *(it.path for it in models.modules)]):
            self._indexes, self._files = None, files  # A reading that fails is not repeated.
            models = self._read_models(marked, pacer)
        if models.by_name:
            code = [it for it in files.values() if not is_test_file(it.path, self._root)]
            self._indexes = _index(models, code, pacer), _index(models, files.values(), pacer)
        self._files = files

    def _read_models(self, marked: list[Path], pacer: Pacer) -> ProjectModels:
        modules = Modules(_saved_text, self._roots, self._libraries)
        unpaced, modules.give_way = modules.give_way, pacer.give_way
        frameworks = django.FRAMEWORK, sqlalchemy.FRAMEWORK
        is_used = any(it.search(text) for text in map(read_text, marked) for it in frameworks)
        models = ProjectModels(modules, [*filter(None, map(modules.at, marked * is_used))])
        modules.give_way = unpaced  # From now on, requests read the modules that they need.
        return models


@lru_cache(maxsize=4)
def indexer_of(root: Path, roots: tuple[Path, ...], libraries: tuple[Path, ...]) -> Indexer:
    return Indexer(root, roots, libraries)


def is_marked(path: Path, text: str) -> bool:
    return django.is_marked(path, text) or sqlalchemy.is_marked(path, text)


def _index(models: ProjectModels, files: Iterable[_File], pacer: Pacer) -> Index:
    """Gather the names of the project's files, and of the libraries that its models build on."""
    classes = (
        it for same in models.by_name.values() for model in same for it in model.definition.classes
    )
    paths = {it.module.path for it in classes if not it.module.is_own}
    libraries = (_File(it, None, is_marked=False) for it in paths)
    added = {(ANY_OWNER, it) for it in models.loose_members}
    spelled, methods, reads = Counter[str](), set[str](), defaultdict[str, Counter[str]](Counter)
    vocabularies = {}
    for file in (*files, *libraries):
        pacer.give_way()
        vocabularies[file.path] = file.vocabulary
        added.update(file.vocabulary.added)
        spelled.update(file.vocabulary.spelled)
        methods.update(file.vocabulary.own_query_methods)
        for variable, name in file.vocabulary.reads:
            if models.named_like(variable):
                reads[variable][name] += 1
    return Index(
        models, Additions(added), Names(spelled), frozenset(methods), reads, spelled, vocabularies
    )


def _saved_text(path: Path) -> str | None:
    return read_text(path) if _version(path) else None


def _report_failure(job: Future[None]) -> None:
    if error := job.exception():
        logging.getLogger(__name__).error("The ORM models cannot be read", exc_info=error)


def _version(path: Path) -> Hashable:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size
