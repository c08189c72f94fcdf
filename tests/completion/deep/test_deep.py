from threading import Event

import psutil
import pytest

from tests.toys import Rule, writer
from treecoder.completion import Cursor, NothingToComplete, NotReady, Outdated, configure, implement
from treecoder.constraints import LANGUAGES
from treecoder.constraints.python.types.import_placement import PythonImport
from treecoder.engine import STRATEGIES, Cadence, Chat, Edit, Outcome, TableModel, Verdict
from treecoder.engine.edit import add_imports

DOUBLE = 'def double(x):\n    """\n    >>> double(3)\n    6\n    """\n    pass‸\n'
BARE = "def double(x):\n    pass‸\n"
GUESSES = {"return (x": 0.4, "return x * x": 0.3, "return x + 2": 0.2, "return x + x": 0.1}


@pytest.fixture
def deep(tmp_path):
    def deep(text, bodies, constraints=("syntax", "tests"), *, trusted=True, more=(), **options):
        file = tmp_path / options.pop("name", "maths.py")
        file.write_bytes(text.replace("‸", "").encode())
        model = writer("\n    ", bodies) if isinstance(bodies, dict) else bodies
        settings = {"deep": {"constraints": list(constraints)}, **dict(more)}
        configuration = configure([tmp_path], {"test": settings}, trusted=trusted)
        return implement(model, Cursor(*text.split("‸"), file), configuration, seed=0, **options)

    return deep


@pytest.fixture
def register(monkeypatch):
    """Put a constraint in the place of one of Python's."""
    return lambda name, build: monkeypatch.setitem(LANGUAGES["python"].constraints, name, build)


def outcome(result):
    return [(it.text, it.checks) for it in result.suggestions]


def test_the_search_goes_on_until_the_doctest_passes(deep):
    reports = []
    result = deep(DOUBLE, GUESSES, report=reports.append)
    assert outcome(result) == [("return x + x", ("syntax", "tests"))]
    assert result.message == (
        "Passed syntax, tests. Nothing else passed, so none confirms it on further inputs."
    )
    assert reports[0] == "Setting up tests"
    assert reports[-1] == f"Trying candidate {result.candidates}"


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_any_strategy_can_be_chosen(deep, strategy):
    result = deep(BARE, GUESSES, ["syntax"], more={"deep.strategy": strategy})
    assert result.suggestions[0].text in list(GUESSES)[1:]


def test_the_first_body_that_passes_ends_the_search(deep):
    assert deep(BARE, {"return 1": 0.6, "return 2": 0.4}, ["syntax"]).candidates == 1


def test_when_none_passes_the_one_that_got_furthest_is_shown(deep):
    result = deep(DOUBLE, {"return (x": 0.7, "return x": 0.2, "return x  ": 0.1})
    assert (result.suggestions, result.patch, result.candidates) == ((), None, 2)
    assert [(it.text, it.constraint) for it in result.rejected] == [
        ("return x", "tests"),
        ("return (x", "syntax"),
    ]
    assert "nothing was changed. The best attempt failed tests" in result.message


@pytest.mark.parametrize(
    ("text", "trusted", "why"), [(DOUBLE, False, "treecoder trust"), (BARE, True, "no test uses")]
)
def test_a_check_that_did_not_run_is_never_claimed(deep, text, trusted, why):
    result = deep(text, {"return x": 1}, trusted=trusted)
    assert outcome(result) == [("return x", ("syntax",))]
    assert why in result.unchecked["tests"] and result.unchecked["tests"] in result.message


def test_an_untrusted_folder_is_told_of_once_with_a_command_to_copy(deep, tmp_path):
    result = deep(DOUBLE, {"return x": 1}, ["executes", "tests"], trusted=False)
    assert result.message == (
        "Passed no check. Not checked: executes, tests. "
        f"The folder is not trusted, so nothing is run. Run: treecoder trust {tmp_path}"
    )


def test_a_larger_budget_gives_slow_tests_longer(deep, register):
    sites = []
    register("tests", lambda site: sites.append(site) or Rule())
    for budget_ms in (3000, 600_000):
        deep(BARE, {"return x": 1}, more={"deep.budget_ms": budget_ms})
    assert [site.run_seconds for site in sites] == [1, 40]


def test_named_tests_decide_and_are_never_skipped(deep, tmp_path):
    (named := tmp_path / "check.py").write_text("from maths import *\nassert double(1) == 3\n")
    assert deep(BARE, GUESSES, tests=[named]).suggestions[0].text == "return x + 2"
    with pytest.raises(NotReady, match="not trusted"):
        deep(BARE, GUESSES, tests=[named], trusted=False)
    with pytest.raises(NotReady, match="would not run"):
        deep(BARE, GUESSES, ["syntax"], tests=[named])


def test_a_broken_set_up_is_not_blamed_on_the_candidates(deep):
    with pytest.raises(NotReady, match="no_such_package"):
        deep("import no_such_package\n" + DOUBLE, GUESSES)


def test_no_stub_no_search(deep):
    with pytest.raises(NothingToComplete, match=r"Line 2 is not in a stub\. Point at a function"):
        deep("def f():\n    return 1‸\n", GUESSES)


@pytest.mark.parametrize("how", ["cancel", "deadline"])
def test_a_check_that_is_cut_short_lets_nothing_through(deep, register, how):
    cancel = Event()

    def slow(site):
        def end(text):
            while not site.stop():
                cancel.set() if how == "cancel" else cancel.wait(0.01)
            return Verdict.unavailable("stopped")

        return Rule(end=end, cadence=Cadence.END)

    register("tests", slow)
    budget_ms = 1000 if how == "deadline" else 60_000
    result = deep(BARE, {"return x": 1}, more={"deep.budget_ms": budget_ms}, cancel=cancel)
    assert (result.suggestions, result.patch) == ((), None)
    assert result.message.startswith("Cancelled") == (how == "cancel")


def test_a_plug_in_may_be_a_plain_object(deep, monkeypatch):
    class Slow(Rule):
        def prepare(self):
            reports.append("prepared")

    reports = []
    monkeypatch.setattr("treecoder.constraints.plugins.PLUGINS", {"compiles": lambda site: Slow()})
    result = deep(BARE, {"return x": 1}, ["syntax", "compiles"], report=reports.append)
    assert outcome(result) == [("return x", ("syntax", "rule"))]
    assert reports[:2] == ["Setting up rule", "prepared"]


def importing(line, text):
    return Rule(end=lambda body: Verdict(Outcome.PASSED, edits=(Edit.before_line(line, text),)))


def test_a_missing_import_is_in_the_edit_and_in_the_test_run(deep, register):
    register("signature", lambda site: importing(1, "import operator\n"))
    text = '"""Maths."""\n' + DOUBLE
    result = deep(text, {"return operator.add(x, x)": 1}, ["signature", "tests"])
    assert result.suggestions[0].checks == ("rule", "tests")
    assert result.patch.applied("\ufeff# New\r\n" + text.replace("‸", "")).startswith(
        '\ufeff# New\r\n"""Maths."""\nimport operator\ndef double'
    )


def test_an_import_stays_below_a_docstring_written_during_the_search(deep, register):
    edits = add_imports("", [PythonImport("operator", "", "operator")])
    register("signature", lambda site: Rule(end=lambda body: Verdict(Outcome.PASSED, edits=edits)))
    patch = deep(DOUBLE, {"return operator.add(x, x)": 1}, ["signature"]).patch
    patched = patch.applied('"""Maths."""\n' + DOUBLE.replace("‸", ""))
    assert patched.startswith('"""Maths."""\nimport operator\n\ndef double')


def test_types_and_tests_agree_on_a_body_that_needs_an_import(deep):
    bodies = {"return twice(x)": 0.7, "return math.prod([x, 2])": 0.3}
    result = deep(DOUBLE, bodies, ["types", "tests"], more={"deep.budget_ms": 300_000})
    assert outcome(result) == [("return math.prod([x, 2])", ("types", "tests"))]
    assert result.patch.applied(DOUBLE.replace("‸", "")).startswith("import math\n")


@pytest.mark.parametrize(
    ("text", "patched"),
    [
        ("\ufeffdef f(): pass‸\r\nx\n", "\ufeffdef f():\r\n    a\r\n    b\r\nx\n"),
        ("‸\ufeffdef f(): pass\n", "\ufeffdef f():\n    a\n    b\n"),
        ("x\r\n\f\ndef f():\n    pass‸\n", "x\r\n\f\ndef f():\n    a\n    b\n"),
        ("'🧺'\rdef f():\r    pass‸", "'🧺'\rdef f():\r    a\r    b"),
    ],
)
def test_the_edit_has_the_line_ends_of_its_place(deep, text, patched):
    result = deep(text, {"a\n    b": 1}, ["syntax"])
    assert result.patch.applied(text.replace("‸", "")) == patched


def test_the_edit_follows_its_stub_until_that_is_changed(deep):
    text = "class A:\n  def f():\n    pass\nclass B:\n  def f():\n    pass‸\nend\n"
    patch, text = deep(text, {"a": 1}, []).patch, text.replace("‸", "")
    moved = "x\ny\nz\n" + text.replace("end", "more")
    assert patch.applied(moved) == moved.replace("pass\nmore", "a\nmore")
    for old, new in ("B:\n  def f()", "B:\n  def f(y)"), ("end", "    b"), ("pass\nend", "end"):
        with pytest.raises(Outdated):
            patch.applied(text.replace(old, new))


class Listener(TableModel):
    """Knows every character, and keeps the text of the longest path that it was asked about."""

    def __init__(self, table, chat):
        super().__init__({"".join(map(chr, range(1, 127))): {"": 1}, **table})
        self.chat, self.heard = chat, ""

    def logprobs(self, paths, stop=None, *, background=False):
        texts = (self.vocabulary.decode(path).decode() for path in paths)
        self.heard = max([self.heard, *texts], key=len)
        return super().logprobs(paths)


ANSWERS = {"\n   ": {" ": 1}, "\n    ": {"return 1": 1}}
METHOD = "import os\nclass A:\n  def f(self):\n    pass‸\n  b = 1\n"


@pytest.mark.parametrize(
    ("chat", "prompt"),
    [
        (
            Chat("Q: ", "\nA: "),
            "Q: ```python\nimport os\nclass A:\n  def f(self):\n  b = 1\n```\n\n"
            "Implement the Python function `f`.\n\n"
            "It must pass these tests:\n```python\ndef test_f():\n  assert A().f()\n```\n"
            "A: ```python\nclass A:\n  def f(self):\n    ",
        ),
        (
            None,
            "def test_f():\n  assert A().f()\n\n"
            "  b = 1\n\nimport os\nclass A:\n  def f(self):\n    ",
        ),
    ],
)
def test_an_instruct_model_is_asked_and_a_base_model_shown(deep, tmp_path, chat, prompt):
    (tmp_path / "test_a.py").write_text("def test_f():\n  assert A().f()\n")
    (tmp_path / "test_secret.py").write_text("def test_f():\n  assert A().f('key')\n")
    deep(METHOD, model := Listener(ANSWERS, chat), [], more={"exclude": ["*secret*"]})
    assert model.heard == prompt + "return 1"


@pytest.mark.parametrize("blank", ["\n", "  \n\n"])
def test_the_next_function_does_not_follow_the_stub_as_if_it_were_its_body(deep, blank):
    text = f"def f():\n    pass‸\n{blank}def g():\n    return 2\n"
    deep(text, model := Listener(ANSWERS, Chat("Q: ", "\nA: ")), [])
    assert "def f():\n```\n\nImplement" in model.heard


def test_the_model_reads_the_tests_that_use_the_function_through_a_helper(deep, tmp_path):
    tests = [
        "def call(self):\n    return A().f()",
        "def test_one(self):\n    assert self.call() == 1",
        "def test_two(self):\n    assert self.call() < 2",
    ]
    other = "class TestG:\n  def call(self): ...\n  def test_g(self):\n    assert self.call()\n"
    (tmp_path / "test_a.py").write_text("\n  ".join(["class TestF:", *tests]) + f"\n{other}")
    deep(METHOD, model := Listener(ANSWERS, Chat("Q: ", "\nA: ")), [])
    shown = "\n".join(it.replace("\n  ", "\n") for it in tests)
    assert f"It must pass these tests:\n```python\n{shown}\n```" in model.heard


@pytest.mark.parametrize("then", [{"</think>": 1}, {"": 1}])
def test_a_reasoning_model_thinks_unconstrained_before_it_answers(deep, then):
    table = ANSWERS | {"<think>": {"# Hm (": 1}, "# Hm (": then}
    model = Listener(table, Chat("", "<think>"))
    assert outcome(deep(BARE, model, ["syntax", "no-comments"]))[0][0] == "return 1"
    assert model.heard.partition("<think>")[2].replace("\n", "", 1 - ("</think>" in then)) == (
        "# Hm (</think>\n\n```python\ndef double(x):\n    return 1"
    )


def test_a_huge_docstring_still_leaves_room_for_the_body(deep):
    text = 'def f():\n    """' + "Words. " * 1000 + '"""\n    pass‸\n'
    model = Listener(ANSWERS, Chat("", ""))
    assert deep(text, model, ["syntax"]).suggestions
    assert len(model.heard) < model.max_tokens / 2


FORMATS = pytest.mark.parametrize("chat", [Chat("", ""), None])


@FORMATS
def test_the_definition_is_never_cut_to_make_room(deep, chat):
    definition = f'@cache\ndef f(\n    x,\n):\n    """{"Long. " * 42}\n\n    End."""\n    '
    above = "".join(f"value_{n} = {n}\n" for n in range(200))
    model = Listener(ANSWERS, chat)
    model.max_tokens = 4096
    deep(f"{above}{definition}pass‸\n", model, [], more={"deep.context_tokens": 16})
    assert model.heard.endswith(f"{definition}return 1") and "value_0" not in model.heard


@FORMATS
def test_the_prompt_shows_the_projects_code_but_nothing_excluded(deep, tmp_path, chat):
    (tmp_path / "cart.py").write_text("class Cart:\n    def subtotal(self):\n        return 0\n")
    (tmp_path / "secret.py").write_text("def total(cart):\n    return cart.hidden\n")
    model = Listener(ANSWERS, chat)
    deep("def total(cart: Cart):\n    pass‸\n", model, [], more={"exclude": ["secret.py"]})
    assert "def subtotal(self)" in model.heard and "hidden" not in model.heard


@FORMATS
def test_a_hint_opens_the_body_as_a_comment_that_is_not_in_the_edit(deep, chat):
    result = deep(BARE, model := Listener(ANSWERS, chat), ["syntax"], hint="use\r\na set")
    assert model.heard.endswith("def double(x):\n    # use a set\n    return 1")
    assert result.patch.applied(BARE.replace("‸", "")) == "def double(x):\n    return 1\n"


@FORMATS
def test_a_body_to_fix_is_shown_with_its_failure(deep, chat):
    deep(DOUBLE.replace("pass", "return x * x"), model := Listener(ANSWERS, chat), rewrite=True)
    assert "return x * x" in model.heard and "gave 9, expected 6" in model.heard


@pytest.mark.parametrize("exclude", [[], ["test_maths.py"]])
def test_the_failure_of_an_excluded_test_is_not_shown(deep, tmp_path, exclude):
    (tmp_path / "test_maths.py").write_text("from maths import *\nassert double(4) == 8128\n")
    text, model = BARE.replace("pass", "return x"), Listener(ANSWERS, None)
    deep(text, model, rewrite=True, more={"exclude": exclude})
    assert "is wrong" in model.heard and ("8128" in model.heard) == (not exclude)


def test_no_process_outlives_the_search(deep):
    before = {*psutil.Process().children(recursive=True)}
    result = deep(DOUBLE, GUESSES)
    assert result.tree and {*psutil.Process().children(recursive=True)} <= before
