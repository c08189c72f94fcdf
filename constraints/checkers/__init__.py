"""Outside type checkers, each a language server behind one proxy and a short profile."""

from .checker import Checker
from .client import Client, Draft
from .pool import checker_for, close_checkers, scratch_folder, stand_in
from .profile import Error, Kind, Profile, Unavailable
from .watcher import source_files

__all__ = [
    "Checker",
    "Client",
    "Draft",
    "Error",
    "Kind",
    "Profile",
    "Unavailable",
    "checker_for",
    "close_checkers",
    "scratch_folder",
    "source_files",
    "stand_in",
]
