"""Real Helix in a terminal, with the shipped configuration and the real server."""

import json
import re
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.editors.terminal import Terminal, program, settings_for

SHIPPED = Path(__file__).parents[2] / "editor-clients/helix/languages.toml"
ESCAPE = "\x1b[27u"


def as_toml(table, prefix=""):
    return "".join(
        as_toml(value, f"{key}.")
        if isinstance(value, dict)
        else f"{prefix}{key} = {json.dumps(value)}\n"
        for key, value in table.items()
    )


class Helix(Terminal):
    def __init__(self, home, settings):
        for folder in "config/helix", "config/treecoder", "bin", "my project":
            (home / folder).mkdir(parents=True)
        shutil.copy(SHIPPED, home / "config/helix")
        (home / "config/treecoder/config.toml").write_text(as_toml(settings))
        # No other language server is found, so all that the menu holds is ours.
        (home / "bin/treecoder").symlink_to(Path(sys.executable).with_name("treecoder"))
        self.folder = home / "my project"
        super().__init__(home, [program("hx"), "first.py"], cwd=self.folder, path=str(home / "bin"))

    def edit(self, name, text):
        """Open a file, and insert at the end of its last line."""
        (self.folder / name).write_bytes(text.encode())
        self.type(f":open '{name}'\r")
        self.sees(f"NOR   {name}")
        self.type("geA")

    def saved(self, name):
        self.type(f"{ESCAPE}:write\r")
        self.sees(f"'{name}' written")
        return (self.folder / name).read_bytes().decode()


@pytest.fixture(scope="module")
def helix(tmp_path_factory, small_model_folder):
    helix = Helix(tmp_path_factory.mktemp("helix"), settings_for(small_model_folder))
    with closing(helix):
        helix.sees("Using ")
        yield helix


def test_implement_function_is_a_code_action(helix):
    helix.edit("maths.py", 'def double(x):\n    """Return x times two."""\n    pass\n')
    helix.type(f"{ESCAPE} a")
    helix.sees("Implement function")
    helix.type("\r")
    helix.sees("Passed syntax")
    assert re.search(r'"""\n    return (x \* 2|2 \* x)\n$', helix.saved("maths.py"))


def test_a_completion_appears_and_is_accepted(helix):
    rows = [f"{it}2 = len('é🧺') + pow({it}, 2)\r\n" for it in "abc"]
    text = "".join(["a, b, c, d = 1, 2, 3, 4\r\n", *rows, "d2 = len('é🧺') + ‸\r\n"])
    helix.edit("my squares.py", text.replace("‸", ""))
    helix.type("po")
    helix.sees("pow(d, 2)")
    helix.type("\t\r")
    assert helix.saved("my squares.py") == text.replace("‸", "pow(d, 2)")


def test_a_completion_brings_its_import(helix):
    helix.edit("counts.py", "import os\n\npath = os.getcwd()\ncounts = default\n")
    helix.type("d")
    helix.sees("defaultdict(")
    helix.type("\t\r")
    head = "import os\nfrom collections import defaultdict\n\npath = os.getcwd()\n"
    assert helix.saved("counts.py").startswith(f"{head}counts = defaultdict(")


def test_a_broken_set_up_says_what_is_wrong(tmp_path_factory):
    with closing(Helix(tmp_path_factory.mktemp("helix"), {"model": "/no/such/model"})) as helix:
        helix.sees("/no/such/model is neither a folder nor a hub id")
