"""Commands that a message tells the user to run, quoted for their shell."""

import re
import shlex
import sys
from pathlib import Path


def shell_command(program: str, *arguments: str | Path) -> str:
    """A command as a user would type it. On Windows, it suits both cmd and PowerShell."""
    if sys.platform != "win32":
        return shlex.join([program, *map(str, arguments)])
    # PowerShell takes a line that starts with a quote for a string, so each folder has its own.
    start = "\\".join(map(_quoted_for_windows, program.split("\\")))
    return " ".join([start, *(_quoted_for_windows(str(it)) for it in arguments)])


def _quoted_for_windows(word: str) -> str:
    return f'"{word}"' if re.search(r"[^\w.:/\\-]", word) else word


def install_command(requirement: str) -> str:
    """The command that installs into TreeCoder's own environment, which need not be on PATH."""
    quoted = f'"{requirement}"' if re.search(r"[^\w.=-]", requirement) else requirement
    return f"{shell_command(sys.executable)} -m pip install {quoted}"
