import math

from treecoder.engine import Beam, Predicate, Search, TableModel, Verdict, after_nodes, top_k

MODEL = TableModel({">": {"a": 0.6, "b": 0.4}, "a": {"x": 1}, "b": {"y": 1}})


def search(predicate):
    prompt = MODEL.vocabulary.encode(">")
    return Search(MODEL, prompt, [predicate], until=after_nodes(99)).run(Beam(2))


def test_a_function_sees_only_finished_texts_and_lends_its_name():
    def ends_in_y(text):
        return text.endswith("y")

    tree = search(Predicate(ends_in_y))
    assert [(it.text, it.passed) for it in top_k(tree, 9)] == [(b"by", ("ends_in_y",))]
    assert [it.text for it in tree.terminal] == [b"ax"]


def test_with_prefixes_a_branch_dies_at_its_first_bad_token():
    tree = search(Predicate(lambda text: "a" not in text, prefixes=True))
    assert [it.text for it in tree.terminal] == [b"a"]


def test_a_soft_weight_counts_once():
    dislike = Predicate(lambda text: Verdict.passed(math.log(0.5) * ("a" in text)), prefixes=True)
    scores = [(it.text, round(math.exp(it.score), 3)) for it in top_k(search(dislike), 9)]
    assert scores == [(b"by", 0.4), (b"ax", 0.3)]


def test_half_a_character_waits_for_the_rest():
    predicate = Predicate("é".startswith, prefixes=True)
    half, verdict = predicate.extend(predicate.start(), b"\xc3")
    assert verdict.logw == 0
    assert predicate.finish(half).reason == "not valid UTF-8"
    assert predicate.finish(predicate.extend(half, b"\xa9")[0]) == Verdict.passed()
