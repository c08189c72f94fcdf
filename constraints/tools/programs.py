"""Find an installed program, or give the command that a user must run."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

TRUST_REMEDY_VARIABLE = "TREECODER_TRUST_REMEDY"
"""Holds a sentence on how to trust a folder, from an editor that has its own way."""

_DRIVER_REQUIREMENTS = {
    "psycopg": "treecoder-lsp[postgres]",
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
}


def find_program(name: str, folders: Iterable[str | Path] | None = None) -> str | None:
    """Search PATH by default, less its relative entries, whose folders may not be trusted."""
    found = (shutil.which(name, path=it) for it in folders or os.get_exec_path())
    return next((it for it in found if it and Path(it).is_absolute()), None)


def shell_command(program: str, *arguments: str | Path) -> str:
    """A command as a user would type it. On Windows, it suits both cmd and PowerShell."""
    if sys.platform != "win32":
        return shlex.join([program, *map(str, arguments)])
    # PowerShell takes a line that starts with a quote for a string, so each folder has its own.
    start = "\\".join(map(_quoted_for_windows, program.split("\\")))
    return " ".join([start, *(_quoted_for_windows(str(it)) for it in arguments)])


def _quoted_for_windows(word: str) -> str:
    return f'"{word}"' if re.search(r"[^\w.:/\\-]", word) else word


def trust_remedy(folder: str | Path) -> str:
    """How to trust a folder. An editor may have installed `treecoder` where no shell finds it."""
    command = shell_command("treecoder", "trust", folder)
    return os.environ.get(TRUST_REMEDY_VARIABLE) or f"Run: {command}"


def install_command(requirement: str) -> str:
    """The command that installs into TreeCoder's own environment, which need not be on PATH."""
    quoted = f'"{requirement}"' if re.search(r"[^\w.=-]", requirement) else requirement
    return f"{shell_command(sys.executable)} -m pip install {quoted}"


def driver_install_command(module: str) -> str:
    """The command that installs the database driver that a missing module belongs to."""
    driver = module.partition(".")[0]
    return install_command(_DRIVER_REQUIREMENTS.get(driver, driver))
