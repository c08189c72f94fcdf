"""A source of the schema: the DDL in the strings of Python and Rust files.

It is not known which of it runs, or in what order. So it only adds tables and columns.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...lexical.brackets import closing, unpaired
from ..dialects import OPAQUE, lexicon_of
from .ddl import read_ddl
from .files import Files
from .scripts import SIDELINE
from .source import Reading, Source
from .tables import AddColumn, Change, Column, Create, DropColumn, Script

_DDL = re.compile(r"(?i)(?:create|alter)\s+(?:\w+\s+)?(?:table|view)\s")
_ADDS_TO_ANY = re.compile(rf"(?i)alter\s+table\s+\S*{OPAQUE}\S*\s+add\s")


def additions(definitions: Iterable[str], *, keeps_dropped: bool = False) -> Script:
    """The tables and columns that one file's DDL makes. `OPAQUE` stands for what is filled in.

    With `keeps_dropped`, a column that it drops is there too, as it is for the lines before that.
    """
    text = "\n;\n".join(map(_completed, definitions))
    script = read_ddl(text, "auto")
    creations = [it for it in script.changes if isinstance(it, Create)]
    made = {it.table.name.key for it in creations if it.table.columns}
    # A table that is rebuilt under another name ends up as its own definition says.
    creations = [it for it in creations if not _is_rebuilt(it, made)]
    if _ADDS_TO_ANY.search(text):
        creations = [replace(it, table=replace(it.table, is_open=True)) for it in creations]
    creations.sort(key=lambda it: (it.table.is_open, bool(it.likes)))
    changes: list[Change] = [
        *creations,
        *(it for it in script.changes if isinstance(it, AddColumn)),
    ]
    if keeps_dropped:
        dropped = (it for it in script.changes if isinstance(it, DropColumn))
        changes += (AddColumn(it.name, Column(it.spelling)) for it in dropped)
    return replace(script, changes=tuple(changes))


def _completed(definition: str) -> str:
    """A list of columns that the string leaves open goes on elsewhere, with any names."""
    openers = unpaired(lexicon_of("auto").mask(definition).code)[1]
    return f"{definition}\n{closing(openers[1:])}, {OPAQUE})" if openers else definition


def _is_rebuilt(creation: Create, made: set[str]) -> bool:
    return creation.table.name.key in made and any(it.key not in made for it in creation.likes)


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
    syntax = RUST_STRINGS if path.suffix == ".rs" else PYTHON_STRINGS
    definitions, _ = statements_in(syntax, text, wanted=slice(0))
    script = additions(definitions)
    return replace(script, path=path) if script.changes else None


PROGRAMS = Source("SQL in strings", lambda name: name.endswith((".py", ".rs")), _read)
