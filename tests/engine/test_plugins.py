"""Strategies from other packages, as a fresh process finds them."""

import os
import subprocess
import sys

import pytest

PLUGIN = """
from treecoder.engine import Beam

def narrow(width):
    return Beam(width // 2)
"""
CHOOSE = """
import sys
from treecoder.completion import configure
inline = {"strategy": sys.argv[1], "width": 6}
print(configure([], {"test": {"inline": inline}}).settings.inline.build_strategy())
"""


@pytest.mark.parametrize(
    ("name", "said"),
    [("Narrow", "Beam(width=3,"), ("broken", 'plug-in "broken" (gone:Strategy) did not load')],
)
def test_an_entry_point_is_chosen_by_a_setting(tmp_path, name, said):
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (about := tmp_path / "plugin-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: plugin\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text(
        "[treecoder.strategies]\nnarrow = plugin:narrow\nbroken = gone:Strategy\n"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", CHOOSE, name]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert said in done.stdout + done.stderr
