import re
from pathlib import Path

from treecoder.engine import STRATEGIES

MANUAL = (Path(__file__).parents[2] / "docs" / "strategies.md").read_text(encoding="utf-8")


def test_the_examples_print_what_they_say(capsys):
    names = {"__name__": "__main__"}
    for example in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
        exec(example, names)
        assert capsys.readouterr().out == "".join(re.findall(r"\)  # (.*\n)", example))


def test_every_strategy_has_a_row():
    assert all(re.search(rf"^\|[^|]*`{name}`", MANUAL, re.MULTILINE) for name in STRATEGIES)
