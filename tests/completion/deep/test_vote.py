"""The vote among passing bodies, and a search that is asked again."""

import pytest

from tests.toys import writer
from treecoder.completion import Cursor, DeepSearch, Settings, configure

DOUBLE = 'def double(x):\n    """\n    >>> double(2)\n    4\n    """\n    '
LUCKY = {"return x * x": 0.5, "return x + 2": 0.2}
RIGHT = {"return 2 * x": 0.1, "return x + x": 0.08, "return x * 2": 0.07, "return x << 1": 0.05}
DEFAULT_CHECKS = [it for it in Settings().deep.constraints if it != "types"]
"""Less the one that needs a type checker."""


@pytest.fixture
def searching(tmp_path):
    def searching(bodies, head=DOUBLE, body="pass", rewrite=False, **deep):
        (file := tmp_path / "maths.py").write_text(f"{head}{body}\n")
        settings = {"deep": {"constraints": ["syntax", "tests"], **deep}}
        configuration = configure([tmp_path], {"test": settings}, trusted=True)
        model, cursor = writer("\n    ", bodies), Cursor(head, f"{body}\n", file)
        return DeepSearch(model, cursor, configuration, seed=0, rewrite=rewrite)

    return searching


def test_bodies_that_agree_outvote_a_likelier_one_that_passes_by_luck(searching):
    result = searching(LUCKY | RIGHT).run()
    assert result.suggestions[0].text in RIGHT
    assert "give the same results on further inputs" in result.message


def test_the_vote_can_be_switched_off(searching):
    result = searching({"return x * x": 0.9, "return (2 * (x))": 0.1}, vote_ms=0).run()
    assert (result.suggestions[0].text, result.message) == ("return x * x", "Passed syntax, tests.")


def test_a_body_that_passes_alone_says_that_none_confirms_it(searching):
    message = searching({"return x * x": 0.5, "return x": 0.5}).run().message
    assert message.endswith("Nothing else passed, so none confirms it on further inputs.")


@pytest.mark.parametrize("vote_ms", [0, 15_000])
def test_by_default_the_value_that_a_test_expects_is_no_body(searching, vote_ms):
    bodies = {"return 4": 0.6, "y = x + 1\n    return 4": 0.3, "return x + 1": 0.1}
    result = searching(bodies, constraints=DEFAULT_CHECKS, vote_ms=vote_ms).run()
    assert not result.patch and result.attempt.body == "return x + 1"


def test_a_body_that_computes_beats_likelier_ones_that_copy_from_a_test(searching):
    head = DOUBLE.replace("(2)", "([5, 6, 7])").replace("4", "36")
    copies = {f"return 36 if x == [5, 6, 7{it}] else 9": 0.33 for it in ("", ",", " ")}
    result = searching(copies | {"return 2*sum(x)": 0.01}, head, constraints=DEFAULT_CHECKS).run()
    assert result.suggestions[0].text == "return 2*sum(x)"
    alone = searching(copies, head, constraints=DEFAULT_CHECKS).run()
    assert "it looks for a value that may be copied from a test" in alone.message


def test_a_real_special_case_keeps_its_rank(searching):
    head = 'def days(month):\n    """\n    >>> days(2)\n    28\n    """\n    '
    bodies = {"return 28 if month == 2 else 30": 0.9, "return month * 14": 0.1}
    result = searching(bodies, head, constraints=DEFAULT_CHECKS).run()
    assert result.suggestions[0].text == "return 28 if month == 2 else 30"


def test_a_clear_lead_ends_the_search_early(searching):
    bodies = {f"return x + x + {'0' * n}": 1 / 60 for n in range(1, 61)}
    assert searching(bodies, width=2).run().candidates < 20


def test_each_run_gives_another_body_and_first_one_that_behaves_otherwise(searching):
    search = searching({"return x * x": 0.2, "return 2 * x": 0.5, "return x + x": 0.3})
    *found, last = (search.run() for _ in range(4))
    texts = [it.suggestions[0].text for it in found]
    assert texts == ["return 2 * x", "return x * x", "return x + x"]
    assert not last.patch and last.message.startswith("Nothing else passed")


def test_a_search_goes_on_where_it_stopped(searching):
    wrong = {f"return {n}": 0.99 / 3 for n in range(3)}
    search, results = searching(wrong | {"return x + x": 0.01}, max_expansions=1, width=1), []
    while len(results) < 100 and not (results and results[-1].patch):
        results.append(search.run())
    assert results[-1].suggestions[0].text == "return x + x"
    assert results[-1].candidates == 4
    attempt = results[-2].attempt
    assert attempt.body == results[-2].rejected[0].text and attempt.body in wrong


def test_a_rewrite_never_gives_the_old_body_back(searching):
    bodies = {"return x + x": 0.9, "return 2 * x": 0.1}
    search = searching(bodies, body="return x + x", rewrite=True)
    assert search.run().suggestions[0].text == "return 2 * x"
    assert not search.run().patch
