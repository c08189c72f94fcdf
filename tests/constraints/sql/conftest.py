"""`names` is to the schema constraint what `check` is to syntax."""

from textwrap import dedent

import pytest

from treecoder.completion import Configuration, Cursor, Settings
from treecoder.completion.request import resolve
from treecoder.constraints import LANGUAGES, Site
from treecoder.engine import Outcome

SQL = LANGUAGES["sql"]


def follow(site, text):
    """The last verdict on a text that comes byte by byte, its weight, and if it came early."""
    constraint = SQL.constraints["schema"](site)
    state, logw = constraint.start(), 0.0
    for byte in text.encode():
        state, verdict = constraint.extend(state, bytes([byte]))
        logw += verdict.logw
        if verdict.outcome is Outcome.REJECTED:
            return verdict, logw, True
    verdict = constraint.finish(state)
    return verdict, logw + verdict.logw, False


@pytest.fixture
def verdict_on():
    return lambda site, text: follow(site, text)[0]


@pytest.fixture
def names(request):
    """Judges after the test module's `SCHEMA`. `doubts` must be ranked lower, but not rejected."""

    def names(snippet, *, accepts=(), tolerates=(), doubts=(), rejects=(), prunes=(), **options):
        before, after = dedent(snippet).split("‸")
        site = Site(options.pop("ddl", request.module.SCHEMA) + before, after, options)
        for text in accepts:
            assert follow(site, text)[0].outcome is Outcome.PASSED, (text, follow(site, text))
        for text in tolerates:
            assert follow(site, text)[0].outcome is Outcome.ABSTAINED, (text, follow(site, text))
        for text in doubts:
            verdict, logw, _ = follow(site, text)
            assert verdict.outcome is not Outcome.REJECTED and logw < 0, (text, verdict, logw)
        for text in [*rejects, *prunes]:
            verdict, _, is_early = follow(site, text)
            assert verdict.outcome is Outcome.REJECTED, (text, verdict)
            assert is_early or text not in prunes, f"{text!r} was not pruned"

    return names


class Project:
    """A workspace on disk, and a cursor in one of its files."""

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def site(self, before="", *, file="query.sql", buffers=None, excluded=(), **options):
        trusted = options.pop("trusted", False)
        settings = Settings.parse({"exclude": [*excluded], "sql": options})
        buffers = {self.root / name: text for name, text in (buffers or {}).items()}
        cursor = Cursor(before, "", self.root / file, buffers=buffers)
        return resolve(cursor, Configuration(settings, (self.root,), trusted=trusted)).site

    def judge(self, text, before="", **where):
        """`passed`, `rejected`, `doubted` if it is only ranked lower, or else `abstained`."""
        verdict, logw, _ = follow(self.site(before, **where), text)
        return "doubted" if logw < 0 and verdict.outcome != "rejected" else str(verdict.outcome)

    def tables(self, **where):
        """What the model is shown, as each table's column names."""
        lines = [it.text.rstrip("\n") for it in SQL.preamble(self.site(**where))]
        pairs = (line.removeprefix("CREATE TABLE ")[:-2].split(" (", 1) for line in lines)
        return {
            name: " ".join(it.split()[0] for it in listed.split(", ")) for name, listed in pairs
        }


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
