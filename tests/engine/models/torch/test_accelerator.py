"""An accelerator is checked against the CPU. A second CPU device stands in for it here."""

import numpy as np
import pytest
import torch

from tests.toys import save_checkpoint
from treecoder.engine import ModelError, load_model
from treecoder.engine.models.torch import accelerator, probe, runtimes

STAND_IN = torch.device("cpu", 1)
PATHS = [(1, 2, 3), (1, 2, 4, 5)]
both_paths = pytest.mark.parametrize("model_type", ["llama", "gpt2"], ids=["fast", "generic"])


@pytest.fixture
def load(model_type, tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: STAND_IN)
    save_checkpoint(tmp_path / "model", model_type)
    return lambda **options: load_model(str(tmp_path / "model"), kernel="float32", **options)


@pytest.fixture
def spoil_transfers(monkeypatch):
    """Gives a function that spoils all weights on their way to the stand-in, and counts them."""
    move, spoilt = torch.Tensor.to, []

    def to(tensor, *args, **options):
        moved = move(tensor, *args, **options)
        if STAND_IN in args and moved.is_floating_point() and moved.dim() == 2:
            spoilt.append(moved)
            return moved.roll(1, 1) if moved.isfinite().all() else moved
        return moved

    return lambda: monkeypatch.setattr(torch.Tensor, "to", to) or spoilt


def assert_on_cpu(model, load, cause):
    assert " on cpu (" in model.description
    [note] = model.notes
    assert cause in note
    assert "so it runs on the CPU" in note
    np.testing.assert_array_equal(model.logprobs(PATHS), load(device="cpu").logprobs(PATHS))


@both_paths
def test_one_that_agrees_is_used_and_not_tried_again(load, monkeypatch):
    model = load()
    assert (" on cpu:1 (" in model.description, model.notes) == (True, ())
    np.testing.assert_array_equal(model.logprobs(PATHS), load(device="cpu").logprobs(PATHS))
    monkeypatch.setattr(accelerator, "MAX_DIVERGENCE", -1)
    assert load().description == model.description


@both_paths
def test_one_that_computes_wrongly_gives_way_to_the_cpu_from_then_on(load, spoil_transfers):
    spoilt = spoil_transfers()
    assert_on_cpu(load(), load, "on cpu:1 (its results differ from the CPU's)")
    spoilt.clear()
    assert_on_cpu(load(), load, "its results differ")
    assert not spoilt


@both_paths
def test_a_damaged_record_is_not_believed(load, spoil_transfers, tmp_path):
    load()
    [record] = (tmp_path / "cache").rglob("*.json")
    record.write_text("1")
    spoil_transfers()
    assert_on_cpu(load(), load, "its results differ")


@both_paths
def test_one_that_fails_gives_way_even_if_it_was_named(load):
    assert_on_cpu(load(device="meta"), load, "does not work on meta (")


@pytest.mark.parametrize("model_type", ["llama"])
def test_moves_within_the_cache_are_tried_too(load, monkeypatch):
    monkeypatch.setattr(runtimes, "write_slots", lambda cache, *_: cache.fill_(torch.nan))
    assert "its results differ" in load().notes[0]


@both_paths
def test_damaged_weights_are_not_blamed_on_it(load, tmp_path):
    (tmp_path / "model/model.safetensors").write_bytes(b"damaged")
    with pytest.raises(ModelError, match="if it is damaged"):
        load()
