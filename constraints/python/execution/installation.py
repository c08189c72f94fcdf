"""The files that a Python interpreter needs, which a sandbox must therefore show."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...execution.constraint import one_line
from ...language import NotReady
from ...tools.uris import path_of_uri
from ...tools.variables import search_path

TIMEOUT_S = 30

_QUERY_SCRIPT = """
import sys
sys.path = [it for it in sys.path if it]
import importlib.util, json, site
has = [name for name in ("pytest", "django") if importlib.util.find_spec(name)]
print(json.dumps([sys.executable, [sys.prefix, sys.base_prefix], sys.path, site.USER_BASE, has]))
"""


@dataclass(frozen=True)
class Installation:
    executable: Path
    """The interpreter itself, where the one that was asked is a version manager's script."""
    paths: list[Path]
    packages: list[str]
    """Which of pytest and django it has."""
    variables: dict[str, str]


def inspect_python(interpreter: Path, project: Path | None) -> Installation:
    """Ask an interpreter where its files are. It runs, so the workspace must be trusted."""
    remedy = "Rebuild the environment, or name another in the setting `python.interpreter`."
    try:
        answer = subprocess.run(
            [interpreter, "-E", "-B", "-c", _QUERY_SCRIPT],
            cwd=project if project and project.is_dir() else None,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NotReady(f"{interpreter} did not start ({error}).", remedy) from None
    try:
        last_line = answer.stdout.splitlines()[-1]
        executable, prefixes, import_path, user_base, packages = json.loads(last_line)
    except (IndexError, ValueError):
        cause = one_line(answer.stderr.decode(errors="replace")) or "it gave no answer"
        raise NotReady(f"{interpreter} is not a working Python ({cause}).", remedy) from None
    paths = [Path(executable)]
    for prefix in map(Path, prefixes):  # One such as ~/.local also holds other programs' data.
        parts = [prefix / it for it in ("bin", "lib", "lib64", "pyvenv.cfg")]
        paths += [prefix] if (prefix / "conda-meta").exists() else parts
    for folder in filter(Path.is_absolute, map(Path, import_path)):
        paths += [folder, *_editable_projects(folder)]
    programs = search_path(Path(executable).parent)
    variables = {"PATH": programs, "PYTHONUSERBASE": user_base or ""}
    return Installation(Path(executable), paths, packages, variables)


def _editable_projects(site_packages: Path) -> Iterator[Path]:
    """The folders of editable installs, which need not be in the environment or on its path."""
    for file in site_packages.glob("*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError):
            origin = json.loads(file.read_bytes())
            if origin.get("dir_info", {}).get("editable"):
                yield from filter(None, [path_of_uri(origin["url"])])
