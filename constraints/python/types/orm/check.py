"""Reject a member or a keyword that a model lacks, and name those that it has."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path

from .....engine import Outcome, Verdict
from ....language import Site
from ....lexical.headers import enclosing_headers
from ....lexical.indentation import indent_at
from ....orm.model import Model, Openness
from ....syntax import rejection_at
from ....types import DOUBT_LOGW, DeclaredMembers, TrialFile, TypedStatement
from ...environment import Environment
from ...syntax.layout import LEXICON
from .evidence import Evidence, Standing
from .index import Index, indexer_of
from .uses import Use, uses_in

MAX_FILE_CHARS = 300_000
"""A longer file takes too long to parse after each dot."""
QUICK_S, LOADING_S = 0.02, 120
"""How long a keystroke and how long deep mode wait for the models to be read."""

_PROBE = "_member"
_RECEIVER = re.compile(r"(?:type|[Cc]lass) [`\"](?:type\[)?(\w+)[\]*]?[`\"]")


class ModelCheck:
    """The check at one site. It says nothing while the project's models are being read."""

    def __init__(
        self,
        site: Site,
        environment: Environment,
        path: Path,
        statement: Callable[[], TypedStatement],
    ) -> None:
        self._site, self._path, self._statement = site, path, statement
        project, libraries = environment.project, environment.site_packages
        self._indexer = None
        is_small = len(site.before) + len(site.after) <= MAX_FILE_CHARS
        if project and project not in libraries and is_small:
            self._indexer = indexer_of(project, environment.import_roots, libraries)
        self.members_after = cache(self._members_after)

    def begin(self) -> None:
        if self._indexer:
            self._indexer.renew()

    def load(self) -> None:
        """Wait until the models are read as they are saved now."""
        if self._indexer:
            self._indexer.latest(self._path, self._site.stop, LOADING_S)
            self._indexer.renew(at_once=True)
            self._indexer.latest(self._path, self._site.stop, LOADING_S)

    def fault(
        self, trial: TrialFile, end: int, unsettled: Collection[str], *, is_growing: bool
    ) -> Verdict | None:
        """Judge the names in the trial's text up to `end`. None if they may all be right.

        The `unsettled` variables may yet be bound anew, by the `for` of a comprehension.
        """
        source, text, doubt = trial.source, trial.source[trial.start : trial.end], None
        if not (evidence := self._evidence):
            return None
        for use in self._uses(evidence.index, source[: trial.resumes], source[trial.resumes :]):
            name_end = use.start + len(use.name)
            if not trial.start < name_end <= end or use.owner in unsettled:
                continue
            standing = evidence.standing(use, text, is_growing=is_growing and name_end == trial.end)
            is_suspect = standing is not Standing.PLAUSIBLE
            if is_suspect and use.is_guess and use.name in trial.members(use.start, name_end):
                continue  # The checker knows the variable's real type.
            if standing is Standing.WRONG:
                return rejection_at(_reason(use.model, use.name), text, use.start - trial.start)
            if standing is Standing.DOUBTFUL:
                doubt = Verdict(Outcome.ABSTAINED, DOUBT_LOGW, _reason(use.model, use.name))
        return doubt

    def lacks(self, message: str, name: str, text: str) -> bool:
        """Whether a checker's message is about a model, and that surely has no such member."""
        evidence, receiver = self._evidence, _RECEIVER.search(message)
        if not (evidence and receiver):
            return False
        models = evidence.index.models.by_name.get(receiver[1], ())
        return bool(models) and not any(evidence.admits(it, text, name, True) for it in models)

    def _members_after(self, text: str, closing: Callable[[str], str]) -> DeclaredMembers | None:
        """The members of the model before the dot that `text` ends in, if it surely is one."""
        if not (evidence := self._evidence):
            return None
        head = self._site.before + text + _PROBE
        for use in self._uses(evidence.index, head + closing(text + _PROBE), self._site.after):
            members = evidence.index.models.members_of(use.model)
            is_probe = use.start < len(head) <= use.start + len(use.name) and not use.is_keyword
            if is_probe and not use.is_guess and members.openness < Openness.GENERATED:
                admits = partial(evidence.admits, use.model, text)
                return DeclaredMembers(members.declared, admits, partial(_reason, use.model))
        return None

    @cached_property
    def _evidence(self) -> Evidence | None:
        index = self._indexer and self._indexer.latest(self._path, self._site.stop, QUICK_S)
        evidence = index and Evidence(index, self._site, self._path)
        return evidence if evidence and not evidence.is_outdated else None

    def _uses(self, index: Index, head: str, tail: str) -> Iterator[Use]:
        """The uses from the cursor's line to the end of `head`.

        If the whole file does not parse, its part up to the statement's end may.
        """
        module = index.models.modules.draft(self._path, head + tail, len(head))
        if module.tree is None:
            lines, rest = head.split("\n"), tail[: self._statement().rest]
            unfinished = reversed(enclosing_headers(LEXICON, r"try\b", Site(head)))
            ends = "".join(f"\n{indent_at(lines[it])}finally: pass" for it in unfinished)
            module = index.models.modules.draft(self._path, head + rest + ends, len(head))
        numbers = range(self._site.before.count("\n") + 1, head.count("\n") + 2)
        with suppress(RecursionError):  # An expression may be nested too deeply to follow.
            yield from uses_in(index, module, numbers)


def _reason(model: Model, name: str) -> str:
    return f"the model {model.definition.name} has no member `{name}`"
