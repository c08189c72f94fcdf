"""Is there a schema to check SQL against?"""

from collections.abc import Iterator

from ..checkup import Finding
from ..language import Site
from .catalog import Unreadable, catalog_at

MAX_NAMED = 8


def checkup(site: Site) -> Iterator[Finding]:
    try:
        names = [str(table.name) for table in catalog_at(site)]
    except Unreadable as error:
        yield Finding.fault("sql schema", error)
        return
    sources = site.options.get("schema")
    place = ", ".join(sources or [str(site.workspace.root)])
    if names:
        listed = ", ".join(names[:MAX_NAMED]) + ", …" * (len(names) > MAX_NAMED)
        yield Finding("sql schema", True, f"The tables in {place}: {listed} ({len(names)} in all).")
    else:
        detail = f"No table is defined in {place}, so names in SQL go unchecked."
        remedy = "Name DDL files, a SQLite file or a database URL in `sql.schema`."
        yield Finding("sql schema", not sources, detail, remedy)
