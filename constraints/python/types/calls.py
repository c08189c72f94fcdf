"""Check the arguments of a Python call as they are written, and propose the callee's keywords."""

import keyword
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace

from ....engine import Verdict
from ....engine.checking import CompleteList
from ...lexical.brackets import CLOSERS, OPENERS, closing
from ...lexical.cursor_context import with_typed
from ...syntax import rejection_at
from ...tools.checkers import CheckerUnavailable
from ...types import TrialFiles
from .signatures import Parameters, parse_signatures

CURSOR_CALL_SECONDS = 2
"""How long to wait for the signature of a call around the cursor, which every hypothesis needs."""

_PUNCTUATION = re.compile(r"[()\[\]{},]")
_CALLEE = re.compile(r"(?:\b(def|class)\s+)?(\w+|[)\]])\Z")
_KEYWORD = re.compile(r"\s*(\w+)\s*=(?!=)")
_MAY_BECOME_KEYWORD = re.compile(r"\s*((?!\d)\w*)(\s*=?)")
_HAS_OWN_COMMAS = re.compile(r"\s*\*|.*\b(?:lambda|for)\b", re.DOTALL)
"""An argument that may stand for several, or hold a comma that does not end it."""
_BARE_CONSTRUCTOR = re.compile(r"\(\) -> [\w@]+")
_NO_CALL = re.compile(r"\s*(?:case|class|(?:async\s+)?def\s+\w+\[)\b")
"""Statements with what only looks like a call: patterns, bases and a generic's parameters."""


@dataclass
class Call:
    """A call in masked code. Offsets count in that code."""

    opener: int
    starts: list[int] = field(default_factory=list)
    """Where each argument starts. The last may be empty."""
    closer: int | None = None

    def arguments(self, code: str) -> Iterator[tuple[int, str, bool]]:
        """Each argument's offset and text, and whether it may still grow."""
        ends = [*(start - 1 for start in self.starts[1:]), self.closer or len(code)]
        for start, end in zip(self.starts, ends, strict=True):
            yield start, code[start:end], end == len(code)


class Calls:
    """The calls at one site. What the callee takes is asked once for each."""

    def __init__(self, trials: TrialFiles, is_callee_known: Callable[[str], bool]) -> None:
        self._trials, self._is_callee_known = trials, is_callee_known
        self._context = trials.program.context
        self._cursor = len(self._context.before)
        self._start = self._cursor - trials.program.statement.typed
        self._overloads: dict[str, list[Parameters]] = {}

    def check(self, text: str, seen: int, *, final: bool) -> Verdict | None:
        """Reject an argument or a closing bracket in `text[seen:]` that fits no overload."""
        here = with_typed(self._context, text)
        is_closed_next = not here.masked.literal and self._context.rest.lstrip().startswith(")")
        code = here.code + (")" if final and is_closed_next and not here.unclosed else "")
        new = self._cursor + seen
        for call in _calls(code, self._start):
            is_touched = (call.closer or len(code) - 1) >= max(new, call.opener + 1)
            if is_touched and (fault := self._fault(call, code, text)):
                reason, offset = fault
                return rejection_at(reason, text, offset - self._cursor)
        return None

    def proposals(self, text: str) -> Collection[str]:
        """The rest of each keyword that fits, or the comma before an argument that is missing."""
        here = with_typed(self._context, text)
        code, calls = here.code, _calls(here.code, self._start)
        if here.masked.literal or not (calls and here.openers):
            return ()
        call = next((it for it in calls if it.opener == here.openers[-1].offset), None)
        if call is None:
            return ()
        *done, last = (argument for _, argument, _ in call.arguments(code))
        overloads = _bound(self._overloads_of(call, code, text), done)
        rests: set[str] = set()
        if begun := _MAY_BECOME_KEYWORD.fullmatch(last):
            gap = " " if done and not last else ""
            names = (f"{gap}{name}=" for it in overloads for name in it.keywords)
            typed = last.lstrip()
            rests = {it.removeprefix(typed) for it in names if it.startswith(typed)} - {""}
            if rests and not any(it.takes_positional or it.has_kwargs for it in overloads):
                return CompleteList(rests)
        left = _bound(overloads, [last])
        is_whole = re.search(r"[\w\"')\]}]\Z", last)
        if is_whole and left and all(it.required for it in left):
            rests |= {",", ".", "["}  # The next argument, or more of this one.
            return rests if begun else CompleteList(rests)
        return rests

    def _fault(self, call: Call, code: str, text: str) -> tuple[str, int] | None:
        """Why the call fits no overload, and where. None if the user's own part is at fault."""
        overloads = self._overloads_of(call, code, text)
        callee = re.findall(r"\w*\Z", code[max(0, call.opener - 80) : call.opener])[0]
        callee = f"`{callee}`" if callee else "the function"
        for start, argument, may_grow in call.arguments(code):
            if not overloads or _HAS_OWN_COMMAS.match(argument):
                return None
            if not argument.strip():
                continue
            begun = _MAY_BECOME_KEYWORD.fullmatch(argument) if may_grow else None
            if begun and _may_fit(overloads, begun[1], is_whole=bool(begun[2])):
                return None
            if not begun and (left := _bound(overloads, [argument])):
                overloads = left
                continue
            offset = start + len(argument) - len(argument.lstrip())
            if self._was_unfit(overloads, code[start : self._cursor][: len(argument) + 1]):
                return None
            if named := _KEYWORD.match(argument):
                return f"{callee} takes no argument `{named[1]}` here", offset
            return f"{callee} takes {_what_fits(overloads)} here", offset
        if call.closer and overloads and all(it.required for it in overloads):
            missing = min((it.required for it in overloads), key=len)
            return f"{callee} still needs {_listed(missing)}", call.closer
        return None

    @staticmethod
    def _was_unfit(overloads: list[Parameters], typed: str) -> bool:
        """Was an argument past mending already in the part of it that the user typed?"""
        begun = _MAY_BECOME_KEYWORD.fullmatch(typed)
        return bool(typed.strip()) and not (
            begun and _may_fit(overloads, begun[1], is_whole=bool(begun[2]))
        )

    def _overloads_of(self, call: Call, code: str, text: str) -> list[Parameters]:
        head = code[self._start : call.opener + 1]
        key = text[: max(0, call.opener + 1 - self._cursor)] + head
        if key not in self._overloads:
            is_known = not _NO_CALL.match(head[head.rfind("\n") + 1 :])
            is_known = is_known and self._is_callee_known(code[: call.opener])
            try:
                labels = self._ask(call.opener, text) if is_known else []
            except CheckerUnavailable:  # The check of the whole line will say why.
                return []
            # ty shows no parameters for a class whose constructor is in a base that it cannot see.
            is_bare_class = any(_BARE_CONSTRUCTOR.fullmatch(it) for it in labels)
            is_bare_class &= bool(re.search(r"\b(?:_?[A-Z]\w*|cls)\s*\($", head[-200:]))
            self._overloads[key] = [] if is_bare_class else parse_signatures(labels)
        return self._overloads[key]

    def _ask(self, opener: int, text: str) -> list[str]:
        """Ask about the call with no arguments, so that the answer lasts while they are typed."""
        site, context = self._trials.site, self._context
        if (written := opener + 1 - self._cursor) > 0:
            closers = self._trials.program.closing(text[:written])
            trial = self._trials.of(text[:written], closers)
            return trial.impatient().signatures(trial.end)
        head = site.before[: len(site.before) + written]
        if opener not in (offsets := [it.offset for it in context.openers]):
            return []
        depth = offsets.index(opener)
        closed = len(context.openers) - len(context.unclosed)
        if depth < closed:
            tail = site.after[context.closers[closed - 1 - depth].offset :]
        else:
            tail = closing(context.openers[closed : depth + 1]) + site.after
        trial = replace(self._trials.whole(head + tail), patience_seconds=CURSOR_CALL_SECONDS)
        return trial.signatures(len(head))


def _calls(code: str, start: int) -> list[Call]:
    """The calls in masked code from `start` on, in the order in which they open."""
    calls: list[Call] = []
    brackets: list[Call] = []
    for match in _PUNCTUATION.finditer(code, start):
        at = match.start()
        if match[0] in OPENERS:
            brackets.append(Call(at, [at + 1]))
            callee = _CALLEE.search(code, max(start, at - 200), at) if match[0] == "(" else None
            if callee and not callee[1] and not keyword.iskeyword(callee[2]):
                calls.append(brackets[-1])
        elif brackets and match[0] in CLOSERS:
            brackets.pop().closer = at
        elif brackets:
            brackets[-1].starts.append(at + 1)
    return calls


def _bound(overloads: list[Parameters], arguments: list[str]) -> list[Parameters]:
    """What is left of the overloads that take the arguments. Empty also if that is unknown."""
    for argument in arguments:
        if _HAS_OWN_COMMAS.match(argument):
            return []
        named = _KEYWORD.match(argument)
        overloads = [left for it in overloads if (left := it.after(named[1] if named else None))]
    return overloads


def _may_fit(overloads: list[Parameters], word: str, *, is_whole: bool) -> bool:
    """Can an argument that begins with this word still be a value, or a keyword?"""
    if any(it.takes_positional or it.has_kwargs for it in overloads):
        return True
    names = (name for it in overloads for name in it.keywords)
    return any(name == word if is_whole else name.startswith(word) for name in names)


def _what_fits(overloads: list[Parameters]) -> str:
    if any(it.has_kwargs for it in overloads):
        return "only keywords"
    names = {f"{name}=" for it in overloads for name in it.keywords}
    return f"only {_listed(names)}" if names else "no more arguments"


def _listed(names: Collection[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names)[:5]) + (", …" if len(names) > 5 else "")
