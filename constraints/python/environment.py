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
    """May come from the workspace, so run it only if that is trusted."""
    site_packages: tuple[Path, ...]
    import_roots: tuple[Path, ...]
    """Where top-level modules lie: the project, its `src`, and above the file's top package."""

    @property
    def prefix(self) -> Path:
        return _prefix_of(self.interpreter)


def find_environment(site: Site) -> Environment:
    folders = list(site.path.parents) if site.path else []
    project = _nearest_project(folders, site.workspace.root)
    above_package = next((it for it in folders if not (it / "__init__.py").exists()), project)
    likely_roots = [project, project / "src", above_package or project] if project else []
    roots = tuple(it for it in dict.fromkeys(likely_roots) if os.path.isdir(it))  # noqa: PTH112
    if named := site.options.get("interpreter"):
        interpreter = Path(os.path.expanduser(shutil.which(named) or named)).absolute()  # noqa: PTH111
    else:
        found = (prefix / name for prefix in _prefixes(folders, project) for name in _INTERPRETERS)
        interpreter = next(filter(os.path.isfile, found), Path(sys.executable))
    prefix = _prefix_of(interpreter)
    packages = tuple(it for pattern in _PACKAGE_FOLDERS for it in sorted(prefix.glob(pattern)))
    return Environment(project, interpreter, packages, roots)


def _prefix_of(interpreter: Path) -> Path:
    folder = interpreter.parent
    return folder.parent if folder.name.lower() in ("bin", "scripts") else folder


def _nearest_project(folders: list[Path], root: Path | None) -> Path | None:
    """The nearest project within the workspace. A site-packages folder counts as one."""
    for folder in folders:
        if folder.name.endswith("-packages") or _holds_any(folder, _PROJECT_MARKERS):
            return folder
        if root and root.is_relative_to(folder) and not (folder / "__init__.py").exists():
            return folder
    return folders[0] if folders else None


def _prefixes(folders: list[Path], project: Path | None) -> Iterator[Path]:
    """The environments that the file may belong to, the likeliest first."""
    names = (*filter(None, [os.environ.get("UV_PROJECT_ENVIRONMENT")]), *_ENVIRONMENT_NAMES)
    for folder in folders:
        nearby = [folder, *(folder / name for name in names)]
        yield from (it for it in nearby if _holds_any(it, ("pyvenv.cfg", "conda-meta")))
        if folder == project:
            yield from _poetry_prefixes(folder)
            yield from _conda_prefixes(folder)
    yield from map(Path, filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))))


def _poetry_prefixes(project: Path) -> list[Path]:
    """Poetry's environments for a project, which it names after a hash of the path."""
    digest = hashlib.sha256(os.fsencode(os.path.normcase(project.resolve()))).digest()
    cache = user_cache_path("pypoetry", appauthor=False) / "virtualenvs"
    home = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or cache)
    return sorted(home.glob(f"*-{base64.urlsafe_b64encode(digest).decode()[:8]}-py*"))[::-1]


def _conda_prefixes(project: Path) -> list[Path]:
    names = re.findall(r"(?m)^name:\s*[\"']?([\w.-]+)", read_text(project / "environment.yml"))
    known = read_text(Path("~/.conda/environments.txt").expanduser()).splitlines() if names else []
    return [prefix for prefix in map(Path, known) if prefix.name in names]


def _holds_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(folder / name) for name in names)  # noqa: PTH110 (never raises)


def read_text(file: Path) -> str:
    """A file's text, or none if it is missing or cannot be read."""
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    except OSError:
        return ""
