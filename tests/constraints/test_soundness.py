"""Soundness: no constraint rejects a prefix of a valid text. Every registered one is tested."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
from tree_sitter import Parser

from benchmarks.support import law_statements
from tests.constraints.sql import spider
from treecoder.constraints import LANGUAGES, Site
from treecoder.engine import Outcome

VALID = {
    "python": '''\
from functools import cache
class Größe(Exception): ...
@cache
async def größe(a: int = 0x1F, *rest, b=1e-5) -> "object":
    """It's ( 🧺."""
    try:
        print(f"{a!r:>{b}} é", rb'\\'', [x async for x in rest[0] if x])  # it's (
    except (OSError, KeyError) as error:
        raise Größe from error
    match rest[0]:
        case {"k": [1, *_]} | None:
            return lambda: ...
    return a if a is not None else \\
        -b
''',
    "sql": """\
CREATE TABLE t (a int, b text, "größe" real);
CREATE TABLE u (a int, b text);
/* it's ( 🧺 */
WITH big AS (SELECT a, "größe", count(*) AS n FROM t GROUP BY a HAVING n >= 1e-5)
SELECT "größe", 'it''s é', sum(n) OVER (PARTITION BY u.a ORDER BY n DESC) -- it's (
FROM big
LEFT JOIN u ON u.a = big.a AND u.b IS NOT NULL;
INSERT INTO t (a, b) VALUES (?, :b), (-1, x'1F');
""",
    "rust": """\
/// It's ( 🧺.
#[derive(Debug)]
struct Größe<'a, T> { name: &'a str, items: Vec<Option<T>> }
fn main() -> Result<(), String> {
    let c = ['(', '"', '\\'', 'é']; /* a /* b */ ( */
    'outer: for i in 0..=1_000usize {
        match r#"a "b" ("#.len() {
            0 | 1 if i > 1e-5 as usize => break 'outer,
            _ => println!("{}", c[i]),
        }
    }
    Ok(())
}
""",
}
COMMENT = r"#|//|/\*|--|\"{3}|'{3}"
NOISE = ["(", ")", "[", "]", "{", "}", '"', "'", '"""', "\\", "#", "/*", "*/", "--", "//", ";"]
NOISE += [":", ",", "\n", "\n    ", "\t", " ", "é", "if", "else", "SELECT", "fn", "x", "=", "\f"]

every_constraint = pytest.mark.parametrize(
    ("language", "build"),
    [
        pytest.param(language.name, build, id=f"{language.name}-{name}")
        for language in LANGUAGES.values()
        for name, build in language.constraints.items()
    ],
)
STRIDE = {"types": 7}
"""An outside checker takes milliseconds a question, so it is asked at every n-th place only."""

every_language = pytest.mark.parametrize("language", LANGUAGES)


def assert_sound(build, source, start, end, rng):
    """Feed `source[start:end]` in pieces of a few bytes, which split characters too."""
    constraint = build(Site(source[:start], source[end:]))
    if constraint.name == "no-comments" and re.search(COMMENT, source[start:end]):
        return  # To this constraint, the text is not valid.
    state, rest = constraint.start(), source[start:end].encode()
    place = f"{source[max(0, start - 80) : start]}‸{source[start:end]}‸"
    while rest:
        size = rng.randint(1, 5)
        state, verdict = constraint.extend(state, rest[:size])
        assert verdict.outcome is not Outcome.REJECTED, (place, rest, verdict)
        rest = rest[size:]
    verdict = constraint.finish(state)
    assert verdict.outcome is not Outcome.REJECTED, (place, verdict)


@every_constraint
def test_never_rejects_the_rest_of_a_valid_line(language, build):
    source, rng = VALID[language], random.Random(0)
    for start in range(0, len(source), STRIDE.get(build(Site("")).name, 1)):
        assert_sound(build, source, start, source.index("\n", start), rng)


@every_constraint
def test_never_rejects_real_code(language, build, shared):
    rng, data = random.Random(0), shared / "data"
    holes = {
        "python": lambda: islice(
            law_statements.python_holes(law_statements.STANDARD_LIBRARY, rng), 300
        ),
        "sql": lambda: (
            hole
            for dialect in law_statements.SQL_FIXTURES
            for hole in law_statements.dialect_holes(data, dialect)
        ),
        "rust": lambda: rng.sample(law_statements.rust_holes(data), 150),
    }
    name, checked = build(Site("")).name, 0
    for hole in islice(holes[language](), 0, None, STRIDE.get(name, 1)):
        start = hole.from_the_middle(rng).start
        if name == "types" and has_type_error(build, hole.source, start, hole.end):
            continue  # Soundness is about valid texts, and the standard library is not all typed.
        checked += 1
        if name == "schema":  # These statements are of no one database, so each has to stand alone.
            own = hole.source[hole.start : hole.end]
            assert_sound(build, own, start - hole.start, len(own), rng)
            request(language, Site(hole.source[:start]), hole.source[start : hole.end].encode())
        else:
            assert_sound(build, hole.source, start, hole.end, rng)
    assert checked >= 20


def has_type_error(build, source, start, end):
    types = build(Site(source[:start], source[end:]))
    return types.finish(source[start:end].encode()).outcome is Outcome.REJECTED


@pytest.mark.parametrize("dialect", ["sqlite", "mysql"])
def test_the_schema_passes_real_queries_and_catches_planted_faults(dialect, shared):
    tally = spider.measure(spider.queries(shared / "data")[::20], dialect)
    assert tally["passed"] == tally["queries"] > 20
    assert tally["caught"] == tally["faults"] > 20


@every_constraint
def test_a_state_is_not_changed_by_its_children(language, build):
    source = VALID[language]
    constraint = build(Site(source[:-12]))
    parent, _ = constraint.extend(constraint.start(), source[-12:-6].encode())

    def verdict_after(piece):
        return constraint.finish(constraint.extend(parent, piece)[0]).outcome

    alone = build(Site(source[:-12]))
    valid = alone.finish(alone.extend(alone.start(), source[-12:].encode())[0]).outcome
    with ThreadPoolExecutor(4) as threads:
        outcomes = list(threads.map(verdict_after, [b") ) \0", source[-6:].encode()] * 10))
    assert valid is not Outcome.REJECTED
    assert outcomes == [Outcome.REJECTED, valid] * 10


@every_constraint
def test_refuses_what_is_not_text(language, build):
    constraint = build(Site(VALID[language]))
    for written in (b"\xc3", b"\xff", b"\0", b"\r"):
        state, _ = constraint.extend(constraint.start(), written)
        assert constraint.finish(state).outcome is Outcome.REJECTED


@every_language
def test_an_edited_tree_equals_a_fresh_one(language):
    source = VALID[language].encode()
    constraint = LANGUAGES[language].constraints["syntax"](Site(""))
    states = [constraint.start()]
    for at in range(0, len(source), 3):
        states.append(constraint.extend(states[-1], source[at : at + 3])[0])
    for state in states:
        own, _ = state  # The other is for the SQL in its strings.
        edited, fresh = own.tree.root_node, Parser(own.grammar).parse(own.source).root_node
        assert fresh.has_error or str(edited) == str(fresh)


@pytest.mark.parametrize(
    ("language", "before", "symbols"),
    [
        ("python", "def f():\n    return g(", {"function_definition", "argument_list"}),
        ("sql", "SELECT a FROM t WHERE (b = ", {"where", "binary_expression"}),
        ("rust", "fn f() {\n    g(", {"function_item", "arguments"}),
    ],
)
def test_symbols_enclose_the_end_of_the_text(language, before, symbols):
    constraint = LANGUAGES[language].constraints["syntax"](Site(before))
    state, _ = constraint.extend(constraint.start(), b"x")
    assert symbols < {symbol.name for symbol in constraint.symbols(state)}


def request(language, site, written, without=()):
    """All that one request asks of a language."""
    language = LANGUAGES[language]
    language.headers(site)
    language.preamble(site)
    assert language.ending(site)(written, final=True) is not None
    for name in language.constraints.keys() - without:
        constraint = language.constraints[name](site)
        constraint.finish(constraint.extend(constraint.start(), written)[0])


@every_language
def test_survives_noise(language):
    rng = random.Random(0)
    for count in range(1500):
        before, written, after = ("".join(rng.choices(NOISE, k=rng.randrange(8))) for _ in "abc")
        request(language, Site(before, after), written.encode(), STRIDE if count >= 100 else ())


def test_the_schema_survives_noise_among_real_names():
    rng, words = random.Random(0), re.findall(r"\w+ ?|\S ?", VALID["sql"]) + NOISE
    for _ in range(600):
        before, written, after = ("".join(rng.choices(words, k=rng.randrange(8))) for _ in "abc")
        dialect = rng.choice(["auto", "sqlite", "postgres", "mysql", "tsql", "bigquery"])
        site = Site(f"{VALID['sql']}SELECT {before}", after, {"dialect": dialect})
        request("sql", site, written.encode())


@every_language
@pytest.mark.parametrize("unit", ["(", "{\n", "[a, ", "a ", "- ", "a.", "\n", " ", '"', "/*", "'"])
def test_survives_a_long_run_of_anything(language, unit):
    request(language, Site(unit * 50_000, unit * 50_000), b"a)\n b")
    request(language, Site(unit * 90), unit.encode() * 40)


@pytest.mark.parametrize("language", ["python", "rust"])
@pytest.mark.parametrize("before", ["a " * 6000, "{\n" * 65, "\n" * 1_000_001], ids=len)
def test_no_checker_is_asked_past_its_limits(language, before):
    verdict = LANGUAGES[language].constraints["types"](Site(before)).finish(b"a")
    assert verdict.outcome is Outcome.UNAVAILABLE
    assert " over " in verdict.reason
