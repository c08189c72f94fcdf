"""A source of the schema: the DDL in the strings of Python and Rust files.

It is not known which of it runs, or in what order. So it only adds tables and columns.
"""

import re
from dataclasses import replace
from pathlib import Path

from .ddl import read_ddl
from .files import Files
from .scripts import SIDELINE
from .source import Reading, Source
from .tables import AddColumn, Create, Script

_DDL = re.compile(r"(?i)(?:create|alter)\s+(?:\w+\s+)?(?:table|view)\s")


def _read(files: Files) -> Reading:
    paths = (it for it in files.paths if not SIDELINE.search(str(it.relative_to(files.root))))
    return Reading(tuple(filter(None, (files.parsed(it, _script) for it in paths))))


def _script(files: Files, path: Path) -> Script | None:
    # These modules check queries against the catalog, and so import it.
    from ...python import STRINGS as PYTHON_STRINGS
    from ...rust import STRINGS as RUST_STRINGS
    from ..embedded.strings import statements_in

    if not _DDL.search(text := files.text(path)):
        return None
    definitions, _ = statements_in(RUST_STRINGS if path.suffix == ".rs" else PYTHON_STRINGS, text)
    script = read_ddl("\n;\n".join(definitions), "auto")
    additions = tuple(it for it in script.changes if isinstance(it, Create | AddColumn))
    return replace(script, changes=additions, path=path) if additions else None


PROGRAMS = Source("SQL in strings", lambda name: name.endswith((".py", ".rs")), _read)
