"""Which tables and columns exist, by the word of scripts, SQLite files and database servers."""

from .preamble import preamble
from .sources import catalog_at
from .tables import Catalog, Column, Name, Table, Unreadable, fold

__all__ = ["Catalog", "Column", "Name", "Table", "Unreadable", "catalog_at", "fold", "preamble"]
