"""What Windows does differently, as far as it can be shown on any system."""

import errno
import os
import shlex
import sys
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from tests.constraints.execution.sandbox.projects import needs, tells_apart, write_project
from treecoder.completion import configure
from treecoder.constraints.execution.sandbox import Sandbox
from treecoder.constraints.rust.execution import constraints as rust
from treecoder.constraints.rust.toolchain import set_up_cargo_home
from treecoder.constraints.rust.types.cargo import Mirror
from treecoder.constraints.tools.programs import trust_remedy
from treecoder.constraints.tools.uris import path_of_uri
from treecoder.constraints.tools.variables import system_variables
from treecoder.engine.commands import install_command


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///c%3A/My%20shop/caf%C3%A9.py", r"C:\My shop\café.py"),
        ("file:///C:/shop/a%23;b.py", r"C:\shop\a#;b.py"),
        ("file:///c%3a/", "C:\\"),
        ("file:/c:/shop/a.py", r"C:\shop\a.py"),
        ("file://c:/shop/a.py", r"C:\shop\a.py"),
        ("file://localhost/c:/shop/a.py", r"C:\shop\a.py"),
        ("file://wsl%24/Debian/home/a.py", r"\\wsl$\Debian\home\a.py"),
        ("file:////server/share/a.py", r"\\server\share\a.py"),
        ("file://%5c%5cserver%5cshare%5ca.py", r"\\server\share\a.py"),
    ],
)
def test_every_spelling_of_a_uri_gives_one_path(uri, path):
    assert str(path_of_uri(uri, PureWindowsPath)) == path


def test_elsewhere_a_colon_makes_no_drive():
    assert path_of_uri("file:///c%3A/a.py", PurePosixPath) == PurePosixPath("/c:/a.py")


@pytest.mark.parametrize("uri", ["untitled:c:/a.py", "file://", "file://[", "jar:///a.py", ""])
def test_a_uri_may_name_no_file(uri):
    assert path_of_uri(uri, PureWindowsPath) is None


def test_commands_are_quoted_for_the_systems_shell(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/Users/Ann O'Neil/$env/python")
    assert shlex.split(install_command("a[b]")) == [sys.executable, "-m", "pip", "install", "a[b]"]
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "executable", r"C:\Users\Ann Lee\python.exe")
    assert install_command("a[b]") == r'C:\Users\"Ann Lee"\python.exe -m pip install "a[b]"'
    assert trust_remedy(PureWindowsPath(r"C:\shop")) == r"Run: treecoder trust C:\shop"
    assert trust_remedy(PureWindowsPath(r"C:\my shop")) == r'Run: treecoder trust "C:\my shop"'


def test_an_editor_can_name_its_own_way_to_trust(tmp_path, monkeypatch):
    monkeypatch.setenv("TREECODER_TRUST_REMEDY", "Press Trust.")
    (tmp_path / "treecoder.toml").write_text('model = "theirs"')
    assert configure([tmp_path], {}).notes[0].endswith("is not trusted. Press Trust.")


def test_a_run_on_windows_finds_the_system_but_no_secret(monkeypatch):
    users = {"PATH": os.pathsep.join([".", "/tools"]), "PROGRAMFILES(X86)": "/x86"}
    monkeypatch.setattr(os, "environ", users | {"API_TOKEN": "1", "PYTHONPATH": "/mine"})
    monkeypatch.setattr(sys, "platform", "win32")
    assert system_variables() == users | {"PATH": "/tools"}


@pytest.fixture
def refuse_links(monkeypatch):
    """Call it, and symbolic links fail as they do on Windows without the privilege."""

    def refuse(*_, **__):
        raise OSError(errno.EINVAL, "A required privilege is not held by the client")

    return lambda: monkeypatch.setattr(os, "symlink", refuse)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_without_links_cargos_home_follows_the_users_crates(tmp_path, monkeypatch, refuse_links):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "users"))
    refuse_links()
    for files in {"registry/a/lib.rs": "1"}, {"registry/a/lib.rs": "22", "git/b/lib.rs": "3"}:
        write(tmp_path / "users", files | {"credentials.toml": "secret"})
        set_up_cargo_home(tmp_path / "ours")
        assert {name: (tmp_path / "ours" / name).read_text() for name in files} == files
    assert not (tmp_path / "ours/credentials.toml").exists()


def test_without_links_the_mirror_has_vendored_crates_and_data(tmp_path, refuse_links):
    files = {"vendor/a/.cargo-checksum.json": "{}", "vendor/a/src/lib.rs": "1", "src/a.txt": "2"}
    write(tmp_path, files)
    refuse_links()
    mirror = Mirror([tmp_path], trusted=False)
    assert {name: (mirror.root / name).read_text() for name in files} == files


def test_without_links_a_run_sees_what_the_workspaces_links_lead_to(tmp_path, refuse_links):
    write(tmp_path, {"shop/real/data.txt": "found", "outside.txt": "secret"})
    shop = tmp_path / "shop"
    links = {"a": "real", "b.txt": "real/data.txt", "real/up": ".", "out.txt": "../outside.txt"}
    for name, target in links.items():
        (shop / name).symlink_to(shop / target)
    refuse_links()
    code = (
        "import os; print(open('a/data.txt').read(), open('b.txt').read(), *sorted(os.listdir()))"
    )
    run = Sandbox([shop], confined=False).run([sys.executable, "-c", code], cwd=shop)
    assert run.output.split() == ["found", "found", "a", "b.txt", "real"]


@needs("cargo", "cc")
def test_without_links_a_packages_tests_run(tmp_path, monkeypatch, refuse_links):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    (tmp_path / "cargo/registry").mkdir(parents=True)
    files = {
        "src/lib.rs": "fn one() -> i32 { ‸todo!()‸ }\n#[test]\nfn it() { assert_eq!(one(), 1); }\n",
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    }
    refuse_links()
    tells_apart(rust.Tests(write_project(tmp_path / "calc", files, sandboxed=False)), "1", "2")
