"""Trust: the list of folders that the user trusts, and what their settings files may set."""

import copy
import re
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from ...constraints.settings import NO_TRUST_NEEDED, trust_of
from ...constraints.tools.programs import trust_remedy
from ...engine.commands import shell_command
from ...engine.errors import UserError
from .settings import Settings
from .workspace import Table, user_config_file


class TrustError(UserError):
    """Trust could not be granted or revoked."""


def is_trusted(folder: Path) -> bool:
    """Whether the folder, or one above it, is on the list."""
    with suppress(OSError):  # A list that cannot be read grants nothing.
        return any(map(folder.resolve().is_relative_to, _read_list()))
    return False


def change_trust(folder: Path, *, trusted: bool) -> str:
    """Grant or revoke trust at a user's request, and return what to tell them."""
    if trusted and not folder.is_dir():
        raise TrustError(f"{folder} is not a folder.")
    if re.search(r"[\r\n]", str(folder.resolve())):  # The list would take it for two folders.
        raise TrustError(f"{str(folder)!r} has a line break in its path.", "Rename it.")
    try:
        set_trust(folder, trusted=trusted)
    except (OSError, ValueError) as error:
        raise TrustError(f"The list of trusted folders could not be saved: {error}") from None
    if not trusted and is_trusted(folder):
        outer = next(filter(folder.resolve().is_relative_to, _read_list()))
        command = shell_command("treecoder", "trust", "--revoke", outer)
        raise TrustError(f"{folder} is still trusted through {outer}.", f"Run: {command}")
    return f"{folder.resolve()} is {'trusted' if trusted else 'not trusted'}."


def set_trust(folder: Path, *, trusted: bool) -> None:
    file = _trust_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):  # Or another editor's change could undo this one.
        folders = {*_read_list()} - {folder.resolve()} | ({folder.resolve()} if trusted else set())
        draft = file.with_suffix(".new")
        draft.write_text("".join(f"{it}\n" for it in sorted(folders)), encoding="utf-8")
        draft.replace(file)


def _trust_file() -> Path:
    return user_config_file().with_name("trusted-folders.txt")


def _read_list() -> list[Path]:
    file = _trust_file()
    lines = file.read_text("utf-8-sig", "replace").split("\n") if file.exists() else []
    return [Path(line) for line in lines if Path(line).is_absolute()]


_GUARDED = {
    key: trust
    for key, field in Settings.leaves().items()
    if (trust := trust_of(field)) is not NO_TRUST_NEEDED
}
NEEDS_TRUST = tuple(key for key, trust in _GUARDED.items() if not trust.is_user_only)
USER_ONLY = tuple(key for key, trust in _GUARDED.items() if trust.is_user_only)


def permitted_part(table: Table, file: Path, *, trusted: bool) -> tuple[Table, list[UserError]]:
    """The table without what `file` may not set, and why each thing was left out."""
    table, notes, withheld = copy.deepcopy(table), [], []
    for key, trust in _GUARDED.items():
        *outer_names, name = key.split(".")
        inner = table
        for outer in outer_names:
            inner = inner[outer] if isinstance(inner.get(outer), dict) else {}
        if name not in inner or trust.is_harmless(inner[name], file.parent):
            continue
        if trust.is_user_only:
            del inner[name]
            notes.append(
                UserError(f"Ignored {key} in {file}.", "Only your own settings can set it.")
            )
        elif not trusted:
            del inner[name]
            withheld.append(key)
    if withheld:
        cause = f"Ignored {', '.join(withheld)} in {file}, as the folder is not trusted."
        notes.append(UserError(cause, trust_remedy(file.parent)))
    return table, notes
