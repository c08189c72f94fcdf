import warnings

import pytest


def test_prunes_a_line_that_nothing_can_mend(check):
    check("total = ‸\n", accepts=["a + b", "1e-5", "rb'e'", "größe"], prunes=["a + * b ", "a) "])


@pytest.mark.parametrize(
    ("typed", "good", "bad"),
    [
        ("x = foo(", "a, b)", "a, b"),
        ("return", " a", " a +"),
        ("if a", ": pass", ":"),
        ("self.", "name = 1", "name ="),
        ("for i in", " a:\n        print(i)", " a"),
        ("", "x = 1", "else: pass"),
        ("", "x = '''a'''", "x = '''a"),
        ("x = 1", " + 2", " + \\"),
        ("", "try: a\n    finally: b", "try: a"),
        ("", "x = 1", "@cache"),
        ("", "x = 1", "  x = 1"),
    ],
)
def test_a_line_must_leave_the_file_parsing(check, typed, good, bad):
    check(f"def f(a):\n    b = 1\n    {typed}‸\n    return b\n", accepts=[good], rejects=[bad])


def test_a_body_below_needs_a_header(check):
    check("‸\n    work()\nelif b:\n    rest()\n", accepts=["if a:"], rejects=["a = 1", "while a:"])


def test_clauses_follow_their_own_statement(check):
    check("try:\n    a()\n‸\n    b()\n", accepts=["except OSError:", "finally:"], rejects=["if a:"])
    check("if a:\n    b()\nelif c:\n    d()\n‸\n    e()\n", accepts=["else:"], rejects=["except:"])
    check("match a:\n    case 1:\n        b()\n    ‸\n        c()\n", accepts=["case [x, *_]:"])
    check("@cache\n‸\n    pass\n", accepts=["def f():"], rejects=["if a:"])
    check("‸\ndef f():\n    pass\n", accepts=["@cache"])


def test_an_argument_fits_a_line_that_the_user_has_not_finished(check):
    check("if foo(‸)\n", accepts=["a, b"], rejects=["a b", "bar(a", "a)"])
    check("def f(‸)", accepts=["a, *, b=1"], rejects=["1", "a, a"])
    check("print(len(‸)\n", accepts=["a", "a)"])
    check("x = ‸ + 1\n", accepts=["a"], rejects=["a if b", "a  # b"])


def test_catches_what_only_the_compiler_refuses(check):
    check("f(a=1, ‸)\n", accepts=["b=2"], rejects=["a=2", "2"])
    check("def f():\n    ‸\n", accepts=["return", "nonlocal a"], rejects=["break", "await a"])
    check("for a in b:\n    if a:\n        ‸\n", accepts=["break"], rejects=["return"])


def test_a_misplaced_keyword_that_the_user_typed_does_not_count(check):
    check("return ‸\n", accepts=["1"])


@pytest.mark.parametrize(
    "snippet",
    [
        "def f(a)\n    x = ‸\n",
        "def f():\n    print(\n\ndef g():\n    x = ‸\n",
        "print(1\ny = 2\nx = ‸\n",
        "a = = 1\nx = ‸\nb = = 2\n",
        "try:\n    x = ‸\nprint(x)\n",
        "if a:\n    x = ‸\nexcept A:\n    pass\n",
        "def f():\nx = ‸\n",
        "def f[T](a: T):\n    type A = int\n    x = ‸\n",
        "s = 'open\nx = ‸\n",
        "s = '\ud83d\0'\nx = ‸",
    ],
)
def test_an_error_elsewhere_neither_counts_nor_excuses(check, snippet):
    check(snippet, accepts=["a + 1"], rejects=["a +", "(a"])


def test_abstains_in_a_statement_that_it_cannot_read(check):
    check("x = a ?? ‸\n", tolerates=["b"], rejects=["(b"])
    check("f(‸, a ?? b)\n", tolerates=["c"], rejects=["c +"])


def test_strings_and_comments_hold_any_words(check):
    check('x = "‸"\n', accepts=["it's (né"], rejects=['a"', "a\\"])
    check('x = f"{‸}"\n', accepts=["a['b']"], rejects=["a +"])
    check('def f():\n    """Say.\n\n    ‸\n    """\n', accepts=["Don't ("], rejects=['"""'])
    check('x = ‸\n"""\nwords\n"""\n', rejects=['"""a'])
    check("x = 1  # it‸\n", accepts=["'s ("])


def test_inside_brackets_over_several_lines(check):
    check("x = {\n\t'a': 1,\n\t‸\n\t'c': 3,\n}\n", accepts=["'b': 2,"], rejects=["'b': 2", "b,"])
    check("x = ‸\n    1,\n]\n", accepts=["["], rejects=["(", "1"])
    check("def ‸\n    a,\n):\n    pass\n", accepts=["f("], rejects=["f():"])


def test_long_brackets_keep_their_kind(check):
    rows = "    'key': 1,\n" * 300
    check(f"x = {{\n{rows}    ‸\n}}\n", accepts=["'b': 2,"], rejects=["b,"])
    check(f"x = {{\n{rows * 30}    ‸\n}}\n", tolerates=["'b': 2,"])


def test_a_class_that_starts_out_of_reach(check):
    methods = "    def f(self):\n        return 1\n\n" * 2000
    snippet = f"class A:\n{methods}    def g(self):\n        ‸\n{methods}"
    check(snippet, accepts=["return 2"], rejects=["return 2 +", "if a:"])


def test_a_function_that_starts_out_of_reach(check):
    body = "        a = 1\n" * 2000
    check(
        f"def f():\n    for a in b:\n{body}        ‸\n    a = 2\nb = 3\n",
        accepts=["return", "break"],
    )


def test_compiler_warnings_stay_silent(check):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check("x = ‸\n", accepts=["'\\d' is 1"])
    assert not caught


def test_a_closer_at_the_end_of_an_aligned_line_needs_its_opener(check):
    check("x = ‸\n        b, c)\n", accepts=["foo(a,"], rejects=["foo(a)", "1"])
    check("if ‸\n    foo())\n", accepts=["ready:"])


@pytest.mark.parametrize(
    "below",
    [
        "import re",
        "y = 2",
        "print(x)",
        "if x:\n    pass",
        "@cache\ndef f(): ...",
        "async def f(): ...",
        "# Next.\nimport re",
    ],
)
def test_an_item_is_offered_in_a_bracket_that_the_user_has_yet_to_close(check, below):
    snippet = f'x = {{\n    "a": ‸\n\n{below}\n'
    check(snippet, accepts=["1,\n}"], tolerates=["1,"], rejects=["1", "1 2,", "f(1,"])


def test_a_bracket_that_opens_after_the_cursor_is_read_to_its_end(check):
    check("def‸(\n    a: int,\n):\n    pass\n", accepts=[" name"], rejects=["name"])
