import json

import pytest
from safetensors.torch import load_file, save_file

from tests.toys import save_checkpoint
from treecoder.engine import ModelError, load_model
from treecoder.engine.models import hub


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def test_a_downloaded_model_is_found_offline(downloaded):
    reports = []
    assert hub.find("a/model", reports.append) == ("a/model", downloaded, [])
    assert reports == []


def test_auto_falls_back_and_says_so_whatever_the_working_directory_holds(
    tmp_path, monkeypatch, downloaded
):
    save_checkpoint(tmp_path / "nobody/nothing", "llama")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub, "DEFAULT", "nobody/nothing")
    monkeypatch.setattr(hub, "FALLBACK", "a/model")
    note = "nobody/nothing could not be downloaded, so a/model stands in for it."
    assert hub.find("auto", print) == ("a/model", downloaded, [note])


@pytest.mark.parametrize(
    ("model", "message"),
    [("nobody/nothing", "could not be downloaded"), ("/no/such/folder", "neither a folder nor")],
)
def test_a_missing_model_is_named(model, message, offline):
    with pytest.raises(ModelError, match=f"Model {model} .*{message}.*Set `model`"):
        load_model(model)


def test_pickled_weights_are_not_loaded(tmp_path):
    save_checkpoint(tmp_path, "gpt2")
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(ModelError, match="safetensors"):
        load_model(str(tmp_path))


def amend(file, **values):
    file.write_text(json.dumps(json.loads(file.read_text()) | values))


def test_a_configuration_cannot_ask_for_a_kernel_from_the_hub(tmp_path, offline):
    save_checkpoint(tmp_path, "gpt2")
    amend(tmp_path / "config.json", attn_implementation="nobody/nothing")
    assert load_model(str(tmp_path)).notes == ()


def test_the_user_is_told_of_weights_that_transformers_makes_up(tmp_path):
    save_checkpoint(tmp_path, "gpt2")
    tensors = load_file(file := tmp_path / "model.safetensors")
    save_file({name: it.clone() for name, it in tensors.items() if "wpe" not in name}, file)
    [note] = load_model(str(tmp_path)).notes
    assert "lacks weights, such as transformer.wpe.weight" in note


@pytest.mark.parametrize(("is_asked_for", "start"), [(True, (256,)), (False, ())])
def test_a_start_token_that_only_the_configuration_asks_for_is_used(is_asked_for, start, tmp_path):
    save_checkpoint(tmp_path, "llama")
    amend(tmp_path / "tokenizer_config.json", add_bos_token=is_asked_for, bos_token="<|endoftext|>")
    assert load_model(str(tmp_path), kernel="float32").vocabulary.start == start


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_damaged_file_gives_a_message(file, tmp_path):
    save_checkpoint(tmp_path, "llama")
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:200])
    with pytest.raises(ModelError, match="could not be loaded"):
        load_model(str(tmp_path))


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_a_device_that_is_not_there_is_named(device):
    with pytest.raises(ModelError, match=f"Device {device} is not available"):
        load_model("unused", device=device)
