"""Tell the user where the schema and the dialect come from: in `doctor`, and in the status."""

from collections.abc import Iterator
from dataclasses import replace

from ..language import DoctorCheck, Site
from .catalog import catalog_at
from .catalog.tables import Catalog, SchemaUnreadable
from .dialects import dialect_choice

MAX_NAMED = 8
_PARTIAL = "It may lack tables, so an unknown one is only ranked lower."


def provenance(site: Site) -> str:
    """Where the schema comes from, or why it cannot be read. Empty if there is none."""
    try:
        catalog = catalog_at(replace(site, before="", after=""))
    except SchemaUnreadable as error:
        return f"{error.cause} {error.remedy}"
    return " ".join([*_origins(catalog), *catalog.notes])


def doctor_checks(site: Site) -> Iterator[DoctorCheck]:
    yield _schema_check(replace(site, path=None))  # The whole, and not one file's view of it.
    if (choice := dialect_choice(site)).reason:
        yield DoctorCheck("sql dialect", True, f"{choice.dialect}, from {choice.reason}.")


def _schema_check(site: Site) -> DoctorCheck:
    try:
        catalog = catalog_at(site)
    except SchemaUnreadable as error:
        return DoctorCheck.failed("sql schema", error)
    if not (names := [str(table.name) for table in catalog]):
        sources = site.options.get("schema")
        place = ", ".join(sources or [str(site.workspace.root)])
        sentences = f"No table is defined in {place}, so names in SQL go unchecked.", *catalog.notes
        remedy = "Name DDL files, a SQLite file or a database URL in `sql.schema`."
        if error := catalog.decoding_error:
            return DoctorCheck.failed("sql schema", error)
        return DoctorCheck("sql schema", not sources, " ".join(sentences), remedy)
    listed = ", ".join(names[:MAX_NAMED]) + ", …" * (len(names) > MAX_NAMED)
    sentences = [*_origins(catalog), f"Its tables: {listed} ({len(names)} in all).", *catalog.notes]
    if error := catalog.decoding_error:
        return DoctorCheck("sql schema", False, " ".join([*sentences, error.cause]), error.remedy)
    sentences += [_PARTIAL] * (catalog.is_partial or not catalog.is_complete)
    return DoctorCheck("sql schema", True, " ".join(sentences))


def _origins(catalog: Catalog) -> Iterator[str]:
    if catalog.origins:
        *others, last = catalog.origins
        yield f"The schema comes from {', '.join(others)}{' and ' * bool(others)}{last}."
