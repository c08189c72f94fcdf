"""What a search gets from a real llama-server, and from a mock of vLLM."""

from threading import Barrier

import numpy as np
import pytest

from tests.engine.models.remote import bigrams
from tests.engine.models.remote.bigrams import LOGPS, PIECES
from tests.engine.models.remote.mock import Silence
from treecoder.constraints import Grammar
from treecoder.engine import (
    SMC,
    STRATEGIES,
    Beam,
    Greedy,
    ModelError,
    Search,
    build_strategy,
    draw_samples,
    top_k,
    when_settled,
)
from treecoder.engine.models.base import Interrupted, ModelView
from treecoder.engine.models.remote.endpoint import Endpoint

EXACT = ("asap", "cars", "mcmc-priority", "mcmc-restart", "mcmc-uniform", "smc")


def path(*pieces):
    return tuple(map(PIECES.index, pieces))


def assert_top_three(model, tokens):
    [row], exact = model.logprobs([tokens]), LOGPS[tokens[-1]]
    top = np.sort((-exact).argsort()[:3])
    assert np.flatnonzero(row > -np.inf).tolist() == top.tolist()
    np.testing.assert_allclose(row[top], exact[top], atol=0.02)


def best(model, prompt, strategy=None, **options):
    search = Search(model, model.vocabulary.encode(prompt), until=when_settled(), **options)
    return top_k(search.run(strategy or Beam(1)), 1)[0]


@pytest.fixture
def trips(monkeypatch):
    """The body of each request for a completion."""
    bodies, stream = [], Endpoint.stream

    def counted(endpoint, path, body):
        bodies.append(body)
        return stream(endpoint, path, body)

    monkeypatch.setattr(Endpoint, "stream", counted)
    return bodies


def test_a_line_takes_one_round_trip_and_then_none_until_it_is_forgotten(connect, url, trips):
    model = connect(url)
    trips.clear()
    answer = best(model, "x=")
    assert answer.text == b"1+3*4\n"
    assert answer.logp == pytest.approx(np.log(0.6), abs=0.02)
    assert (best(model, "x=1+").text, len(trips)) == (b"3*4\n", 1)
    model.forget()
    assert (best(model, "x=1+").text, len(trips)) == (b"3*4\n", 2)


def test_rows_stay_in_step_through_tokens_that_are_part_of_a_character(connect, url):
    model, tokens = connect(url), path(b"<", b"?", b"\xc3", b"\xa9", b"!")
    for length in range(1, len(tokens) + 1):
        assert_top_three(model, tokens[:length])
    assert_top_three(model, path(b"<", b"?", b"\xa9"))
    assert best(model, "<").text.decode() == "?é!"


def test_rows_stay_in_step_through_tokens_that_llama_server_drafts(connect, speculating_server):
    model = connect(speculating_server)
    prompt, line = (tuple(model.vocabulary.encode(it)) for it in ("ab, x=1+3\n\nx=", "1+3*4\n"))
    for length in range(len(line) + 1):
        assert_top_three(model, prompt + line[:length])


@pytest.mark.parametrize("text", ["+", ""], ids=["a word", "a control token"])
def test_a_drafted_token_with_no_log_probabilities_ends_the_chain(text, connect, mock):
    def speculate(handler):
        events, drafted = handler.events(), {"choices": [{"text": text, "logprobs": None}]}
        handler.stream([drafted if n % 2 else it for n, it in enumerate(events)])

    mock.models[0]["meta"] = {"n_vocab": len(PIECES)}
    assert not connect(mock.url).notes
    mock.always = lambda it: speculate(it) if it.body else it.send(200, {"data": mock.models})
    model = connect(mock.url)
    assert "without speculative decoding" in model.notes[0]
    assert best(model, "x=").text == b"1+3*4\n"


def test_an_empty_event_at_the_start_is_no_token(connect, mock, trips):
    model, empty = connect(mock.url), {"choices": [{"text": "", "logprobs": None}]}
    mock.always = lambda handler: handler.stream([empty, *handler.events()])
    trips.clear()
    assert (best(model, "x=").text, len(trips)) == (b"1+3*4\n", 1)


def test_the_longest_path_is_read_and_a_longer_one_refused(connect, url):
    model = connect(url)
    assert model.max_tokens == 510
    assert_top_three(model, path(b"~") * 510)
    with pytest.raises(ModelError, match="1 to 510 tokens"):
        model.logprobs([path(b"~") * 511])


def test_a_word_far_from_the_top_is_still_healed(connect, url):
    assert best(connect(url), "x=ab", heal=True).text == b"c()\n"


def test_a_prompt_that_ends_in_an_unlikely_character_is_healed(connect, url):
    assert best(ModelView(connect(url)), "xé", heal=True).text == b"!"


def test_a_grammar_reaches_beyond_the_top(connect, url, tmp_path):
    (file := tmp_path / "call.regex").write_text(r"abc\(\)\n")
    drawn = draw_samples(connect(url), path(b"="), [Grammar.read(file)], Beam(1), 1)
    [sample] = drawn.samples
    assert (sample.text, sample.logp) == (b"abc()\n", pytest.approx(np.log(1e-3), abs=0.02))


def test_another_models_tokenizer_is_found_out(connect, url, tmp_path):
    merges = [(word[:n], word[n]) for word in ("xyz", "lambda") for n in range(1, len(word))]
    bigrams.tokenizer(merges).save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(ModelError, match=r"is not that of .*bigrams.*`remote.tokenizer`"):
        connect(url, tokenizer=str(tmp_path))


def test_llama_server_refuses_a_wrong_key(connect, llama_server, monkeypatch):
    monkeypatch.setenv("TREECODER_API_KEY", "wrong")
    with pytest.raises(ModelError, match=r"refused the key in TREECODER_API_KEY \(401\)"):
        connect(llama_server)


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_strategy_works_or_names_those_that_do(name, connect, mock):
    model, strategy = ModelView(connect(mock.url)), build_strategy(name, width=2)
    if name not in EXACT:
        [sample] = draw_samples(model, path(b"+"), [], strategy, 1, seed=0).samples
        assert sample.text == b"3*4\n"
        return
    others = ", ".join(it for it in STRATEGIES if it not in EXACT)
    with pytest.raises(ModelError, match=f"full distribution.* 3 likeliest.*: {others}.$"):
        draw_samples(model, path(b"+"), [], strategy, 1)
    with pytest.raises(ModelError, match="full distribution"):
        best(model, "+", strategy)


def test_an_exact_sampler_runs_where_the_search_keeps_to_the_top_anyway(connect, mock):
    model = connect(mock.url)
    assert best(model, "+", SMC(2), only=Greedy(3), seed=0).text == b"3*4\n"
    with pytest.raises(ModelError, match="full distribution"):
        best(model, "+", SMC(2), only=Greedy(4))


def test_a_batchs_requests_are_in_flight_together(connect, mock):
    model, together = connect(mock.url), Barrier(4, timeout=60)
    mock.always = lambda handler: (together.wait(), handler.complete())
    paths = [path(it) for it in (b"1", b"+", b"3", b"1", b"*")]
    likeliest = [PIECES[row.argmax()] for row in model.logprobs(paths)]
    assert likeliest == [b"+", b"3", b"*", b"+", b"4"]


def test_rows_are_used_as_they_come_and_a_chain_that_is_left_is_hung_up_on(connect, mock):
    model, silence = connect(mock.url), Silence(tokens=2)
    mock.faults.append(silence)
    assert_top_three(model, path(b"="))
    assert_top_three(model, path(b"=", b"1"))
    assert not silence.hung_up.is_set()
    assert_top_three(model, path(b"=", b"2"))
    assert silence.hung_up.wait(60)


def test_a_stop_does_not_wait_for_the_server(connect, mock):
    model, silence = connect(mock.url), Silence()
    mock.faults.append(silence)
    with pytest.raises(Interrupted):
        model.logprobs([path(b"=")], silence.begun.is_set)
    assert_top_three(model, path(b"1"))


def test_the_oldest_rows_make_room(connect, mock, trips):
    model, paths = connect(mock.url, cache_mb=0), [(n, *path(b"~")) for n in range(8)]
    for tokens in paths:
        for length in range(32):
            model.logprobs([tokens + path(b"~") * length])
    trips.clear()
    model.logprobs([paths[-1]])
    assert not trips
    model.logprobs([paths[0]])
    assert len(trips) == 1
