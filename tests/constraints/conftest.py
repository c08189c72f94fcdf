"""Snippets mark the cursor with ‸, and are handed to `check` or `ends`."""

from textwrap import dedent

import pytest

from treecoder.constraints import LANGUAGES, Site
from treecoder.engine import Outcome


def site_at(snippet, **options):
    text = dedent(snippet[1:]) if snippet.startswith("\n") else snippet
    before, after = text.split("‸")
    return Site(before, after, options)


@pytest.fixture
def site():
    return site_at


@pytest.fixture
def language(request):
    """The language whose folder holds the test."""
    return LANGUAGES[request.path.parent.name]


@pytest.fixture
def check(language):
    """`accepts` must pass, `tolerates` get an abstention, and `prunes` be rejected unfinished."""

    def verdicts(site, text):
        constraint = language.constraints["syntax"](site)
        state = constraint.start()
        for byte in text.encode():
            state, verdict = constraint.extend(state, bytes([byte]))
            if verdict.outcome is Outcome.REJECTED:
                return verdict, "early"
        return constraint.finish(state), "late"

    def check(snippet, *, accepts=(), tolerates=(), rejects=(), prunes=(), **options):
        site = site_at(snippet, **options)
        expected = {
            Outcome.PASSED: accepts,
            Outcome.ABSTAINED: tolerates,
            Outcome.REJECTED: [*rejects, *prunes],
        }
        for outcome, texts in expected.items():
            for text in texts:
                verdict, when = verdicts(site, text)
                assert verdict.outcome is outcome, f"{text!r}: {verdict}"
                assert text not in prunes or when == "early", f"{text!r} was not pruned"

    return check


@pytest.fixture
def ends(language):
    """Write a text byte by byte, and give the first `End`, or None if it has not come."""

    def ends(snippet, written, *, final=False):
        ending, written = language.ending(site_at(snippet)), written.encode()
        calls = (ending(written[:size], final=False) for size in range(1, len(written) + 1))
        return next(filter(None, calls), ending(written, final=True) if final else None)

    return ends


@pytest.fixture
def suggests(language, ends):
    """What is inserted when the model writes a text. It must pass the syntax check too."""

    def suggests(snippet, written, *, final=False):
        end = ends(snippet, written, final=final)
        assert end is not None, "the suggestion has not ended"
        assert end.logw == 0, end
        constraint = language.constraints["syntax"](site_at(snippet))
        verdict = constraint.finish(constraint.extend(constraint.start(), end.text)[0])
        assert verdict.outcome is Outcome.PASSED, (end, verdict)
        return end.text.decode()

    return suggests
