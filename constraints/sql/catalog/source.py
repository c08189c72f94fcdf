"""The interface of a source of the schema, such as SQL scripts or a framework's models.

A source is one module with a `Source`, listed in `registry.py`. It names the files that it wants,
and turns them into a `Reading`. It is called on a background thread, and again only once one of
those files has changed, so it needs no cache, no lock and no walk of its own:

    def _read(files: Files) -> Reading:
        scripts = [files.parsed(path, _script_of) for path in files.paths]
        return Reading(tuple(scripts), is_complete=True)

    MODELS = Source("Acme models", lambda name: name.endswith(".acme"), _read)
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .files import Files
from .tables import Script


@dataclass(frozen=True, eq=False)
class Reading:
    """What one source found. `Reading()` says that the project has nothing of its kind.

    The scripts are applied in order, apart from those of other sources, and then the results are
    merged. A table has every column that some source gives it. It may have more if no source has
    it closed, or if one has it both `is_declared` and `is_open`, as for an unreadable base class.
    """

    scripts: tuple[Script, ...] = ()
    """Give each its `path`. One that `is_partial` says that some tables could not be read."""
    is_complete: bool = False
    """It sets out to describe every table. Only then is a table that no source has rejected."""
    note: str = ""
    """A sentence for the user on what was not read, and why."""

    def differs_in(self, file: Path) -> bool:
        """Whether code in this file sees another schema than the latest, as a migration does."""
        return False

    def seen_from(self, file: Path) -> "Reading":
        """The schema for code in a file that it `differs_in`."""
        return self


@dataclass(frozen=True)
class Source:
    name: str
    """What the status calls it, such as `Django models`."""
    wants: Callable[[str], bool]
    """Whether it reads a file of this name, which is given in lower case."""
    read: Callable[[Files], Reading]
    reads_ignored: bool = False
    """It is also given the files that git ignores. Their names never reach a remote model."""
    marker: str = ""
    """If given, it wants files only in and below the folders that hold a file of this name."""
