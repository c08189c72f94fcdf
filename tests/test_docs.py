import re
from pathlib import Path

from treecoder.completion import Settings

DOCS = Path(__file__).parents[1] / "docs"


def test_the_manual_lists_the_settings_as_they_are():
    manual = (DOCS / "settings.md").read_text(encoding="utf-8")
    assert Settings.markdown() in manual, "Paste the output of Settings.markdown() there"


def test_the_library_example_prints_what_it_says(small_model, monkeypatch, capsys):
    monkeypatch.setattr("treecoder.engine.load_model", lambda name: small_model)
    manual = (DOCS / "library.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out == example.rpartition("# ")[2]
