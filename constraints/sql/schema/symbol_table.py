"""The names known at a cursor: the catalog's, and those that the file uses without defining."""

import re
from functools import cached_property

from ...lexical.cursor_context import CursorContext
from ..catalog.mentions import mentioned_tables
from ..catalog.name_index import index_of
from ..catalog.tables import Catalog, Name

_SYSTEM_TABLE = re.compile(
    r"(?:sqlite_|pragma_|json_|pg_|sys|sv[lv]_|st[lv]_|duckdb_|dba_|g?v\$|#|@)"
    r"|(?:all|user)_(?:tab|obj|cons|ind|views|users|seq|source|trig)"
    r"|(?:dual|dbstat|inserted|deleted|spatial_ref_sys|geometry_columns|generate_series)$"
    # Those in which migration tools keep their records.
    r"|(?:(?:_sqlx|_prisma|__drizzle|(?:__diesel_)?schema)_migrations|alembic_version"
    r"|goose_db_version|(?:flyway|refinery)_schema_history|databasechangelog)$"
)
_CTE = re.compile(r"(?i)\b(\w+)\s*(?:\([\w\s,]*\)\s*)?\bas\s*(?:(?:not\s+)?materialized\s*)?\(")
_TESTED = re.compile(r"(?i)\bobject_id\s*\(\s*n?'([^']+)'")
"""T-SQL's way of saying IF EXISTS."""
_ROUTINE = re.compile(r"(?i)\b(?:declare|procedure|function|trigger|loop|macro)\b")


class SymbolTable:
    def __init__(self, catalog: Catalog, dialect: str, near: CursorContext) -> None:
        self.catalog, self.names = catalog, index_of(catalog)
        self.columns, self.namespaces = self.names.columns, self.names.namespaces
        self.dialect = catalog.dialect if dialect == "auto" else dialect
        # The word at the cursor is not finished, so it is evidence of nothing.
        typed = len(near.code.rstrip('"~')) if near.masked.literal else len(near.code)
        while typed and (near.code[typed - 1].isalnum() or near.code[typed - 1] in "_."):
            typed -= 1
        self._code = f"{near.code[:typed]} ? {near.code_after}"
        self._source = f"{near.before[:typed]} ? {near.after}"
        self._tested = {Name.parse(it).key for it in _TESTED.findall(self._source)}

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self._code.lower()))

    @cached_property
    def is_template(self) -> bool:
        """Has the user written a field in braces, for a client to fill in?"""
        return bool(re.search(r"\{[\w.:]*\}|\{\{", self._source))

    @cached_property
    def functions(self) -> frozenset[str]:
        """The functions that the code around the cursor calls."""
        return frozenset(re.findall(r"\b(\w+)\s*\(", self._code.lower()))

    @cached_property
    def variables(self) -> frozenset[str]:
        """The possible variables: in procedural code, any word that the user wrote."""
        words = self.words if _ROUTINE.search(self._code) else ()
        return frozenset(it for it in words if it not in self.columns)

    @cached_property
    def unknown_tables(self) -> frozenset[str]:
        """The tables that the file uses though the catalog has never had them."""
        own = {name.lower() for name in _CTE.findall(self._code)}
        used = {name.key for name in self._mentions}
        return frozenset(
            it for it in used - own if not (it in self.catalog.tables or it in self.columns)
        )

    @cached_property
    def unknown_namespaces(self) -> frozenset[tuple[str, ...]]:
        """The namespaces that the file uses though the catalog has no table in them."""
        return frozenset(name.namespace for name in self._mentions) - self.namespaces

    @cached_property
    def is_partial(self) -> bool:
        """Is the catalog not the whole schema, or not the one that this file is written for?"""
        unknown_tables = [key for key in self.unknown_tables if not _SYSTEM_TABLE.match(key)]
        is_foreign = len(unknown_tables) > 1  # One may be a typing error.
        is_elsewhere = not self.namespaces.issuperset(self.catalog.search_path)
        is_whole = self.catalog.is_complete and any(table.is_declared for table in self.catalog)
        return self.catalog.is_partial or is_foreign or is_elsewhere or not is_whole

    def has_evidence_of(self, name: Name) -> bool:
        """Is there a sign that a table exists, though the catalog lacks it?"""
        is_system = {"information_schema", "pg_catalog", "sys"} & {*name.namespace}
        is_used = name.key in self.unknown_tables or name.namespace in self.unknown_namespaces
        is_known = name.key in self._tested or name.key in self.catalog.external
        return bool(is_system or is_used or is_known or _SYSTEM_TABLE.match(name.key))

    def rules_out(self, name: Name) -> bool:
        """Would the catalog have this table if it existed?"""
        if self.is_partial:
            return False
        if name.namespace in self.namespaces:
            is_special = re.search(r"[./*@${]", name.key)  # A file, a wildcard or a template.
            return not (is_special or self.catalog.tables.get(name.key))
        return self.dialect == "sqlite" and name.namespace[-1] in self.catalog.tables

    @cached_property
    def _mentions(self) -> set[Name]:
        return mentioned_tables(self._source, self._code)
