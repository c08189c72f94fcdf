"""`no-comments`, `no-explanations` and `signature`."""

import pytest

from treecoder.constraints import LANGUAGES, Site
from treecoder.engine import Outcome


def verdict(name, language, snippet, text, stub=""):
    constraint = LANGUAGES[language].constraints[name](Site(*snippet.split("‸"), stub=stub))
    state = constraint.start()
    for byte in text.encode():
        state, found = constraint.extend(state, bytes([byte]))
        if found.outcome is Outcome.REJECTED:
            return found
    return constraint.finish(state)


def check(name, language, snippet, text, stub=""):
    """`✗` marks the offset at fault in a text that must be rejected."""
    found = verdict(name, language, snippet, text.replace("✗", ""), stub)
    if "✗" in text:
        fault = len(text.partition("✗")[0].encode())
        assert (found.outcome, found.byte_offset) == (Outcome.REJECTED, fault), found
    else:
        assert found.outcome is Outcome.PASSED, found


@pytest.mark.parametrize(
    ("language", "snippet", "text"),
    [
        ("python", "‸", "é = 1  ✗# one"),
        ("python", "def f():\n    ‸", '✗"""Doc."""'),
        ("python", "‸", 'a = "#" + """b"""\nf(\n    """c""")'),
        ("python", "a = 'b‸", "#'"),
        ("python", "# The user's own ‸", "comment # goes on"),
        ("python", "# Above\n‸  # and after", "a = 1"),
        ("rust", "‸", "a / b ✗/* c */"),
        ("rust", "‸", '"https://a"; #[b] ✗// c'),
        ("sql", "‸", "SELECT a - -1, '--' ✗-- b"),
    ],
)
def test_no_comments(language, snippet, text):
    check("no-comments", language, snippet, text)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", "✗Here is the code that"),
        ("python", "✗Here's how"),
        ("python", "✗```python"),
        ("python", "a = 1\n✗This function adds."),
        ("python", "True if a is not None else Fraction\nA, b = c\nName and other.a"),
        ("python", '# This function adds.\n"""\nThis function adds.\n```\n"""'),
        ("rust", "✗This function adds."),
        ("rust", "Max as usize\nhtml! {\n    Hello dear reader \n}"),
        ("sql", "SELECT 1;\n✗This query finds the rows"),
        ("sql", "Select title name from books b join readers r on true"),
    ],
)
def test_no_explanations(language, text):
    check("no-explanations", language, "‸", text)


ADD = "def add(a, b=0, *, c=1):\n    return a\n\n"


@pytest.mark.parametrize(
    ("language", "snippet", "text"),
    [
        ("python", ADD + "‸", "add(1), add('a,b', [2, 3], c=4), add(*a), add(**b), o.add()"),
        ("python", ADD + "‸", "x = ✗add(1, 2, 3)"),
        ("python", ADD + "‸", "✗add(1, d=2)"),
        ("python", ADD + "add()\n‸", "x = 1"),
        ("python", ADD + "def f(add):\n    ‸", "return add()"),
        ("python", "@wrapped\n" + ADD + "‸", "add()"),
        ("python", "‸\nassert add(1, 2) == 3\n", "def ✗add(a):\n    return a"),
        ("python", "‸\nassert add(1, 2) == 3\n", "def add(*terms):\n    return 3"),
        ("rust", "fn add<T>(a: Map<T, u8>, f: F) {}\nfn f() { ‸ }", 'add("a", |x, y| x,)'),
        ("rust", "pub fn add(a: u8, b: u8) {}\nfn f() { ‸ }", "1 + ✗add(1)"),
        ("rust", "fn add(a: u8) {}\nfn f() { ‸ }", "Other::add(1, 2)"),
    ],
)
def test_calls_fit_their_functions(language, snippet, text):
    check("signature", language, snippet, text)


@pytest.mark.parametrize("decorator", ["@option('-n',\n        default=1)", "@given([\n    1,\n])"])
def test_a_decorator_of_several_lines_may_change_the_parameters(decorator):
    snippet = f"{decorator}\ndef f(n):\n    g(n)\ndef g(n): ...\n‸"
    check("signature", "python", snippet, "f()")
    check("signature", "python", snippet, "✗g()")


@pytest.mark.parametrize(
    ("snippet", "stub", "text"),
    [
        ("def f(a):\n    ‸", "pass", "def ✗f(a):\n        return a"),
        ("def f(a):\n    ‸", "pass", "return ✗f(a, 1)"),
        ("def f(a):\n    ‸", "pass", "def g(b):\n        return f(b)\n    return g(a)"),
        ("‸", "def add(a, b): ...", "def add(x, y):\n    return x"),
        ("‸", "def add(a, b): ...", "def ✗add(x):\n    return x"),
        ("‸", "def add(a, b): ...", "✗def plus(a, b):\n    return a"),
    ],
)
def test_a_stub_keeps_its_name_and_arity(snippet, stub, text):
    check("signature", "python", snippet, text, stub)
