"""Real Neovim in a terminal, with the plug-in as vim.pack installs it, and the real server."""

import itertools
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pynvim
import pytest

from tests.editors.scripted import AUTOMATIC, INVOKED, REQUEST, Script
from tests.editors.terminal import Terminal, program, settings_for
from tests.server import test_review

REPOSITORY = Path(__file__).parents[2]
TREECODER = str(Path(sys.executable).with_name("treecoder"))
KEYS = {"accept": "<Tab>", "accept_word": "<M-w>", "accept_line": "<M-l>", "next": "<M-n>"}
KEYS |= {"previous": "<M-p>", "dismiss": "<M-d>", "ask": "<M-a>"}
INIT = """
vim.o.swapfile = false
-- A message that waits for a key would also hold up the API.
vim.o.cmdheight, vim.o.messagesopt = 9, "wait:0,history:500,progress:c"
vim.pack.add({ { src = vim.g.source, name = "treecoder" } }, { confirm = false })
vim.o.statusline = "%{%v:lua.require'treecoder'.statusline()%}"
"""
RECORD_OFFERS = """
_G.offers = {}
local rpc = vim.lsp.get_clients()[1].rpc
local request = rpc.request
function rpc.request(method, params, on_answer, ...)
  local line = vim.api.nvim_get_current_line()
  return request(method, params, function(failure, result, ...)
    for _, item in ipairs(result and result.items or {}) do
      table.insert(offers, { params.position.line, line .. item.insertText })
    end
    return on_answer(failure, result, ...)
  end, ...)
end
"""
TYPING_S = float(os.environ.get("TREECODER_TYPING_S", "4"))

PETS = (
    "class Pet:\n    def __init__(self, name, age, owner):\n"
    "        self.name = name\n        self.age = age\n        self.owner =‸\n"
)
SQUARES = (
    "a, b, c, d = 1, 2, 3, 4\na2 = pow(a, 2) + 1\nb2 = pow(b, 2) + 1\nc2 = pow(c, 2) + 1\nd2 = ‸\n"
)
STUB = '# 🧺\ndef double(x):\n    """Return x times two."""\n    pass‸\n'
DONE = r'# 🧺\ndef double\(x\):\n    """Return x times two."""\n    return (x \* 2|2 \* x)\n'


def is_listening(path):
    """The socket's file exists a moment before it takes connections."""
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


class Neovim(Terminal):
    def __init__(self, home, source):
        (home / "config/nvim").mkdir(parents=True)
        (home / "config/nvim/init.lua").write_text(f"vim.g.source = '{source.as_uri()}'{INIT}")
        self.folder = home / "my project"
        (self.folder / ".git").mkdir(parents=True)
        super().__init__(home, [program("nvim"), "--listen", home / "nvim"], cwd=self.folder)
        self.until(lambda: is_listening(home / "nvim"))
        self.api = pynvim.attach("socket", path=str(home / "nvim"))
        self.until(lambda: self.api.vvars["vim_did_enter"])
        self._names = (f"file{number}.py" for number in itertools.count())

    def close(self):
        self.api.close()
        super().close()

    def lua(self, code, *arguments):
        return self.api.exec_lua(code, *arguments)

    def setup(self, **options):
        self.lua("require('treecoder').setup(...)", options)

    def press(self, keys):
        self.api.input(keys)

    def command(self, line):
        self.press(f"<C-\\><C-n>:{line}<CR>")

    def edit(self, text, name=None):
        """Open `text` as a file or, if `name` is empty, in a new buffer. Insert at `‸`."""
        self.press("<C-\\><C-n>")
        name = next(self._names) if name is None else name
        above = text.partition("‸")[0].removeprefix("\ufeff").split("\n")
        if name:
            (self.folder / name).write_bytes(text.replace("‸", "").encode())
            self.api.command(f"edit {self.api.funcs.fnameescape(name)}")
        else:
            self.api.command("enew | set filetype=python")
            self.api.current.buffer[:] = text.replace("‸", "").splitlines()
        self.press(f"i<Cmd>call cursor({len(above)}, {len(above[-1].encode()) + 1})<CR>")

    def text(self):
        return "".join(f"{line}\n" for line in self.api.funcs.getline(1, "$"))

    def suggestion(self):
        return self.lua("return require('treecoder').suggestion()")

    def ghost(self):
        """What Neovim draws, without asking the plug-in."""
        namespace = self.api.api.get_namespaces()["nvim.lsp.inline_completion"]
        marks = self.api.api.buf_get_extmarks(0, namespace, 0, -1, {"details": True})
        lines = (line for *_, it in marks for line in (it["virt_text"], *it.get("virt_lines", ())))
        return "\n".join(line[0][0] for line in lines)

    def is_attached(self):
        return self.lua("return #vim.lsp.get_clients({ bufnr = 0 }) > 0")

    def pending(self):
        return self.lua("return vim.tbl_count(vim.lsp.get_clients()[1].requests)")

    def has_read(self, script):
        """Wait until all that the script has sent is handled, and the server has all replies."""
        self.lua("vim.lsp.handlers.ping = function() return vim.NIL end")
        replies = len(script.received(None))
        for count in 1, 2:
            script.send(id=count, method="ping")
            self.until(lambda count=count: len(script.received(None)) == replies + count)

    def sees_in_status_line(self, text):
        self.until(lambda: text in self.screen().splitlines()[-10])


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository with the plug-in as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    for part in "lua", "editor-clients/neovim":
        shutil.copytree(REPOSITORY / part, folder / part)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in "init --quiet", "add .", "commit --quiet --no-gpg-sign --message=plug-in":
        subprocess.run([*git, *step.split()], check=True)
    return folder


@pytest.fixture(scope="module")
def running(source, tmp_path_factory, small_model_folder):
    with closing(Neovim(tmp_path_factory.mktemp("nvim"), source)) as nvim:
        nvim.setup(cmd=TREECODER, keys=KEYS, settings=settings_for(small_model_folder))
        yield nvim


@pytest.fixture
def nvim(running):
    """One editor and one server for all tests, none of which may raise a Lua error."""
    yield running
    running.press("<C-\\><C-n>")
    error = running.api.vvars["errmsg"]
    running.api.command("let v:errmsg = '' | silent only | silent %bwipeout! | mode")
    assert not error


@pytest.fixture
def fresh(source, tmp_path_factory):
    """An editor in which `setup()` has not been called."""
    with closing(Neovim(tmp_path_factory.mktemp("nvim"), source)) as nvim:
        yield nvim


@pytest.fixture
def script(fresh, tmp_path):
    """The server of `fresh`, which says what the test tells it to."""
    script = Script(tmp_path)
    fresh.setup(cmd=str(script.program), keys=KEYS)
    yield script
    assert not fresh.api.vvars["errmsg"]


@pytest.mark.parametrize(
    ("name", "text", "seen", "inserted"),
    [
        ("pets.py", PETS, "self.owner = owner", "owner"),
        ("crlf.py", "\ufeff" + PETS.replace("\n", "\r\n"), "self.owner = owner", "owner"),
        ("tabs.py", PETS.replace("    ", "\t"), "self.owner = owner", "owner"),
        (
            "paniers d'été 100%.py",
            "a = 1\nb = 2\nc = 3\nprint('é🧺', a)\nprint('é🧺', b)\nprint('é🧺',‸)\n",
            "', c)",
            "c",
        ),
        ("q.sql", "SELECT id FROM a;\nSELECT id FROM b;\nSELECT‸ FROM c;\n", "id FROM c", "id"),
    ],
    ids=["plain", "BOM and CRLF", "tabs", "non-ASCII", "SQL"],
)
def test_type_see_and_accept(nvim, name, text, seen, inserted):
    nvim.edit(text, name)
    nvim.type(" ")
    nvim.sees(seen)
    nvim.sees_in_status_line("✓ syntax")
    assert seen not in nvim.text()
    nvim.type("\t")
    nvim.until(lambda: seen in nvim.text())
    nvim.api.command("silent write")
    assert (nvim.folder / name).read_bytes() == text.replace("‸", f" {inserted}").encode()


def test_unnamed_buffers_are_told_apart_and_may_get_a_name(nvim):
    nvim.edit(SQUARES, name="")
    nvim.sees("d2 = pow(d, 2) + 1")
    nvim.edit(PETS.replace("‸", " ‸"), name="")
    nvim.sees("self.owner = owner")
    for step in "buffer #", "write named.py", "file renamed.py", "saveas saved.py", "edit!":
        nvim.press(f"<Esc>:silent {step}<CR>GA")
        assert nvim.until(nvim.ghost) == "pow(d, 2) + 1"


@pytest.mark.parametrize("accept", ["<Tab>", "<Cmd>lua vim.lsp.inline_completion.get()<CR>"])
def test_typing_along_a_suggestion_and_accepting_doubles_nothing(nvim, accept):
    nvim.edit(SQUARES)
    nvim.until(nvim.ghost)
    nvim.press("pow(")
    assert nvim.ghost() == "d, 2) + 1"
    nvim.press("<BS>")
    assert nvim.ghost() == "(d, 2) + 1"
    nvim.press(accept)
    nvim.until(lambda: not nvim.text().endswith("pow\n"))
    assert nvim.text() == SQUARES.replace("‸", "pow(d, 2) + 1")


def test_accepting_closes_the_completion_menu(nvim):
    nvim.edit(SQUARES)
    nvim.until(nvim.ghost)
    nvim.press("<Cmd>setlocal autocomplete<CR>p")
    nvim.until(nvim.api.funcs.pumvisible)
    nvim.press("<Tab>")
    assert not nvim.api.funcs.pumvisible()
    nvim.press("<C-e><Esc>")
    assert nvim.text() == SQUARES.replace("‸", "pow(d, 2) + 1")


def test_keys_that_arrive_at_once_keep_their_order(nvim):
    nvim.edit(SQUARES)
    nvim.until(nvim.ghost)
    nvim.press("po<Tab>00<Esc>")
    assert nvim.text() == SQUARES.replace("‸", "pow(d, 2) + 100")


@pytest.mark.parametrize("keys", ["~", "<Up>", "<Left>", "<Del>", "<C-c>", "<Esc>", "<M-d>"])
def test_a_suggestion_goes_at_once_when_it_no_longer_fits(nvim, keys):
    nvim.edit(SQUARES + "\n")
    nvim.until(nvim.ghost)
    nvim.api.command("let b:treecoder_enabled = v:false")  # <C-c> would drop keys before it.
    nvim.press(keys)
    nvim.until(lambda: not nvim.ghost())
    nvim.press("<Tab>")
    assert "pow(d" not in nvim.text()


def test_accepting_by_word(nvim):
    nvim.edit(SQUARES)
    nvim.until(nvim.ghost)
    for taken in "pow", "pow(", "pow(d", "pow(d,", "pow(d, 2":
        nvim.press("<M-w>")
        assert nvim.text() == SQUARES.replace("‸", taken)
        assert taken + nvim.ghost() == "pow(d, 2) + 1"


def test_accepting_a_block_by_line(nvim):
    point = "class {}:\n\tdef __init__(self, x, y):{}\n"
    body = "\n\t\tself.x = x\n\t\tself.y = y"
    text = "\n".join([point.format("A", body), point.format("B", body), point.format("C", "‸")])
    nvim.edit(text)
    assert nvim.until(nvim.ghost) == body
    nvim.press("<M-l>")
    assert nvim.text() == text.replace("‸", "\n\t\tself.x = x")
    nvim.press("<M-l>")
    assert nvim.text() == text.replace("‸", body)


@pytest.mark.parametrize(("key", "name"), [("<Tab>", "counts.py"), ("<M-w>", "")])
def test_accepting_a_name_adds_its_import(nvim, key, name):
    nvim.edit("import os\n\npath = os.getcwd()\ncounts = defaultd‸\n", name)
    suggestion = nvim.until(nvim.ghost)
    nvim.press(key)
    nvim.until(lambda: "import defaultdict" in nvim.text())
    if key != "<Tab>":
        assert "ict" + nvim.ghost() == suggestion
        nvim.press("<Tab>")
    nvim.press("  # here")
    nvim.until(lambda: not nvim.pending())
    assert nvim.text() == (
        "import os\nfrom collections import defaultdict\n\npath = os.getcwd()\n"
        f"counts = defaultd{suggestion}  # here\n"
    )


def test_an_import_follows_lines_that_are_added_as_it_is_accepted(nvim):
    nvim.edit("import os\n\npath = os.getcwd()\ncounts = defaultd‸\n")
    nvim.until(nvim.ghost)
    nvim.lua("require('treecoder').accept() vim.fn.append(0, { '# One', '# Two', '' })")
    nvim.until(lambda: "import defaultdict" in nvim.text())
    assert nvim.text().startswith("# One\n# Two\n\nimport os\nfrom collections import defaultdict")


def test_cycling_through_the_alternatives(nvim):
    nvim.edit("import math\n\nangle = 0.5\nvalue = math.‸\n")
    best = nvim.until(nvim.ghost)
    nvim.press("<M-n>")
    second = nvim.ghost()
    assert second not in ("", best)
    nvim.sees(f"{second} (2/")
    nvim.press("<M-p>")
    assert nvim.ghost() == best
    nvim.press(f"<M-n>{second[0]}<Tab>")
    assert nvim.text().endswith(f"math.{second}\n")


def test_switched_off_it_answers_only_when_asked(nvim):
    nvim.edit(SQUARES)
    nvim.until(nvim.ghost)
    nvim.press("<Cmd>TreeCoder toggle<CR>")
    nvim.sees_in_status_line("TreeCoder off")
    assert not nvim.ghost()
    nvim.press("<M-a>")
    assert nvim.until(nvim.ghost) == "pow(d, 2) + 1"
    nvim.press("<M-d>p<Cmd>TreeCoder toggle<CR>")
    assert nvim.until(nvim.ghost) == "ow(d, 2) + 1"


def test_the_manual_mode_of_the_server(nvim):
    (nvim.folder / "manual").mkdir()
    (nvim.folder / "manual/treecoder.toml").write_text("suggest.automatic = false")
    nvim.edit(SQUARES, "manual/squares.py")
    nvim.sees_in_status_line("TreeCoder manual")
    nvim.press("<M-a>")
    assert nvim.until(nvim.ghost) == "pow(d, 2) + 1"


def test_the_status_says_why_nothing_is_shown(nvim):
    (nvim.folder / "private").mkdir()
    (nvim.folder / "private/treecoder.toml").write_text('exclude = ["*.py"]')
    nvim.edit(SQUARES, "private/squares.py")
    nvim.sees_in_status_line("TreeCoder off here")
    nvim.command("TreeCoder status")
    nvim.sees("`exclude`")


def test_explaining_the_last_search(nvim):
    nvim.edit(SQUARES)
    nvim.until(nvim.ghost)
    nvim.command("TreeCoder explain")
    nvim.until(lambda: len(nvim.api.windows) == 2)
    assert "pow(d, 2) + 1" in nvim.text()


def test_implement_function_lands_in_its_place_though_a_key_overtakes_it(nvim):
    nvim.edit(STUB)
    nvim.until(nvim.is_attached)
    nvim.lua("""
        local handlers = vim.lsp.get_clients()[1].handlers
        local apply, buf = handlers["workspace/applyEdit"], vim.fn.bufnr()
        handlers["workspace/applyEdit"] = function(...)
          handlers["workspace/applyEdit"] = apply
          vim.api.nvim_buf_set_lines(buf, 0, 0, true, { "# late", "" })
          return apply(...)
        end
    """)
    nvim.command("TreeCoder implement")
    nvim.sees("<CR> accept")
    nvim.command("TreeCoder accept")
    nvim.until(lambda: len(nvim.api.windows) == 1)
    assert re.fullmatch(f"# late\n\n{DONE}", nvim.text())


@pytest.fixture
def reviewer(fresh, tmp_path):
    """An editor whose server has a toy model that can double a number."""
    settings = test_review.SETTINGS
    fresh.setup(cmd=["env", f"TOY={tmp_path}", *test_review.TOY], settings=settings)
    yield fresh
    assert not fresh.api.vvars["errmsg"]


def test_a_body_is_reviewed_as_a_diff_before_it_is_written(reviewer, tmp_path):
    nvim, stub = reviewer, f"{test_review.STUB}\n"

    def waits_for(text):
        nvim.until(lambda: text in nvim.text())

    nvim.edit(stub.replace("pass", "‸pass"))
    nvim.until(nvim.is_attached)
    source = nvim.api.current.buffer
    nvim.command("TreeCoder implement")
    waits_for("✓ Implement function: double\nPassed syntax, tests.")
    for keys, body in ("]]", "2 * x"), ("ishift<CR>", "x << 1"), ("[[", "2 * x"):
        nvim.press(keys)
        waits_for(f"-    pass\n+    return {body}")
    assert source[:] == stub.splitlines()
    nvim.press("<CR>")
    waits_for(stub.replace("pass", "return 2 * x"))

    # While the user types, the diff opens without the focus. To close it is to reject it.
    (tmp_path / "hold").touch()
    nvim.command("TreeCoder rewrite")
    nvim.press("ggO# Mine")
    waits_for("# Mine")
    (tmp_path / "hold").unlink()
    nvim.sees("+    return x + x")
    assert nvim.api.current.buffer == source
    nvim.command("only")
    nvim.until(lambda: (tmp_path / "searches").read_text().split() == ["start", "close"] * 3)

    nvim.edit(stub.replace("6", "7‸"))
    nvim.until(nvim.is_attached)
    nvim.command("TreeCoder implement")
    nvim.sees("<CR> accept anyway   q reject   ]] search on")
    waits_for("The best attempt failed tests")
    nvim.press("q")
    waits_for(stub.replace("6", "7"))


def test_trusting_a_folder_and_cancelling_a_search_that_cannot_succeed(nvim):
    text = (
        'def one():\n    """\n    >>> one() == 1 and one() is None\n    True\n    """\n    pass\n'
    )
    trusted = nvim.folder.parent / "config/treecoder/trusted-folders.txt"
    nvim.edit(text.replace("pass", "pass‸"))
    nvim.until(nvim.is_attached)
    nvim.command("TreeCoder trust")
    nvim.sees("[N]o")
    nvim.type("y")
    nvim.until(lambda: trusted.exists() and str(nvim.folder) in trusted.read_text())
    nvim.until(lambda: not nvim.pending())

    nvim.command("TreeCoder implement")
    nvim.sees("Implement function: ")
    nvim.command("TreeCoder cancel")
    nvim.sees("Cancelled. Nothing was changed.")
    assert nvim.text() == text
    nvim.command("TreeCoder untrust")
    nvim.until(lambda: str(nvim.folder) not in trusted.read_text())


def test_fast_typing_leaves_no_stale_suggestion_backlog_or_misplaced_edit(nvim):
    values = itertools.cycle(["pow(d, 2) - 1", "pow(a, 3) + 7", "[b, c]"])
    keys = next(values) + "\n"
    while len(keys) < 10 * TYPING_S:
        keys += f"e{len(keys)} = {next(values)}\n"
    nvim.edit(SQUARES)
    nvim.until(lambda: nvim.ghost() and not nvim.pending())
    nvim.lua(RECORD_OFFERS)
    nvim.press("<M-a>")
    nvim.until(nvim.ghost)

    seen, started = 0, time.monotonic()
    for count, key in enumerate(keys, 1):
        nvim.press(key)
        time.sleep(max(0, started + count / 10 - time.monotonic()))
        if ghost := nvim.ghost():
            *above, line = SQUARES.replace("‸\n", keys[:count]).split("\n")
            assert [len(above), line + ghost] in nvim.lua("return offers")
            seen += 1
    assert seen
    assert nvim.text() == SQUARES.replace("‸", keys)

    nvim.press("a3 = pow(a, 3)\nb3 = pow(b, 3)\nc3 = ")
    assert nvim.until(nvim.ghost) == "pow(c, 3)"
    assert not nvim.pending()


def test_the_status_names_the_checks_of_the_suggestion_in_view(fresh, script):
    offered = {"price": ["syntax", "types"], "cost": ["syntax"]}
    script.answer({"x = ": offered, "x = c": {"art": ["schema"]}})
    fresh.edit("x = ‸\n")
    fresh.sees_in_status_line("TreeCoder ✓ syntax types · 7 ms")
    fresh.press("<M-n>")
    fresh.sees_in_status_line("TreeCoder ✓ syntax · 7 ms")
    fresh.press("c")
    fresh.until(lambda: script.requests("x = c"))
    fresh.has_read(script)
    assert fresh.ghost() == "ost"
    assert fresh.lua("return require('treecoder').statusline()") == "TreeCoder ✓ syntax · 7 ms"


def test_each_key_asks_and_cancels_the_request_in_flight(fresh, script):
    script.answer({"": None, "a": None, "ab": None, "abc": " = 1"})
    fresh.edit("‸\n")
    for before, key in ("", "a"), ("a", "b"), ("ab", "c"):
        fresh.until(lambda before=before: script.requests(before))
        fresh.sees_in_status_line("TreeCoder searching")
        fresh.press(key)
    assert fresh.until(fresh.ghost) == " = 1"
    *superseded, _ = (it["id"] for it in script.received(REQUEST))
    assert [it["params"]["id"] for it in script.received("$/cancelRequest")] == superseded
    assert script.triggers("ab") == [AUTOMATIC]


def test_text_that_is_typed_through_stays_until_a_longer_form_comes(fresh, script):
    script.answer({"x = ": "price", "x = p": None, "x = pr": "oduct", "x = pric": "e * 2"})
    fresh.edit("x = ‸\n")
    fresh.until(fresh.ghost)
    for typed, left in ("p", "rice"), ("pr", "ice"), ("pri", "ce"), ("pric", "e * 2"):
        fresh.press(typed[-1])
        fresh.until(lambda typed=typed: script.requests(f"x = {typed}"))
        fresh.has_read(script)
        assert fresh.ghost() == left
        fresh.sees_in_status_line("TreeCoder 7 ms")


@pytest.mark.parametrize(
    "accept", ["<Tab>", "<M-w>", "<M-l>", "<Cmd>lua vim.lsp.inline_completion.get()<CR>"]
)
def test_an_accept_asks_for_the_continuation_and_the_key_asks_by_hand(fresh, script, accept):
    script.answer({"x = ": "price", "x = price": " * count"})
    fresh.edit("x = ‸\n")
    fresh.until(fresh.ghost)
    fresh.press(accept)
    fresh.sees("x = price * count")
    fresh.press("<M-a>")
    fresh.until(lambda: script.triggers("x = price") == [AUTOMATIC, INVOKED])


def test_a_late_suggestion_is_fetched_only_where_it_is_still_wanted(fresh, script):
    fresh.edit("é = ‸\n")
    fresh.sees_in_status_line("TreeCoder unsure")
    fresh.has_read(script)
    request, asked = script.requests("é = ")[-1], script.triggers("é = ")
    script.answer({"é = ": "price"})

    def triggers_after_announcing(**changes):
        script.announce(request, **changes)
        fresh.has_read(script)
        return script.triggers("é = ")[len(asked) :]

    assert not triggers_after_announcing(version=request["place"]["version"] + 1)
    assert not triggers_after_announcing(position={"line": 0, "character": 1})
    assert not triggers_after_announcing(uri="file:///other.py")
    assert triggers_after_announcing() == [AUTOMATIC]
    assert fresh.until(fresh.ghost) == "price"
    assert triggers_after_announcing() == [AUTOMATIC]
    for keys in "<M-d>", "<Cmd>set virtualedit=onemore<CR><Esc>l":
        fresh.press(keys)
        fresh.sees_in_status_line("TreeCoder ready")
        assert triggers_after_announcing() == [AUTOMATIC]


def test_it_uses_no_module_that_neovim_may_change_within_a_version(fresh):
    """`vim.range` took other arguments in 0.12.0 than in 0.12.2."""
    sources = (REPOSITORY / "editor-clients/neovim/lua").rglob("*.lua")
    used = {name for it in sources for name in re.findall(r"\bvim\.(\w+)", it.read_text("utf-8"))}
    modules = Path(fresh.api.eval("$VIMRUNTIME"), "lua/vim").glob("*.lua")
    experimental = {it.stem for it in modules if "experimental" in it.read_text("utf-8").lower()}
    assert "lsp" in used and experimental and not used & experimental


def test_ghost_text_that_starts_like_the_rest_of_a_wide_line(fresh, script):
    script.answer({"f('é語', g(": ") + 1"})
    fresh.edit("f('é語', g(‸), 'ü')\n")
    fresh.sees("g() + 1), 'ü')")
    fresh.type("\t")
    fresh.until(lambda: fresh.text() == "f('é語', g() + 1), 'ü')\n")


def test_the_status_is_refreshed_when_the_settings_may_have_changed(fresh, script):
    fresh.edit("x = ‸\n")
    fresh.until(lambda: script.requests("x = "))
    for line in "write notes.txt", "write treecoder.toml", "doautocmd FocusGained":
        fresh.api.command(f"silent {line}")
    fresh.has_read(script)
    assert len(script.received("treecoder/refresh")) == 2


def test_a_long_command_in_an_error_can_be_copied_from_the_status(fresh, script):
    command = f'/home/{"long " * 40}/python -m pip install "treecoder-lsp[gguf]"'
    script.answer({"x = ": None})  # An answer's status could come after the error's.
    fresh.edit("x = ‸\n")
    fresh.until(lambda: script.requests("x = "))
    error = {"state": "error", "label": "error", "notes": ["100% (slow)."]}
    error["message"] = f"It is missing. Run: {command} 100% (slow)."
    script.send(method="treecoder/status", params=error)
    fresh.sees("(:TreeCoder status)")
    fresh.command("TreeCoder status")
    fresh.sees('"treecoder-lsp[gguf]"')
    assert f"Run: {command}\nNote: 100% (slow).\n" in fresh.text()


def test_a_withdrawn_suggestion_gives_way_to_the_next_answer(fresh, script):
    script.answer({"x = ": "prize"})
    fresh.edit("x = ‸\n")
    assert fresh.until(fresh.ghost) == "prize"
    script.answer({"x = ": "sum"})
    script.withdraw(script.requests("x = ")[-1])
    fresh.until(lambda: fresh.ghost() == "sum")
    assert set(script.triggers("x = ")) == {AUTOMATIC}


def test_the_cursor_is_reported_after_a_jump_but_not_after_typing(fresh, script):
    def pause_after(keys):
        fresh.press(keys)
        fresh.lua("vim.defer_fn(function() vim.g.rested = true end, 500) vim.g.rested = false")
        fresh.until(lambda: fresh.api.vars["rested"])
        fresh.has_read(script)

    (fresh.folder / "a.py").write_text("a = 1\nb = 2\nc = 3\n")
    fresh.command("edit a.py")
    fresh.until(script.rests)
    for keys in "jj", "A4<CR>d", "<Esc>", ":split notes.txt<CR>", ":quit<CR>":
        pause_after(keys)
    pause_after(":TreeCoder toggle<CR>gg")
    assert script.rests() == [("a.py", 0, 0), ("a.py", 2, 0), ("a.py", 3, 0)]


@pytest.mark.parametrize(("columns", "height"), [(12, 1), (30, 1), (80, 1), (80, 0)])
def test_no_message_waits_for_a_key(fresh, script, columns, height):
    long = "A 語 message\twith \x01\u200b in it.\n" * 9
    fresh.edit("x = ‸\n")
    fresh.until(lambda: script.requests("x = "))
    fresh.api.command(f"set messagesopt& cmdheight={height} columns={columns} laststatus=0")

    def assert_no_prompt():
        time.sleep(0.3)
        assert not fresh.api.api.get_mode()["blocking"], fresh.screen()

    for mode in "", "<Esc>", ":":
        fresh.press(mode)
        for kind in 1, 2, 3:
            script.send(method="window/showMessage", params={"type": kind, "message": long})
        for step in "begin", "report":
            value = {"kind": step, "title": "Implement function", "message": long}
            script.send(method="$/progress", params={"token": "deep", "value": value})
        error = {"state": "error", "label": "error", "message": mode + long}
        script.send(method="treecoder/status", params=error)
        assert_no_prompt()
    for keys in "<Esc>", ":TreeCoder x<CR>", ":TreeCoder<CR>":
        fresh.press(keys.replace(":", "<Cmd>"))
        assert_no_prompt()
    assert f"Recent message: {long}" in fresh.text()
    fresh.press("q")
    fresh.setup(cmd=[sys.executable, "-c", "raise SystemExit(3)"])
    assert_no_prompt()
    fresh.until(lambda: "error" in fresh.lua("return require('treecoder').statusline()"))
    assert_no_prompt()


def test_it_takes_no_key_and_starts_no_server_unasked(fresh):
    mappings = [fresh.api.api.get_keymap(mode) for mode in "inv"]
    fresh.setup(cmd=TREECODER)
    fresh.edit("Dear diary‸", "notes.txt")
    assert [fresh.api.api.get_keymap(mode) for mode in "inv"] == mappings
    assert fresh.lua("return vim.lsp.get_clients({ _uninitialized = true })") == []
    assert fresh.lua("return require('treecoder').statusline()") == ""

    fresh.api.command("inoremap <M-w> !")
    for _ in range(2):
        fresh.setup(cmd=TREECODER, keys=KEYS)
    fresh.press("<M-w><Tab>.")
    assert fresh.text() == "Dear diary!\t.\n"


def test_a_broken_set_up_says_what_is_wrong(fresh):
    fresh.setup(cmd="no-such-program")
    fresh.edit(PETS)
    fresh.sees_in_status_line("TreeCoder error")
    fresh.command("checkhealth treecoder")
    fresh.until(lambda: "ERROR `no-such-program` was not found. Install it" in fresh.text())
    fresh.command("tabclose")

    fresh.setup(cmd=TREECODER, settings={"inline": {"widht": 2}})
    fresh.sees('Did you mean "width"?')

    fresh.setup(cmd=[sys.executable, "-c", "raise SystemExit(3)"])
    fresh.sees("The server ended")
    fresh.command("TreeCoder status")
    assert "exit code 3" in fresh.text()

    with pytest.raises(pynvim.NvimError, match=r'no option "model", only .* go in `settings`'):
        fresh.setup(model="auto")


def test_checkhealth_reports_the_doctor_with_the_editors_settings(nvim, small_model_folder):
    nvim.api.command("silent checkhealth treecoder")
    report = nvim.until(lambda: "treecoder doctor" in nvim.text() and nvim.text())
    nvim.api.command("bwipeout")
    assert small_model_folder.name in report.partition("treecoder doctor")[2]
    assert "ERROR" not in report


def test_the_help_has_every_subcommand_and_function(nvim, tmp_path):
    doc = REPOSITORY / "editor-clients/neovim/doc"
    shutil.copy(doc / "treecoder.txt", tmp_path)
    nvim.api.command(f"helptags {nvim.api.funcs.fnameescape(str(tmp_path))}")
    assert (tmp_path / "tags").read_text() == (doc / "tags").read_text(), "Run :helptags on doc/"
    topics = [f":TreeCoder-{it}" for it in nvim.api.funcs.getcompletion("TreeCoder ", "cmdline")]
    topics += [f"treecoder.{it}()" for it in nvim.lua("return vim.tbl_keys(require('treecoder'))")]
    for topic in topics:
        nvim.api.command(f"help {topic}")
        assert f"*{topic}*" in nvim.api.current.line
