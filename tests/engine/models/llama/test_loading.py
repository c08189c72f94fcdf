"""The ways to name a GGUF model, what is read from its file, and what goes wrong."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from gguf import PoolingType

from tests.engine.models.llama.files import MARKS, UNFLAGGED, WORDS, save_gguf
from tests.engine.models.test_chat import CHATML
from tests.mock_hub import MockHub
from treecoder.completion import Configuration, Cursor, Settings, complete
from treecoder.engine import STRATEGIES, Chat, ModelError, load_model
from treecoder.engine.models.infilling import fim_format
from treecoder.engine.models.llama.context import Context
from treecoder.engine.models.llama.library import GgufModel, LlamaError
from treecoder.engine.models.llama.tokenizer import read_vocabulary

pytestmark = pytest.mark.usefixtures("llama_cpp")


def load(name, **options):
    return load_model(str(name), **{"threads": 1, "cache_mb": 2} | options)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return save_gguf(tmp_path_factory.mktemp("gguf"))[0]


@pytest.fixture
def store(file, tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path))
    (tmp_path / "blobs").mkdir()
    shutil.copy(file, tmp_path / "blobs" / "sha256-ab12")
    layers = [
        {"mediaType": "application/vnd.ollama.image.template", "digest": "sha256:cd34"},
        {"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:ab12"},
    ]
    for path in (
        "registry.ollama.ai/library/coder/0.5b",
        "registry.ollama.ai/library/coder/latest",
        "registry.ollama.ai/ann/coder/v1",
        "hf.co/Ann/Coder-GGUF/Q4_K_M",
    ):
        (manifest := tmp_path / "manifests" / path).parent.mkdir(parents=True, exist_ok=True)
        manifest.write_text(json.dumps({"layers": layers}))
    return tmp_path


@pytest.mark.parametrize(
    "name", ["coder:0.5b", "coder", "Coder:0.5B", "ann/coder:v1", "hf.co/Ann/Coder-GGUF:Q4_K_M"]
)
def test_a_model_is_read_from_ollamas_store(store, name):
    assert load(f"ollama:{name}").description.startswith(f"ollama:{name} on ")


def test_a_projects_folder_does_not_stand_in_for_ollamas_model(store, monkeypatch):
    monkeypatch.chdir(store)
    (store / "ollama:coder").mkdir()
    assert "llama.cpp" in load("ollama:coder").description


def test_what_ollama_lacks_is_named_beside_what_it_has(store):
    with pytest.raises(ModelError, match=r"no model coder:7b.*coder:0\.5b.*ollama pull coder:7b"):
        load("ollama:coder:7b")
    (store / "manifests/registry.ollama.ai/library/coder/latest").write_text("{")
    with pytest.raises(ModelError, match=r"manifest .* is unreadable.*ollama pull coder:latest"):
        load("ollama:coder")
    (store / "blobs/sha256-ab12").unlink()
    with pytest.raises(ModelError, match=r"is missing.*ollama pull coder:0\.5b"):
        load("ollama:coder:0.5b")


@pytest.fixture
def hub(file, tmp_path, monkeypatch):
    (folder := tmp_path / "repository").mkdir()
    for name in "m-q8_0.gguf", "m.Q4_K_M.gguf", "m-IQ4_K_M.gguf", "mmproj-Q8_0.gguf":
        (folder / name).write_bytes(file.read_bytes() + name.encode())
    with MockHub(folder) as mock:
        mock.stand_in(monkeypatch, tmp_path / "cache")
        mock.open()
        yield mock


@pytest.mark.parametrize(
    ("name", "fetched"),
    [
        ("a/m-GGUF", "m-q8_0.gguf"),
        ("a/m:q4_k_m", "m.Q4_K_M.gguf"),
        ("a/m/m-IQ4_K_M.gguf", "m-IQ4_K_M.gguf"),
    ],
)
def test_one_file_is_downloaded_and_then_serves_offline(hub, tmp_path, monkeypatch, name, fetched):
    load(name)
    assert [it.name for it in (tmp_path / "cache").rglob("*.gguf")] == [fetched]
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert load(name).description.startswith(name)


def test_a_file_that_is_not_there_is_said_so(hub, tmp_path):
    with pytest.raises(ModelError, match=r"a/m has m-IQ4_K_M\.gguf, m-q8_0\.gguf"):
        load("a/m:Q2_K")
    with pytest.raises(ModelError, match=r"no file a/m/other\.gguf, here or on Hugging Face"):
        load("a/m/other.gguf")
    with pytest.raises(ModelError, match=f"There is no file {tmp_path}/other.gguf"):
        load(tmp_path / "other.gguf")


@pytest.mark.parametrize("name", ["tiny.gguf", "Mön dèl.GGUF"])
def test_a_folder_stands_for_its_one_file(file, tmp_path, name):
    shutil.copy(file, tmp_path / name)
    (tmp_path / f"._{name}").write_text("macOS's attributes")
    assert "llama.cpp" in load(tmp_path).description


def test_a_path_that_cannot_be_looked_up_gets_a_clear_error():
    with pytest.raises(ModelError, match=r"cannot be read|There is no file"):
        load("x" * 300 + ".gguf")


@pytest.mark.parametrize("kept", [0, 3, 20, 1000, 0.5, -100])
def test_a_truncated_file_gets_a_clear_error(file, tmp_path, kept, capfd):
    data = file.read_bytes()
    (tmp_path / "cut.gguf").write_bytes(data[: len(data) // 2 if kept == 0.5 else kept])
    with pytest.raises(ModelError, match=r"cut\.gguf could not be loaded \(.+\)\. Download it"):
        load(tmp_path / "cut.gguf")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda writer: writer.add_block_count(0), "n_layer"),
        (lambda writer: writer.add_token_list(["a"] * len(WORDS)), "token_to_id"),
        (lambda writer: writer.add_layer_norm_rms_eps(-1), "eps"),
    ],
)
def test_a_header_at_which_llama_cpp_aborts_gets_a_clear_error(file, tmp_path, damage, cause):
    code = """import sys
from treecoder.engine import ModelError, load_model
try:
    load_model(sys.argv[1], threads=2, cache_mb=2)
except ModelError as error:
    print(error)
print(load_model(sys.argv[2], threads=2, cache_mb=2).description)"""
    ran = run_python(code, save_gguf(tmp_path, edit=damage)[0], file)
    assert (ran.returncode, ran.stderr) == (0, "")
    error, description = ran.stdout.splitlines()
    assert "could not be loaded" in error and cause in error and "llama.cpp" in description


def test_an_embedding_model_is_refused_or_named_as_one(tmp_path):
    with pytest.raises(ModelError, match="may be an embedding model"):
        load(save_gguf(tmp_path / "a", edit=lambda it: it.add_causal_attention(False))[0])
    pooled = save_gguf(tmp_path / "b", edit=lambda it: it.add_pooling_type(PoolingType.LAST))[0]
    assert "marked as an embedding model" in load(pooled).notes[0]


def test_a_workspaces_settings_cannot_take_more_than_the_machine_has(file, monkeypatch):
    asked = {}

    def context(model, **options):
        asked.update(options)
        return Context(model, **options)

    monkeypatch.setattr("treecoder.engine.models.llama.load.Context", context)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=8 * 2**20))
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    model = load(file, cache_mb=64, threads=3)
    assert model.notes == ("`cache_mb` is lowered to 2, to suit this machine's memory.",)
    capped = dict(asked)
    load(file, cache_mb=2, threads=1)
    assert capped == asked


def test_weights_that_are_not_numbers_get_a_clear_error(tmp_path):
    with pytest.raises(ModelError, match="its outputs are not numbers"):
        load(save_gguf(tmp_path, scale=float("nan"))[0])


def test_a_device_that_this_build_lacks_is_refused(file):
    with pytest.raises(ModelError, match=r"Device tpu is not available"):
        load(file, device="tpu")


@pytest.mark.parametrize("fault", [None, "wrong", "failing"])
def test_a_gpu_is_checked_against_the_cpu(file, llama_cpp, monkeypatch, fault):
    """The CPU stands in for the GPU."""

    class Device(Context):
        def __init__(self, *arguments, on_gpu, **options):
            super().__init__(*arguments, on_gpu=False, **options)
            self.fault = on_gpu and fault

        def decode(self, tokens):
            if self.fault == "failing":
                raise LlamaError("out of memory")
            return [row[::-1] if self.fault else row for row in super().decode(tokens)]

    monkeypatch.setattr(llama_cpp, "llama_supports_gpu_offload", lambda: True)
    monkeypatch.setattr("treecoder.engine.models.llama.load.Context", Device)
    model = load(file)
    assert f" on {'cpu' if fault else 'gpu'} " in model.description
    assert ["so it runs on the CPU" in it for it in model.notes] == [True] * bool(fault)


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, errors="replace")


def test_torch_is_never_imported(file):
    code = """import sys
from treecoder.cli import app
app(["sample", "--prompt=ab", "--max-tokens=3", "--model", sys.argv[1]], standalone_mode=False)
print("imported:", {"torch", "transformers", "llama_cpp"} & {*sys.modules})"""
    assert run_python(code, file).stdout.endswith("imported: {'llama_cpp'}\n")


def test_without_the_extra_the_error_gives_the_command(file):
    code = """import sys
sys.modules["llama_cpp"] = None
from treecoder.engine import load_model
load_model(sys.argv[1])"""
    error = run_python(code, file).stderr.splitlines()[-1]
    assert "extra `gguf`" in error and error.endswith('-m pip install "treecoder-lsp[gguf]"')


def test_a_marks_name_stays_text(file):
    vocabulary = load(file).vocabulary
    assert {*vocabulary.controls} == {*MARKS, UNFLAGGED}
    text = f"ab <|im_end|>{UNFLAGGED} é🧺\0\t{UNFLAGGED}"
    assert vocabulary.decode(vocabulary.encode(text)) == text.encode()


@pytest.mark.parametrize("name", ["qwen2", "llama-spm", "deepseek-coder", "starcoder", "phi-3"])
def test_real_vocabularies_spell_any_text_exactly(vocabularies, name):
    vocabulary = read_vocabulary(
        GgufModel(vocabularies / f"ggml-vocab-{name}.gguf", vocab_only=True)
    )
    for text in "", "x", " x", "\tif é == '🧺':\r\n    pass", " \n".join(vocabulary.controls):
        assert vocabulary.decode(vocabulary.encode(text)) == text.encode()


def test_the_marks_that_a_file_declares_fill_in_the_middle(tmp_path):
    marks = [WORDS[it] for it in ("<|open|>", "<|shut|>", "<|gap|>")]

    def declare(writer):
        for kind, token in zip(("pre", "suf", "mid"), marks, strict=True):
            writer.add_uint32(f"tokenizer.ggml.fim_{kind}_token_id", token)

    vocabulary = load(save_gguf(tmp_path, edit=declare)[0]).vocabulary
    prompt = fim_format(vocabulary).encode(vocabulary, "x", "y", "z")
    assert prompt == [marks[0], WORDS["x"], marks[1], WORDS["y"], marks[2], WORDS["z"]]


@pytest.mark.parametrize(
    ("name", "chat"),
    [
        ("Coder Instruct", Chat("<|im_start|>user\n", "<|im_end|><|im_start|>assistant")),
        ("Coder", None),
    ],
)
def test_only_an_instructed_model_is_asked_through_its_template(tmp_path, name, chat):
    def describe(writer):
        writer.add_name(name)
        writer.add_chat_template(CHATML)

    assert load(save_gguf(tmp_path, edit=describe)[0]).chat == chat


def test_a_template_that_reaches_for_python_fails_and_the_user_is_told(tmp_path):
    template = "{{ ''.__class__.__mro__ }}" + CHATML
    model = load(save_gguf(tmp_path, edit=lambda it: it.add_chat_template(template))[0])
    assert model.chat is None and "unsafe" in model.notes[0]


@pytest.mark.parametrize("strategy", sorted(STRATEGIES))
def test_every_strategy_finds_a_text_that_passes_its_check(file, tmp_path, strategy):
    (grammar := tmp_path / "digits.gbnf").write_text('root ::= [0-9] "\\n"?')
    inline = {"strategy": strategy, "constraints": ["grammar"], "steps": 2, "max_draws": 400}
    settings = Settings.parse({"inline": inline, "grammars": [str(grammar)]})
    cursor = Cursor("x = ", "", language_id="python")
    found = complete(load(file), cursor, Configuration(settings)).suggestions
    assert found and all(it.text.isdigit() for it in found)
