"""File URIs, as editors and checkers write them."""

import re
from pathlib import Path, PurePath, PureWindowsPath
from typing import TypeVar
from urllib.parse import unquote, urlsplit

_AnyPath = TypeVar("_AnyPath", bound=PurePath)
_DRIVE = re.compile(r"^/?([a-zA-Z]):")


def path_of_uri(uri: str, kind: type[_AnyPath] = Path) -> _AnyPath | None:
    """The file that a URI names, or None if it names none.

    VS Code and Pyright write a drive as `c%3A`, and Neovim as `C:`. It becomes a capital, as in a
    resolved path, so that a checker is never given one file under two names.
    """
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    host, path = unquote(parts.netloc), unquote(parts.path)
    if parts.scheme != "file":
        return None
    if host.startswith("\\\\") or _DRIVE.match(host):  # A Windows path, right after `file://`.
        path = host + path
    elif path and host.lower() not in ("", "localhost"):
        path = f"//{host}{path}"
    if isinstance(kind(), PureWindowsPath):
        path = _DRIVE.sub(lambda drive: f"{drive[1].upper()}:", path)
    return kind(path) if path else None
