"""Follow `SET search_path` and `USE`, which say where a bare table name is looked up and made."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .tables import Change, Create, Name, Namespace

_NAME = r'(?:"~*"|\[[^\]\n]*\]|\w+)'
_ANY = re.compile(r"(?i)search_path|\buse\s|\bset\s+(?:current_)?schema\b")
_STATEMENT = re.compile(
    r"(?:\A|;|^go$)\s*+(?:"
    r"(?:set\s+(?:(?:session|local)\s+)?(?:search_path\s*(?:to\b|=)|schema\b)"
    r"|alter\s+session\s+set\s+current_schema\s*="
    r"|select\s+(?:pg_catalog\.)?set_config\s*\(\s*(?P<setting>\"~{11}\")\s*,"
    rf")\s*(?P<path>{_NAME}(?:\s*,\s*{_NAME})*?)(?=\s*(?:;|,\s*(?:true|false)\b|\n[^,]|\Z))"
    r"|(?P<reset>reset)\s+search_path\b)"
    rf"|(?:^|;)[ \t]*use\s+(?:(?:database|schema)\s+)?(?P<used>{_NAME}(?:\.{_NAME})?)"
    r"(?=[ \t]*(?:;|$))",
    re.IGNORECASE | re.MULTILINE,
)
_IMPLIED = {"$user", "pg_catalog", "default"}


@dataclass(frozen=True)
class SearchPath:
    namespaces: tuple[Namespace, ...] = ()
    is_database: bool = False
    """It comes from `USE`. A client may connect to that database, and so never name it."""

    def applied_to(self, change: Change) -> Change:
        if not self.namespaces:
            return change
        if not isinstance(change, Create):
            return replace(change, name=self._to_find(change.name))
        table = replace(change.table, name=self._to_make(change.table.name))
        return replace(change, table=table, likes=tuple(map(self._to_find, change.likes)))

    def _to_find(self, name: Name) -> Name:
        return replace(name, search_path=self.namespaces)

    def _to_make(self, name: Name) -> Name:
        if name.is_qualified or name.namespace:
            return name
        return Name(name.spelling, self.namespaces[0], is_in_used_database=self.is_database)


def may_set_path(script: str) -> bool:
    return bool(_ANY.search(script))


def search_paths(source: str, code: str) -> Iterator[tuple[int, SearchPath]]:
    """Each path that a script sets, with the offset from which it holds. `code` is masked."""
    for found in _STATEMENT.finditer(code):
        if found["used"]:
            parts = Name.parse(f"{source[slice(*found.span('used'))]}._")
            yield found.end(), SearchPath((parts.namespace[-1:],), is_database=True)
        elif not found["setting"] or "search_path" in source[slice(*found.span("setting"))]:
            listed = source[slice(*found.span("path"))] if found["path"] else ""
            names = [it for it in re.split(r"""[\s,'"]+""", listed.lower()) if it]
            kept = (Name.of([it, "_"]).namespace for it in names if it not in _IMPLIED)
            yield found.end(), SearchPath(tuple(kept))
