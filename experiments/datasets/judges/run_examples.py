"""For each solution in claims.json, report a line with those of its asserts that hold."""

import json
import os
from pathlib import Path


def holds(solution: str, claim: str) -> bool:
    try:
        exec(f"{solution}\n{claim}", {"__name__": "solution"})
    except (Exception, SystemExit):
        return False
    return True


if __name__ == "__main__":
    with Path(os.environ["TREECODER_REPORT"]).open("a", encoding="utf-8") as report:
        for solution, claims in json.loads(Path("claims.json").read_bytes()):
            print(json.dumps([it for it in claims if holds(solution, it)]), file=report, flush=True)
