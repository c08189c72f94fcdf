"""Every strategy, chosen by a setting, with every kind of constraint in both modes."""

import pytest

from tests.toys import MaskingRule, Rule, writer
from treecoder.completion import Cursor, complete, configure, implement
from treecoder.constraints import LANGUAGES
from treecoder.engine import STRATEGIES, Cadence, TableModel, Verdict

RULES = {
    "token": lambda: Rule(lambda text: "1" not in text and "2" not in text),
    "mask": lambda: MaskingRule(lambda text: "1" not in text and "2" not in text),
    "statement": lambda: Rule(lambda text: "3" in text, cadence=Cadence.STATEMENT),
    "end": lambda: Rule(end=lambda text: "3" in text, cadence=Cadence.END),
    "soft": lambda: Rule(lambda text: Verdict.passed(-1.0), end=lambda text: "3" in text),
    "unsatisfiable": lambda: Rule(end=lambda text: False, cadence=Cadence.END),
}
VALUES = {"f(1)": 0.6, "f(2)": 0.3, "f(3)": 0.1}


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("kind", RULES)
def test_the_only_valid_text_is_found(strategy, kind, monkeypatch, tmp_path):
    monkeypatch.setitem(LANGUAGES["python"].constraints, "types", lambda site: RULES[kind]())
    mode = {"strategy": strategy, "width": 3, "constraints": ["syntax", "types"]}
    configuration = configure([], {"test": {"inline": mode, "deep": mode}})
    wanted = [] if kind == "unsatisfiable" else ["f(3)"]

    lines = TableModel({"": {"x=": 1}, "x=": VALUES, ")": {"\n": 1}})
    inline = complete(lines, Cursor("x=", "\n", None, "python"), configuration, seed=0)
    assert [it.text for it in inline.suggestions] == wanted

    (file := tmp_path / "a.py").write_text(stub := "def g():\n    pass")
    deep = implement(writer("\n    ", VALUES), Cursor(stub, "", file), configuration, seed=0)
    assert [it.text for it in deep.suggestions] == wanted
    assert wanted or all("Nothing passed the checks" in it.message for it in (inline, deep))
