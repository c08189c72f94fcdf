import pytest
import torch

from tests.toys import byte_tokenizer, save_checkpoint
from treecoder.engine import load_model
from treecoder.engine.models import KERNEL_NAMES
from treecoder.engine.models.torch import kernels, probe
from treecoder.engine.models.torch.kernels import KERNELS, Kernel
from treecoder.engine.models.torch.probe import Choice, choose


def test_the_settings_know_every_kernel():
    assert set(KERNEL_NAMES) == {"auto", *KERNELS}


def worst_error(name, rows, channel_gain):
    torch.manual_seed(0)
    weight, x = torch.randn(96, 256) * 0.05, torch.randn(rows + 30, 256)
    x[:, 7] *= channel_gain
    weight[:, 7] /= channel_gain
    x[1] *= 1000
    found, exact = KERNELS[name].pack(weight, x[rows + 1 :])(x[:rows]), x[:rows] @ weight.T
    return ((found - exact).norm(dim=1) / exact.norm(dim=1)).max()


@pytest.mark.parametrize("rows", [1, 5, 40])
@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_multiplies_rows_of_very_different_sizes(name, rows):
    assert worst_error(name, rows, channel_gain=1) < 0.04


@pytest.mark.parametrize("rows", [1, 5, 40])
def test_integer_activations_survive_a_huge_channel(rows):
    assert worst_error("int8", rows, channel_gain=100) < 0.04


@pytest.mark.parametrize(
    ("timings", "choice"),
    [
        ({"int8": (1, 1, 2, 10), "bfloat16": (2, 2, 3, 5)}, Choice("int8", "bfloat16", 16)),
        ({"int8": (1, 1, 2, 10), "bfloat16": (2, 2, 3, 9)}, Choice("int8", "int8")),
        ({"float16": (1, 1, 2, 10), "widened": (9, 9, 9, 5)}, Choice("float16", "float16")),
        (
            {"int8-weights": (6, 13, 31, 50), "int8": (9, 9, 12, 16)},
            Choice("int8-weights", "int8", 3),
        ),
        ({"int8-weights": (8, 13, 31, 50), "int8": (9, 9, 12, 16)}, Choice("int8", "int8")),
    ],
    ids=[
        "worth a second copy",
        "too small a gain",
        "too much memory",
        "slow when wide",
        "a near tie",
    ],
)
def test_choice_of_kernels(timings, choice):
    assert choose(timings) == choice


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "user_cache_path", lambda *_, **__: tmp_path / "c")
    monkeypatch.setattr("psutil.cpu_percent", lambda _: 0)
    save_checkpoint(tmp_path / "model", "qwen2")

    def load(**options):
        reports = []
        model = load_model(str(tmp_path / "model"), device="cpu", report=reports.append, **options)
        load.notes = model.notes
        return model.description, any("Timing" in report for report in reports)

    return load


def test_the_choice_is_remembered_and_a_damaged_record_is_replaced(load, tmp_path):
    description, probed = load()
    assert probed
    assert load() == (description, False)
    [record] = (tmp_path / "c").rglob("*.json")
    record.write_text('{"step": ')
    assert load()[1]


def test_a_fast_kernel_that_ruins_the_model_is_not_chosen(load, monkeypatch):
    for name in set(KERNELS) - {"float32"}:
        monkeypatch.delitem(kernels.KERNELS, name)
    noise = Kernel(lambda weight, _: lambda x: torch.randn(len(x), len(weight)), 1)
    monkeypatch.setitem(kernels.KERNELS, "noise", noise)
    assert load()[0].endswith("(float32)")


def test_a_choice_made_on_a_busy_machine_is_made_again_when_it_is_quiet(load, monkeypatch):
    probed = []
    for percent in 100, 100, 0, 100:
        monkeypatch.setattr("psutil.cpu_percent", lambda _, percent=percent: percent)
        probed.append(bool(load()[1]))
    assert probed == [True, False, True, False]


def changed_signature(weight, _):
    raise TypeError("expected at most 2 arguments")


FAULTS = {
    "missing": lambda weight, _: torch.ops.quantized.no_such_operator(weight),
    "changed signature": changed_signature,
    "wrong numbers": lambda weight, _: lambda x: 2 * x @ weight.T,
    "not a number": lambda weight, _: lambda x: torch.nan * x @ weight.T,
    "wrong for one row": lambda weight, _: lambda x: (len(x) > 1) * x @ weight.T,
    "wrong for the head": lambda weight, _: lambda x: (len(weight) != 300) * x @ weight.T,
    "wrong type": lambda weight, _: lambda x: (x @ weight.T).bfloat16(),
}


@pytest.fixture
def only_int8(monkeypatch):
    """Leaves one kernel besides float32, and gives the function that replaces its code."""
    for name in set(KERNELS) - {"float32", "int8"}:
        monkeypatch.delitem(kernels.KERNELS, name)
    return lambda pack: monkeypatch.setitem(kernels.KERNELS, "int8", Kernel(pack, 1))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_kernel_that_breaks_is_dropped_though_it_was_chosen_or_named(fault, load, only_int8):
    only_int8(KERNELS["float32"].pack)
    assert load()[0].endswith("(int8)")
    only_int8(FAULTS[fault])
    assert load()[0].endswith("(float32)")
    assert load(kernel="int8")[0].endswith("(float32)")
    [note] = load.notes
    assert note.startswith("Kernel int8 does not work here (")


def test_a_kernel_whose_small_errors_add_up_is_not_chosen(load, only_int8):
    only_int8(lambda weight, _: lambda x: 1.2 * x @ weight.T)
    assert load()[0].endswith("(float32)")
    assert load(kernel="int8")[0].endswith("(int8)")


def test_calibration_reads_the_fill_in_the_middle_marks(only_int8, tmp_path):
    marks = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"]
    network = save_checkpoint(tmp_path, "qwen2", byte_tokenizer(added=marks))
    seen = []
    only_int8(lambda weight, inputs: seen.append(inputs) or KERNELS["float32"].pack(weight, inputs))
    model = load_model(str(tmp_path), device="cpu", kernel="int8")
    ids = torch.tensor([model.vocabulary.controls[it] for it in marks[1:]])
    inputs = network.model.layers[0].input_layernorm(network.model.embed_tokens(ids)).detach()
    assert torch.cdist(inputs, seen[0].clone()).amin(1).max() < 0.1
