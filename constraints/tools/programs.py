"""Find an installed program, or give the command that a user must run."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from ...engine.commands import install_command, shell_command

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


def trust_remedy(folder: str | Path) -> str:
    """How to trust a folder. An editor may have installed `treecoder` where no shell finds it."""
    command = shell_command("treecoder", "trust", folder)
    return os.environ.get(TRUST_REMEDY_VARIABLE) or f"Run: {command}"


def driver_install_command(module: str) -> str:
    """The command that installs the database driver that a missing module belongs to."""
    driver = module.partition(".")[0]
    return install_command(_DRIVER_REQUIREMENTS.get(driver, driver))
