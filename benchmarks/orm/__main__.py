"""Compare what is read from real applications' models and migrations with what they really have.

python -m benchmarks.orm FOLDER [--applications tune] [--lines N] [--faults N] [--list]
"""

import argparse
import random
import sqlite3
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from treecoder.constraints import Site, Workspace
from treecoder.constraints.sql.catalog import catalog_at
from treecoder.constraints.sql.catalog.tables import Catalog, SchemaUnreadable

from ..oracle.__main__ import count_lost
from ..oracle.lines import draw
from ..oracle.measure import ask, is_shown
from ..support.report import Row, print_table
from ..writing.functions import language_of
from .applications import APPLICATIONS, install
from .uses import ModelUses

_COLUMNS = """
    SELECT lower(t.name), lower(c.name) FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite_%'
"""


def compare_columns(project: Path, database: Path, options: argparse.Namespace) -> Iterator[Row]:
    with closing(sqlite3.connect(database)) as connection:
        real = set(connection.execute(_COLUMNS))
    catalog = _catalog_of(project)
    read = {(table.name.key, column) for table in catalog for column in table.columns}
    if options.list:
        print("Not read:", sorted(real - read), "\nNot in the database:", sorted(read - real))
        print(*catalog.origins, *catalog.notes, sep="\n")
    yield Row("Columns in the database", [len(real)])
    yield Row("Of those, read", [len(real & read)])
    yield Row("Read, but not in the database", [len(read - real)])
    yield Row("Tables that may have further columns", [sum(it.is_open for it in catalog)])


def _catalog_of(project: Path) -> Catalog:
    """Wait for the schema, which an editor's requests would do without until it is read."""
    while True:
        try:
            return catalog_at(Site("", path=project / "query.sql", workspace=Workspace(project)))
        except SchemaUnreadable as error:
            if "still being read" not in error.cause:
                raise
            time.sleep(1)


def count_caught(uses: ModelUses, options: argparse.Namespace) -> Iterator[Row]:
    """Put a made-up name in a field's place, in lines that are shown as they are."""
    language, rng = language_of(uses.project), random.Random(options.seed)
    lines = draw([uses.project], language, 2 * options.faults, options.seed, uses.has_field)
    planted, caught = Counter[str](), Counter[str]()
    for line in rng.sample(lines, len(lines)):
        column = len(line.typed)
        ahead = [it for it in uses.fields_on(line.path, line.number) if it.column >= column]
        if (
            planted.total() == options.faults
            or not ahead
            or not is_shown(line, ask(line, options.settings))
        ):
            continue
        use = rng.choice(ahead)
        start, end = use.column - column, use.column - column + len(use.field)
        following = line.following[:start] + uses.made_up(use, rng) + line.following[end:]
        planted[use.kind] += 1
        if not is_shown(
            faulty := replace(line, following=following), ask(faulty, options.settings)
        ):
            caught[use.kind] += 1
        elif options.list:
            print(f"{faulty}\n    It is shown, despite its made-up field ({use.kind}).", flush=True)
    yield from (
        Row(f"Caught, of {n}: {kind}", [caught[kind]]) for kind, n in sorted(planted.items())
    )


def measure(project: Path, database: Path, options: argparse.Namespace) -> Iterator[Row]:
    yield from compare_columns(project, database, options)
    uses = ModelUses(project, database.with_suffix(".json"))
    if options.lines:
        lines = draw([project], language_of(project), options.lines, options.seed, uses.is_orm_code)
        yield Row("True lines of ORM code", [len(lines)])
        yield from count_lost(lines, options)
    if options.faults:
        yield from count_caught(uses, options)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.orm", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="where the applications are, or are to be installed")
    add("--applications", choices=list(APPLICATIONS), default="report")
    add("--only", nargs="+", default=[], metavar="NAME")
    add("--lines", type=int, default=200, help="true lines for each application")
    add("--faults", type=int, default=60, help="made-up fields for each application")
    add("--seed", type=int, default=0)
    add("--list", action="store_true", help="print each difference, lost line and missed fault")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting, in TOML")
    options = parser.parse_args()
    options.settings = tomllib.loads("\n".join(options.set))
    for application in APPLICATIONS[options.applications]:
        if not options.only or application.name in options.only:
            rows = measure(*install(application, options.folder.resolve()), options)
            print_table(application.requirement, ["Count"], rows)


main()
