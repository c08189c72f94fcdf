"""Hold the schema constraint to its law on Spider, and plant faults for it to catch.

For the figures of all queries: `python -m tests.constraints.sql.spider ../shared/data`.
"""

import json
import random
import re
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from treecoder.constraints import LANGUAGES, Site
from treecoder.engine import Outcome

TOKEN = re.compile(r" ?\w{1,4}|\s|.")


def queries(data):
    """Each distinct query whose database is there, with that database."""
    records = json.loads((data / "spider" / "dev.json").read_text(encoding="utf-8"))
    found = {
        it["query"].strip().removesuffix(";") + ";": data.resolve().joinpath(
            "spider", "database", it["db_id"], f"{it['db_id']}.sqlite"
        )
        for it in records
    }
    return [(query, database) for query, database in found.items() if database.exists()]


def with_fault(query, database, rng):
    """One name misspelt, or swapped for another of the database, so that SQLite refuses it."""
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro&immutable=1", uri=True)) as judge:
        listing = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        known = sorted({name.lower() for row in judge.execute(listing) for name in row})
        words = re.finditer(r"\"[^\"]*\"|'[^']*'|\w+", query)
        names = [it for it in words if it[0].lower() in known or re.fullmatch(r"[Tt]\d", it[0])]
        for name in rng.sample(names, len(names)):
            other = rng.choice([f"{name[0]}x", rng.choice(known)])
            broken = query[: name.start()] + other + query[name.end() :]
            try:
                judge.execute(f"EXPLAIN {broken}")
            except sqlite3.Error as error:
                if "syntax" not in str(error) and "unrecognized" not in str(error):
                    return broken
    return None


def measure(pairs, dialect):
    """Each query is written whole, from a place in it to its end, and between two places."""
    rng, tally = random.Random(0), Counter()

    def follow(query, start, end):
        site = Site(query[:start], query[end:], {"dialect": dialect, "schema": [str(database)]})
        constraint = LANGUAGES["sql"].constraints["schema"](site)
        state, is_doubted = constraint.start(), False
        for piece in TOKEN.findall(query[start:end]):
            started = time.process_time()
            state, verdict = constraint.extend(state, piece.encode())
            tally.update({"tokens": 1, "seconds": time.process_time() - started})
            if verdict.outcome is Outcome.REJECTED:
                return "rejected", is_doubted or not piece.endswith(";")
            is_doubted |= verdict.logw < 0
        return constraint.finish(state).outcome, is_doubted

    for query, database in pairs:
        start, end = sorted(rng.sample(range(len(query) + 1), 2))
        spans = (0, len(query)), (start, len(query)), (start, end)
        outcomes, doubts = zip(*(follow(query, *span) for span in spans), strict=True)
        tally["queries"] += 1
        tally["passed"] += set(outcomes) == {"passed"}
        tally["wrongly rejected"] += "rejected" in outcomes
        tally["wrongly ranked lower"] += any(doubts)
        if broken := with_fault(query, database, rng):
            outcome, is_early = follow(broken, 0, len(broken))
            tally["faults"] += 1
            tally["caught"] += outcome == "rejected"
            tally["pruned or ranked lower before the end"] += outcome == "rejected" and is_early
    return tally


if __name__ == "__main__":
    for dialect in ("sqlite", "mysql"):  # The second is judged without SQLite's help.
        tally = measure(queries(Path(sys.argv[1])), dialect)
        token_ms = 1000 * tally.pop("seconds") / tally.pop("tokens")
        print(f"{dialect}: {dict(tally)}, {token_ms:.2f} ms a token")
