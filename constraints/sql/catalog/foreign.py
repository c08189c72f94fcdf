"""A source of the schema that gives no names: migrations in languages that are not read.

Where there are some, the other sources may lack tables.
"""

import re

from .files import Files
from .source import Reading, Source
from .tables import Script

_NAME = re.compile(r"(?:[mv]|version)?\d.*\.(?:[cm]?[jt]s|rb|php|go|rs|java|kt|cs|exs|xml|ya?ml)")
_FOLDER = re.compile(r"(?i)migrat|changelog")


def _read(files: Files) -> Reading:
    for path in files.paths:
        if any(map(_FOLDER.search, path.relative_to(files.root).parts[-3:-1])):
            folder = path.parent.relative_to(files.root).as_posix()
            note = f"The {path.suffix} migrations in {folder}/ are not read."
            return Reading((Script((), is_partial=True),), note=note)
    return Reading()


FOREIGN_MIGRATIONS = Source("migrations", lambda name: bool(_NAME.fullmatch(name)), _read)
