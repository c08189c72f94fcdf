"""What docs/protocol.md and docs/security.md promise, from the server with a toy model."""

import asyncio
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from treecoder.headless import Editor

SERVER = (sys.executable, str(Path(__file__).with_name("toy.py")), "serve")
SETTINGS = {"suggest.in_menu": True, "inline": {"budget_ms": 120_000}}
SUM = "price = cost = 1\ntotal = ‸\n"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def running(run, home):
    env = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME"), str(home))
    env["PROMPTS"] = str(home / "prompts")
    settings = SETTINGS | {"python.enabled": False, "provisional": True}
    editor = run(Editor(home, settings, command=SERVER, env=env).__aenter__())
    run(editor.ready())
    yield editor
    run(editor.__aexit__())


@pytest.fixture
def editor(running, home):
    running.configure(SETTINGS)
    (home / "prompts").write_text("")
    return running


@pytest.fixture
def ask(run, editor):
    """The suggestions, and the status that came with them."""

    def ask(text, language="python", file="untitled:1", settings=None, **options):
        editor.configure(SETTINGS | (settings or {}))
        return run(edit(editor, text, language, file).ask(**options)), editor.statuses[-1]

    return ask


def edit(editor, text, language="python", file="untitled:1"):
    document = editor.open(file, language, text.replace("‸", ""))
    document.cursor = text.index("‸")
    return document


def test_the_status_follows_the_download_and_the_load(editor):
    labels = [*dict.fromkeys(status.label for status in editor.statuses)]
    assert labels[:3] == ["loading", "downloading 25%", "ready"]
    assert {getattr(it, "percent", None) for it in editor.statuses} == {None, 25}
    assert next(it.model for it in editor.statuses if it.state == "ready") == "a toy"
    assert [it.split()[0] for it in editor.messages] == ["Loading", "Downloading", "Using"]


def test_a_refresh_follows_the_settings_files_with_no_request(run, editor, home):
    run(editor.ready())
    (home / "treecoder.toml").write_text("modle = 1")
    try:
        assert 'Did you mean "model"?' in run(editor.refresh()).message
    finally:
        (home / "treecoder.toml").unlink()
    assert run(editor.refresh()).label == "ready"


def test_the_status_names_the_checks_and_the_latency(ask):
    suggestions, status = ask(SUM)
    assert suggestions[0] == "price"
    assert (status.uri, status.shown) == ("untitled:1", len(suggestions))
    assert (status.enabled, status.checks) == (["syntax", "types", "schema"], ["syntax", "types"])
    assert [tuple(it) for it in status.suggestions] == [(it, status.checks) for it in suggestions]
    assert (status.label, status.unavailable) == (f"{status.latencyMs} ms", [])


def test_the_status_says_where_the_schema_comes_from(ask, tmp_path):
    (schema := tmp_path / "shop.sql").write_text("CREATE TABLE books (id int);")
    _, status = ask("SELECT 1 WHERE‸;\n", "sql", settings={"sql.schema": [str(schema)]})
    assert "The schema comes from shop.sql." in status.message


def test_the_status_names_a_check_that_could_not_run(ask, tmp_path):
    settings = {"sql.schema": [str(tmp_path / "gone.sql")]}
    suggestions, status = ask("SELECT 1 WHERE‸;\n", "sql", settings=settings)
    assert (suggestions, status.checks) == ([" 1"], ["syntax"])
    assert status.label.endswith(" ms, no schema")
    [(name, reason)] = status.unavailable
    assert name == "schema" and "gone.sql does not exist" in reason


@pytest.mark.parametrize(
    ("text", "settings", "label", "message"),
    [
        ("broken=‸\n", {}, "nothing passed", "failed syntax"),
        ("seldom = 1\nseldom‸\n", {}, "nothing passed", "failed syntax"),
        ("slow=‸\n", {"inline": {"budget_ms": 50}}, "out of time", "`inline.budget_ms`"),
        ("‸", {}, "nothing to add", "The file is empty"),
        ("crash=‸\n", {}, "failed", "ValueError"),
        (SUM, {"python.enabled": False}, "off here", "`python.enabled`"),
        (SUM, {"suggest.automatic": False}, "manual", "`suggest.automatic`"),
    ],
)
def test_the_status_says_why_nothing_is_shown(ask, text, settings, label, message):
    suggestions, status = ask(text, settings=settings)
    assert (suggestions, status.state, status.label) == ([], "ready", label)
    assert message in status.message


def test_the_last_search_is_explained(run, editor, ask):
    ask("broken=‸\n", file="untitled:2")
    assert ask("price = 1\ntotal = price‸\n")[1].label == "nothing to add"
    explanation = run(editor.explain())
    assert explanation.uri == "untitled:2"
    assert "1+" in explanation.text and "syntax" in explanation.text
    assert explanation.html.lower().startswith("<!doctype html>") and "1+" in explanation.html


@pytest.mark.parametrize("pieces", [["abs", "(", "1", ")"], ["abs(1)"], [*"abs(1)"]])
@pytest.mark.parametrize("start", ["x = 1\n", "\ufeffx = 1\r\n"])
def test_an_accepted_suggestion_is_explained_by_its_first_search(run, editor, home, pieces, start):
    document = edit(editor, f"{start}area = ‸\n", file=home / "shapes.py")
    editor.configure(SETTINGS | {"inline.constraints": ["syntax"]})
    assert run(document.ask()) == ["abs(1)"]
    for piece in pieces:
        document.type(piece)
        run(document.ask())
    explanation = run(editor.explain())
    assert explanation.text.startswith("shapes.py, line 2\n    area = ‸abs(1)\n")
    assert "0.600  ']'  rejected by syntax" in explanation.text
    assert "<h1>shapes.py, line 2</h1>" in explanation.html


def test_asking_by_hand_gets_past_manual_mode_but_not_a_language_switch(ask):
    assert ask(SUM, settings={"suggest.automatic": False}, by_hand=True)[0]
    assert not ask(SUM, settings={"python.enabled": False}, by_hand=True)[0]
    assert ask(SUM, settings={"sql.enabled": False, "rust.enabled": False})[0]


@pytest.mark.parametrize(
    ("language", "text", "is_comment"),
    [
        ("python", "x = 1  # the‸\n", True),
        ("python", "x = '# the‸'\n", False),
        ("sql", "SELECT 1; -- the‸\n", True),
        ("sql", "/* above\n# the‸ */\n", True),
        ("rust", "/// the‸\nfn main() {}\n", True),
    ],
)
def test_silence_inside_comments(ask, language, text, is_comment):
    settings = {"suggest.in_comments": False, "inline.constraints": ["syntax"]}
    assert ask(text, language, settings=settings)[0] == ([] if is_comment else [" end"])
    assert ask(text, language, settings=settings, by_hand=True)[0] == [" end"]


def test_ghost_text_goes_on_from_the_entry_selected_in_the_menu(run, editor):
    document = edit(editor, "value = 1\nprint(va‸)\n")
    request = document.request()
    span = types.Range(document.position(document.cursor - 2), request.position)
    request.context.selected_completion_info = types.SelectedCompletionInfo(span, "value.")

    async def ask():
        return await editor.text_document_inline_completion_async(request)

    assert [(it.insert_text, it.range) for it in run(ask()).items] == [("value.real", span)]


def test_a_menu_entry_replaces_the_word_and_brings_its_import(run, editor):
    document = edit(editor, "import os\r\n\r\n名 = '🧺', defaultd‸\r\n")
    [entry] = run(document.menu())
    assert (entry.label, entry.detail) == ("defaultdict(int)", "TreeCoder: passed syntax, types")
    document.choose(entry)
    assert document.text == (
        "import os\r\nfrom collections import defaultdict\r\n\r\n名 = '🧺', defaultdict(int)\r\n"
    )


def test_a_menu_is_answered_though_the_user_types_on(run, editor):
    document = edit(editor, SUM)
    asked_at = document.position(document.cursor)

    async def scenario():
        menu = asyncio.create_task(document.menu())
        await asyncio.sleep(0)
        document.type("pr")
        return await menu

    assert run(scenario())[0].text_edit == types.TextEdit(types.Range(asked_at, asked_at), "price")


def test_a_cell_is_checked_with_the_cells_above_it_magics_and_all(run, editor, tmp_path):
    texts = [
        "%matplotlib inline\n!echo don't (\nif True:\n    %time print(1)\nlen?",
        "%%bash\nprice=1",
        "price = 1",
        "cost = !ls",
        "%%time\ntotal =",
        "price = 2",
    ]
    cells = editor.open_notebook(tmp_path / "my sums.ipynb", "python", texts)
    cell = cells[4]
    cell.type(" ")
    assert run(cell.ask())[0] == "price"
    assert editor.statuses[-1].checks == ["syntax", "types"]
    cell.notebook.delete(2)
    assert run(cell.ask()) == ["cost"]
    assert run(cells[1].ask()) == []
    assert "another language" in editor.statuses[-1].message


def test_an_import_goes_into_the_cursors_own_cell(run, editor, tmp_path):
    texts = ["import os\n\nos.getcwd()", "%%time\ncounts = defaultd"]
    _, cell = editor.open_notebook(tmp_path / "counts.ipynb", "python", texts)
    run(cell.accept(run(cell.ask())[0]))
    assert cell.text == "%%time\nfrom collections import defaultdict\ncounts = defaultdict(int)"


def test_an_import_stays_below_a_magic_that_came_after_the_suggestion(run, editor, tmp_path):
    _, cell = editor.open_notebook(tmp_path / "a.ipynb", "python", ["import os", "a = defaultd"])
    [best] = run(cell.ask())
    cell.replace(0, 0, "%%time\n")
    cell.cursor = len(cell.text)
    run(cell.accept(best))
    assert cell.text == "%%time\nfrom collections import defaultdict\na = defaultdict(int)"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("old", "new"), [("", '"""Counts."""\n\n'), ("import re\n" * 3, "")])
def test_an_import_follows_the_edits_since_its_suggestion(run, editor, old, new, line_end):
    old, new = (it.replace("\n", line_end) for it in (old, new))
    document = edit(
        editor, old + "import os\n\ndef f():\n    a = defaultd‸".replace("\n", line_end)
    )
    [best] = run(document.ask())
    document.replace(0, len(old), new)
    document.cursor = len(document.text)
    run(document.accept(best))
    rest = "import os\nfrom collections import defaultdict\n\ndef f():\n    a = defaultdict(int)"
    assert document.text == new + rest.replace("\n", line_end)


def test_an_import_that_this_server_did_not_offer_goes_to_its_line_once(run, editor):
    document = edit(editor, "import os\nsys.exit()‸\n")
    command = types.ExecuteCommandParams("treecoder.accept", [document.uri, 1, "import sys\n"])
    for _ in range(2):
        run(editor.workspace_execute_command_async(command))
    assert document.text == "import os\nimport sys\nsys.exit()\n"


def test_an_excluded_notebook_gets_no_suggestion(run, editor, tmp_path):
    editor.configure(SETTINGS | {"exclude": ["*.ipynb"]})
    [cell] = editor.open_notebook(tmp_path / "a.ipynb", "python", ["price = 1\ntotal = "])
    assert run(cell.ask()) == []
    assert "`exclude`" in editor.statuses[-1].message


@pytest.mark.parametrize("for_good", [False, True])
def test_trust_takes_effect_while_the_server_runs(run, editor, ask, tmp_path, for_good):
    (tmp_path / "treecoder.toml").write_text(f"python.interpreter = '{sys.executable}'")
    folder, settings = tmp_path if for_good else None, {"inline.constraints": [], "trusted": True}

    def notes():
        return " ".join(ask(SUM, file=tmp_path / "a.py", settings=settings)[1].notes)

    assert "Ignored python.interpreter" in notes()
    run(editor.trust(folder))
    assert notes() == ""
    run(editor.trust(folder, trusted=False))
    assert "Ignored python.interpreter" in notes()


def test_trust_in_no_folder_is_refused(run, editor, tmp_path):
    with pytest.raises(JsonRpcException, match="gone is not a folder"):
        run(editor.trust(tmp_path / "gone"))


def test_ignored_and_excluded_files_stay_out_of_the_prompt_even_if_open(
    ask, editor, home, tmp_path
):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".gitignore").write_text("dump*.sql\nscratch.sql\n")
    for name in "shop", "dump", "dump_unsaved", ".env", "private":
        file, text = tmp_path / f"{name}.sql", f"CREATE TABLE of_{name.strip('.')} (id INT);"
        if "unsaved" not in name:
            file.write_text(text)
        editor.open(file, "sql", text)
    settings = {"exclude": ["PRIVATE.*"]}
    assert ask("SELECT 1 WHERE‸;\n", "sql", tmp_path / "scratch.sql", settings)[0] == [" 1"]
    prompts = (home / "prompts").read_text()
    assert {word for word in prompts.split() if word.startswith("of_")} == {"of_shop"}


def test_the_log_has_timings_and_no_source_text_unless_asked(ask):
    def log_after(settings):
        ask("hidden = 1\nbroken=‸\n", settings=settings)
        ask("hidden = 1\ntotal = ‸\n", settings=settings)
        status = ask("hidden = 1\ncrash=‸\n", settings=settings)[1]
        ask("‸", settings=settings)  # The log is written after the status is sent.
        return Path(status.log).read_text(encoding="utf-8")

    log, quoted = log_after({}), ("hidden", "'1+", "price")
    assert " ms: 0 shown, 1 rejected" in log and "ValueError" in log
    assert not any(it in log for it in quoted)
    log = log_after({"log.source_text": True})
    assert all(it in log for it in quoted)


def test_the_log_is_capped(ask):
    log = Path(ask("‸")[1].log)
    log.write_text("old\n" * 300_000)
    ask("‸")
    ask("‸")  # The log is written after the status is sent.
    assert log.stat().st_size < 10_000
    assert sorted(it.name for it in log.parent.iterdir()) == ["server.log", "server.log.1"]


def test_fast_typing_gets_no_stale_suggestion_and_leaves_no_backlog(run, editor):
    editor.configure(SETTINGS | {"inline.constraints": ["syntax"]})
    document, answered = edit(editor, "name‸\n"), []

    async def ask(number):
        answered.append((number, await document.ask()))

    async def scenario():
        async with asyncio.TaskGroup() as requests:
            for number in range(100):
                document.type(f"_{number % 10}")
                requests.create_task(ask(number))
                await asyncio.sleep(number % 7 / 500)

    run(scenario())
    assert [number for number, _ in answered] == [*range(100)]
    assert all(found in ([], [f"_after_{number % 10}x"]) for number, found in answered)
    assert answered[-1][1]


def test_a_request_that_cannot_be_read_is_answered_with_an_error(run, editor):
    params = SimpleNamespace(
        text_document=types.TextDocumentIdentifier("untitled:1"),
        position=SimpleNamespace(line=-1, character=0),
        context=types.InlineCompletionContext(types.InlineCompletionTriggerKind.Invoked),
        work_done_token=None,
    )
    with pytest.raises(JsonRpcException, match="inlineCompletion are not as LSP"):
        run(editor.text_document_inline_completion_async(params))
