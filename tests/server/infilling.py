"""The server with a scripted Qwen2.5-Coder, which takes its files from the folder `SCRIPT`.

It knows the texts in finished.json, and adds each new path to prompts.jsonl.
"""

import json
import os
from pathlib import Path

from tests.qwen import WIDTH, Infiller, qwen_tokenizer
from treecoder.cli import main
from treecoder.completion.config import loading
from treecoder.engine.models.local import LocalModel, split_cache
from treecoder.engine.models.tokenizer import read_vocabulary

SCRIPT = Path(os.environ["SCRIPT"])


def load(cache_mb, **_):
    vocabulary = read_vocabulary(qwen_tokenizer(), WIDTH)
    names = {id: f"«{name}»".encode() for name, id in vocabulary.controls.items()}

    def finished_texts(path):
        prompt = b"".join(names.get(it) or vocabulary.pieces[it] for it in path)
        with (SCRIPT / "prompts.jsonl").open("a") as prompts:
            prompts.write(json.dumps(prompt.decode(errors="replace")) + "\n")
        return json.loads((SCRIPT / "finished.json").read_text())

    return LocalModel(
        Infiller(vocabulary, finished_texts),
        vocabulary,
        row_cache_bytes=split_cache(cache_mb, WIDTH)[0],
        description="a scripted Qwen",
        revision=str,
    )


loading.load_model = load
main()
