"""Count the true lines of embedded queries that are lost, and the made-up columns that are caught.

python -m benchmarks.embedded_sql PROJECT ... [--spider FOLDER] [--lines N] [--list]

The queries are those in Python and Rust strings and in `$$` bodies. A pattern finds them, so one
that TreeCoder does not recognise counts against it. The model is certain of the line.
"""

import argparse
import json
import random
import re
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from treecoder.completion import Cursor, configure
from treecoder.completion.request import resolve
from treecoder.constraints import LANGUAGES, Site
from treecoder.constraints.lexical.indentation import indent_at
from treecoder.constraints.sql.catalog import catalog_at, sql_site
from treecoder.constraints.sql.catalog.tables import SchemaUnreadable

from .oracle.lines import TrueLine
from .oracle.measure import ask, is_shown
from .support.report import Row, print_table

SETTINGS = {"inline.constraints": ["syntax", "schema"]}
MAX_WAIT_S = 120
_QUERY = r"(?:SELECT|INSERT\s[A-Z\s]*INTO|UPDATE\s+\S+\s+SET|DELETE\s+FROM|WITH\s+\w+\s+AS)\s"
_STRINGS = re.compile(r'"~*"(?:\s*[a-z]?"~*")*')
_BODY = re.compile(r"(?is)\b(?:as|do)\s+(\$\w*\$)(.*?)\1")
_NO_COLUMN = (
    r"""(?i)'[^'\n]*'|--.*|\{[^}]*\}|%\(\w+\)|(?:[:@$]|\b(?:as|into|from|join|update) )\w+"""
)
_NAME = re.compile(rf"{_NO_COLUMN}|\b(?P<name>\w+)\b(?![.(])")
_SPIDER_FUNCTIONS = {
    ".py": "def query_{}(db):\n    return db.execute({}).fetchall()\n\n\n",
    ".rs": "fn query_{}(db: &Db) {{\n    sqlx::query!({}).fetch_all(db);\n}}\n\n",
}


def queries_in(path: Path, text: str) -> Iterator[tuple[range, str]]:
    """The span of each query, and what an editor has put at its end while it is written."""
    if path.suffix == ".sql":
        for body in _BODY.finditer(text):
            found = re.compile(rf"(?im)^[ \t]*({_QUERY}[^;]*;?)").finditer(text, *body.span(2))
            yield from ((range(*it.span(1)), "") for it in found)
        return
    lexicon = LANGUAGES["rust" if path.suffix == ".rs" else "python"].lexicon(Site(text))
    for strings in _STRINGS.finditer(lexicon.mask(text).code):
        if re.compile(rf"""["']+[\s\\]*{_QUERY}""").match(text, strings.start()):
            yield range(*strings.span()), next(lexicon.literals_in(text, strings.start()))[1].closer


def true_lines(project: Path, rng: random.Random) -> Iterator[tuple[TrueLine, int]]:
    """Each line of each query, and how many of the characters after its cursor are the query's."""
    for path in sorted(project.rglob("*")):
        is_hidden = any(it.startswith(".") for it in path.relative_to(project).parts)
        if path.suffix in (".py", ".rs", ".sql") and path.is_file() and not is_hidden:
            text = path.read_text(encoding="utf-8", errors="replace")
            for span, closer in queries_in(path, text):
                for line in re.compile(r"[^\n]*\w[^\n]*").finditer(text, span.start, span.stop):
                    yield _cut(project, path, text, span, closer, line, rng)


def _cut(
    project: Path,
    path: Path,
    text: str,
    query: range,
    closer: str,
    line: re.Match[str],
    rng: random.Random,
) -> tuple[TrueLine, int]:
    """Put the cursor at the line's start or one of its first words. Half lack the lines below."""
    start = line.end() - len(line[0].lstrip())
    words = [it.start() for it in re.compile(r"(?<=[ .(])\w").finditer(text, start, line.end())]
    at, line_end = rng.choice([start, *words[:2]]), f"{text}\n".index("\n", line.end())
    after = text[line_end:]
    if line_end < query.stop and rng.random() < 0.5:
        is_in_literal = len(closer) == 3 or path.suffix == ".rs"
        after = f"\n{indent_at(text, query.start)}{closer * is_in_literal}{text[query.stop :]}"
    following = text[at:line_end].rstrip() + text[line_end:]
    number = text.count("\n", 0, at)
    return TrueLine(project, path, number, text[:at], after, following, False), line.end() - at


def columns_for(line: TrueLine) -> set[str]:
    """The names of the project's columns. It waits for the schema, which a request would not."""
    cursor = Cursor(line.before, line.after, line.path)
    site = sql_site(resolve(cursor, configure([line.project], {}, trusted=True)).site, "")
    for _ in range(MAX_WAIT_S):
        with suppress(SchemaUnreadable):
            return {key for table in catalog_at(site) for key in table.columns}
        time.sleep(1)
    return {key for table in catalog_at(site) for key in table.columns}


def with_made_up_column(
    line: TrueLine, query_chars: int, columns: set[str], rng: random.Random
) -> TrueLine | None:
    """The line with one mention of a column of the project's schema misspelt."""
    typed = len(line.typed)
    words = _NAME.finditer(line.typed + line.rest[:query_chars])
    written = (it for it in words if it["name"] and it.start() >= typed)
    ends = [it.end() - typed for it in written if it["name"].lower() in columns]
    if not ends:
        return None
    end = rng.choice(ends)
    return replace(line, following=f"{line.following[:end]}_zq{line.following[end:]}")


def spider_projects(spider: Path, scratch: Path) -> Iterator[Path]:
    """For each of Spider's databases, a project with its queries in Python and in Rust strings."""
    records = json.loads((spider / "dev.json").read_text(encoding="utf-8"))
    for database in sorted((spider / "database").glob("*/*.sqlite")):
        (project := scratch / database.stem).mkdir()
        shutil.copy(database, project)
        queries = sorted({it["query"] for it in records if it["db_id"] == database.stem})
        for suffix, function in _SPIDER_FUNCTIONS.items():
            text = "".join(function.format(n, json.dumps(it)) for n, it in enumerate(queries))
            (project / f"queries{suffix}").write_text(text, encoding="utf-8")
        yield project


def measure(projects: list[Path], options: argparse.Namespace) -> Counter[str]:
    rng, tally = random.Random(options.seed), Counter[str]()
    lines = [line for it in projects for line in true_lines(it.resolve(), rng)]
    for line, query_chars in rng.sample(lines, min(len(lines), options.lines)):
        columns, completion = columns_for(line), ask(line, SETTINGS)
        tally["True lines"] += 1
        if not is_shown(line, completion):
            tally["Lost"] += 1
            if options.list:
                print(
                    f"LOST {line}\n    {completion.suggestions or completion.message}", flush=True
                )
        elif faulty := with_made_up_column(line, query_chars, columns, rng):
            tally["Made-up columns"] += 1
            if not is_shown(faulty, completion := ask(faulty, SETTINGS)):
                tally["Caught"] += 1
                continue
            is_doubted = completion.tree and any(it.logw < 0 for it in completion.tree.complete)
            tally["Only ranked lower" if is_doubted else "Missed"] += 1
            if options.list:
                kind = "DOUBTED" if is_doubted else "MISSED"
                print(f"{kind} {faulty}\n    {completion.message}", flush=True)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.embedded_sql", description=__doc__)
    parser.add_argument("projects", type=Path, nargs="*")
    parser.add_argument("--spider", type=Path, help="also put this data set's queries in strings")
    parser.add_argument("--lines", type=int, default=200, help="the most for each project")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--list", action="store_true", help="print the lost lines and the misses")
    options = parser.parse_args()
    tallies = {it.name: measure([it], options) for it in options.projects}
    if options.spider:
        with tempfile.TemporaryDirectory() as scratch:
            tallies["Spider"] = measure([*spider_projects(options.spider, Path(scratch))], options)
    tallies["All"] = sum(tallies.values(), Counter[str]())
    names = ("True lines", "Lost", "Made-up columns", "Caught", "Only ranked lower", "Missed")
    rows = (Row(name, [it[name] for it in tallies.values()]) for name in names)
    print_table("Lines of embedded queries", [*tallies], rows)


if __name__ == "__main__":
    main()
