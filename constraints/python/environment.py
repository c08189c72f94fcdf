"""Find the project and the Python environment of a file, by reading folders and running nothing."""

import base64
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from ..language import Site

_PROJECT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py", "environment.yml")
_ENVIRONMENT_NAMES = (".venv", "venv", "env", ".conda", ".pixi/envs/default")
_INTERPRETERS = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
_PACKAGE_FOLDERS = ("lib/python3*/*-packages", "local/lib/python3*/*-packages", "Lib/site-packages")


@dataclass(frozen=True)
class Environment:
    project: Path | None
    interpreter: Path
    """It may be the workspace's own, so run it only in a trusted one."""
    site_packages: tuple[Path, ...]
    import_roots: tuple[Path, ...]
    """Where the project's own top-level modules lie."""


def find_environment(site: Site) -> Environment:
    folders = list(site.path.parents) if site.path else []
    project = _project(folders, site.workspace.root)
    roots = _import_roots(folders, project) if project else ()
    if named := site.options.get("interpreter"):
        interpreter = Path(os.path.expanduser(shutil.which(named) or named)).absolute()  # noqa: PTH111
    else:
        found = (prefix / name for prefix in _prefixes(folders, project) for name in _INTERPRETERS)
        interpreter = next(filter(os.path.isfile, found), Path(sys.executable))
    return Environment(project, interpreter, _site_packages(interpreter), roots)


def _project(folders: list[Path], root: Path | None) -> Path | None:
    """The nearest project within the workspace. An installed package is a project's equal."""
    for folder in folders:
        if folder.name.endswith("-packages") or _holds_any(folder, _PROJECT_MARKERS):
            return folder
        if root and root.is_relative_to(folder) and not (folder / "__init__.py").exists():
            return folder
    return folders[0] if folders else None


def _import_roots(folders: list[Path], project: Path) -> tuple[Path, ...]:
    """The project, its `src`, and the folder of the file's top package or of the script itself."""
    own = next((it for it in folders if not (it / "__init__.py").exists()), project)
    return tuple(it for it in dict.fromkeys([project, project / "src", own]) if it.is_dir())


def _prefixes(folders: list[Path], project: Path | None) -> Iterator[Path]:
    """The environments that the file may belong to, the likeliest first."""
    names = (*filter(None, [os.environ.get("UV_PROJECT_ENVIRONMENT")]), *_ENVIRONMENT_NAMES)
    for folder in folders:
        nearby = [folder, *(folder / name for name in names)]
        yield from (it for it in nearby if _holds_any(it, ("pyvenv.cfg", "conda-meta")))
        if folder == project:
            yield from _poetry(folder)
            yield from _conda(folder)
    yield from map(Path, filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))))


def _poetry(project: Path) -> list[Path]:
    """Poetry names an environment after a hash of the project's path."""
    digest = hashlib.sha256(os.fsencode(os.path.normcase(project.resolve()))).digest()
    cache = user_cache_path("pypoetry", appauthor=False) / "virtualenvs"
    home = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or cache)
    return sorted(home.glob(f"*-{base64.urlsafe_b64encode(digest).decode()[:8]}-py*"))[::-1]


def _conda(project: Path) -> list[Path]:
    names = re.findall(r"(?m)^name:\s*[\"']?([\w.-]+)", _text(project / "environment.yml"))
    known = _text(Path("~/.conda/environments.txt").expanduser()).splitlines() if names else []
    return [prefix for prefix in map(Path, known) if prefix.name in names]


def _site_packages(interpreter: Path) -> tuple[Path, ...]:
    folder = interpreter.parent
    prefix = folder.parent if folder.name in ("bin", "Scripts") else folder
    return tuple(it for pattern in _PACKAGE_FOLDERS for it in sorted(prefix.glob(pattern)))


def _holds_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(folder / name) for name in names)  # noqa: PTH110 (never raises)


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
