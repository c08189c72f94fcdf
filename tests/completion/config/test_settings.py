import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from treecoder.completion import Settings, SettingsError, configure
from treecoder.completion.config.trust import (
    NEEDS_TRUST,
    USER_ONLY,
    TrustError,
    change_trust,
    is_trusted,
    set_trust,
)
from treecoder.completion.config.workspace import find_workspace
from treecoder.constraints.settings import SettingsTable, Trust, trust_of


def test_later_sources_win_key_by_key_and_excludes_add_up(tmp_path, user_config):
    (user_config / "config.toml").write_text('exclude = ["a"]\n[inline]\nwidth = 5\nmargin = 9')
    (tmp_path / "pyproject.toml").write_text("[tool.treecoder.inline]\nwidth = 6\nbudget_ms = 7")
    (tmp_path / "treecoder.toml").write_text('exclude = ["b", "!.env"]\ninline.budget_ms = 8')
    settings = configure([tmp_path], {"editor": {"inline.strategy": "sampling"}}).settings
    inline = settings.inline
    assert (inline.margin, inline.width, inline.budget_ms, inline.strategy) == (9, 6, 8, "sampling")
    assert settings.exclude == [*Settings().exclude, "a", "b"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"modle": "x"}, 'In editor, there is an unknown setting "modle". Did you mean "model"?'),
        ({"width": 2}, 'Did you mean "inline.width"?'),
        ({"inline": {"budget": 2}}, 'setting "budget" under `inline`. Did you mean "budget_ms"?'),
        (
            {"inline": {"strategy": "bean"}},
            'unknown strategy "bean" under `inline.strategy`. Did you mean "beam"?',
        ),
        ({"inline": {"constraints": ["sintax"]}}, 'Did you mean "syntax"?'),
        ({"inline": {"width": 0}}, "`inline.width` must be greater than or equal to 1"),
        (
            {"inline": {"width": "four"}},
            "`inline.width` must be a valid integer, not 'four'",
        ),
        ({"inline": 3}, "`inline` must be a table"),
        ({"exclude": "secrets"}, "`exclude` must be a valid list"),
        ("fast", "In editor, the top level must be a table"),
    ],
)
def test_a_bad_setting_names_its_source_and_the_remedy(table, message):
    with pytest.raises(SettingsError, match=re.escape(message)):
        configure([], {"editor": table})


def test_a_file_as_windows_saves_it_and_people_type_it(tmp_path):
    text = '\ufeff\r\n[Inline]\r\n\tStrategy = "Best-First"\r\nbudget-ms = 5\r\n'
    (tmp_path / "treecoder.toml").write_bytes(text.encode())
    inline = configure([tmp_path], {}).settings.inline
    assert (inline.strategy, inline.budget_ms) == ("best-first", 5)


def test_broken_toml_names_the_file_and_line(tmp_path):
    (tmp_path / "treecoder.toml").write_text("[inline]\nwidth = = 2")
    with pytest.raises(SettingsError, match=r"treecoder\.toml.*line 2"):
        configure([tmp_path], {})


@pytest.mark.parametrize(
    "text",
    ["a = " + "[" * 5000, f"'{'a.' * 5000}a' = 1", "threads = " + "9" * 5000],
    ids=["lists", "tables", "digits"],
)
def test_toml_that_is_beyond_reading_names_the_file(tmp_path, text):
    (tmp_path / "treecoder.toml").write_text(text)
    with pytest.raises(SettingsError, match=r"treecoder\.toml"):
        configure([tmp_path], {})


def test_a_pyproject_whose_tool_is_no_table_sets_nothing(tmp_path):
    (tmp_path / "pyproject.toml").write_text('tool = "hammer"')
    assert configure([tmp_path], {}).settings == Settings()


def test_a_damaged_list_of_trusted_folders_grants_only_what_can_be_read(tmp_path, user_config):
    (file := user_config / "trusted-folders.txt").write_bytes(b"\xff\n" + bytes(tmp_path))
    assert configure([], {}).trusts(tmp_path / "a.py")
    file.unlink()
    file.mkdir()
    assert not configure([], {}).trusts(tmp_path / "a.py")


def test_a_broken_pyproject_matters_only_if_it_mentions_us(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[project")
    assert configure([tmp_path], {}).settings == Settings()
    (tmp_path / "pyproject.toml").write_text("[tool.treecoder]\n[project")
    with pytest.raises(SettingsError):
        configure([tmp_path], {})


@pytest.mark.parametrize("key", ["model", "MODEL"])
def test_a_workspace_chooses_the_model_only_once_trusted(key, tmp_path):
    (tmp_path / "weights").mkdir()
    (tmp_path / "treecoder.toml").write_text(f'{key} = "weights"\ninline.width = 7')
    untrusted = configure([tmp_path], {})
    assert (untrusted.settings.model, untrusted.settings.inline.width) == ("auto", 7)
    assert f"treecoder trust {tmp_path}" in untrusted.notes[0]

    assert configure([tmp_path], {}, trusted=True).settings.model == str(tmp_path / "weights")
    set_trust(tmp_path, trusted=True)
    assert configure([tmp_path], {}).settings.model == str(tmp_path / "weights")
    set_trust(tmp_path, trusted=False)
    assert configure([tmp_path], {}).settings.model == "auto"


def test_changes_of_trust_at_the_same_time_all_count(tmp_path):
    folders = [tmp_path / str(number) for number in range(24)]
    for folder in folders[::2]:
        set_trust(folder, trusted=True)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda it: set_trust(it, trusted=it in folders[1::2]), folders))
    assert [it for it in folders if is_trusted(it)] == folders[1::2]


def test_a_workspace_cannot_trust_itself(tmp_path):
    (tmp_path / "treecoder.toml").write_text('trusted = true\nmodel = "theirs"')
    with pytest.raises(SettingsError, match='unknown setting "trusted"'):
        configure([tmp_path], {})


def test_exclude_counts_from_the_workspace_and_sees_through_links(tmp_path):
    (tmp_path / "link.py").symlink_to(tmp_path / "private" / "keys.py")
    configuration = configure([tmp_path], {"editor": {"exclude": ["/private/"]}})
    names = ["private/keys.py", "link.py", "app/.env.py", "app/private/x.py", "main.py"]
    assert [configuration.excludes(tmp_path / name) for name in names] == [1, 1, 1, 0, 0]


def test_a_model_file_is_found_from_the_settings_that_name_it(tmp_path):
    (tmp_path / "m.gguf").touch()
    (tmp_path / "treecoder.toml").write_text('model = "m.gguf"')
    assert configure([tmp_path], {}, trusted=True).settings.model == str(tmp_path / "m.gguf")


def test_the_workspace_is_the_nearest_marked_folder(tmp_path):
    (tmp_path / "crate" / "src").mkdir(parents=True)
    assert find_workspace(tmp_path / "crate/src/lib.rs") == tmp_path / "crate/src"
    (tmp_path / ".git").mkdir()
    (tmp_path / "crate/Cargo.toml").touch()
    assert find_workspace(tmp_path / "crate/src/lib.rs") == tmp_path / "crate"


def test_a_path_that_the_system_refuses_is_a_settings_error(tmp_path):
    (tmp_path / "treecoder.toml").write_text(r'sql.schema = ["a\u0000"]')
    with pytest.raises(SettingsError, match=r"treecoder\.toml names a path"):
        configure([tmp_path], {})


def test_the_command_that_grants_trust_can_be_pasted(tmp_path):
    (folder := tmp_path / "my shop").mkdir()
    (folder / "treecoder.toml").write_text('model = "x"')
    assert configure([folder], {}).notes[0].endswith(f"treecoder trust '{folder}'")


def test_a_line_break_in_a_folders_name_trusts_no_other_folder(tmp_path):
    (folder := tmp_path / "shop\nfront").mkdir()
    with pytest.raises(TrustError, match="line break"):
        change_trust(folder, trusted=True)


def test_every_setting_declares_who_may_set_it():
    for key, field in Settings.leaves().items():
        assert sum(isinstance(it, Trust) for it in field.metadata) == 1, key


def test_a_setting_without_a_declaration_is_left_to_the_user():
    class Forgetful(SettingsTable):
        program: str = ""

    assert trust_of(Forgetful.leaves()["program"]).is_user_only


def test_the_guarded_settings_are_those_that_the_manual_names():
    remote = {"remote.tokenizer", "remote.model"}
    assert {*NEEDS_TRUST} == {"model", "grammars", "python.interpreter", "sql.schema", *remote}
    assert {*USER_ONLY} == {"sandbox", "log.source_text"}
