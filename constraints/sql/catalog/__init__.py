"""The catalog of tables and columns, read from a project's files or from a database server.

`catalog_at`, `dialect_of` and `preamble` each take the site of some SQL. For SQL inside another
language, `sql_site` makes one:

    site = sql_site(python_site, "SELECT id FROM ", "")
    catalog, dialect, snippets = catalog_at(site), dialect_of(site), preamble(site)

All reading is done in the background, and waited for only until `site.stop`. `source.py` says how
to add a source of the schema, and `merging.py` how sources combine.
"""

from ..dialects import dialect_of
from .preamble import preamble
from .sources import as_path, catalog_at, sql_site

__all__ = ["as_path", "catalog_at", "dialect_of", "preamble", "sql_site"]
