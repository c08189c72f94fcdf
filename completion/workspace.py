"""The folder that a file belongs to, and whether the user trusts it."""

from pathlib import Path

from platformdirs import user_config_path

MARKERS = ("treecoder.toml", "pyproject.toml", "setup.py", "Cargo.toml", "dbt_project.yml", ".git")


def find_workspace(file: Path) -> Path:
    """The nearest folder above `file` with a project marker, else the file's own."""
    marked = (it for it in file.parents if any((it / marker).exists() for marker in MARKERS))
    return next(marked, file.parent)


def user_config_file() -> Path:
    return user_config_path("treecoder", appauthor=False) / "config.toml"


def is_trusted(folder: Path) -> bool:
    """Trust in a folder covers everything inside it."""
    return trusting_folder(folder) is not None


def trusting_folder(folder: Path) -> Path | None:
    return next((it for it in _trusted() if folder.resolve().is_relative_to(it)), None)


def set_trust(folder: Path, *, trusted: bool) -> None:
    folders = {*_trusted()} - {folder.resolve()} | ({folder.resolve()} if trusted else set())
    file = _trust_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(".new")
    draft.write_text("".join(f"{it}\n" for it in sorted(folders)), encoding="utf-8")
    draft.replace(file)


def _trust_file() -> Path:
    return user_config_file().with_name("trusted-folders.txt")


def _trusted() -> list[Path]:
    file = _trust_file()
    lines = file.read_text(encoding="utf-8-sig").split("\n") if file.exists() else []
    return [Path(line) for line in lines if Path(line).is_absolute()]
