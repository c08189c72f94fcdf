"""Count the true lines that are not shown, though the model is certain of them.

python -m benchmarks.oracle PROJECT ... [--lines N] [--faults N] [--list]
"""

import argparse
import random
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from treecoder.constraints import Site, Workspace
from treecoder.constraints.python.environment import find_environment

from ..support.judge import pyright_errors
from ..support.report import Row, print_table
from ..writing.functions import language_of
from .lines import TrueLine, draw
from .measure import ask, is_shown, with_faults


def count_lost(lines: Sequence[TrueLine], options: argparse.Namespace) -> Iterator[Row]:
    lost, checks = list[TrueLine](), Counter[str]()
    for line in lines:
        if is_shown(line, completion := ask(line, options.settings)):
            checks.update(completion.suggestions[0].checks)
        else:
            shown = [it.text for it in completion.suggestions]
            lost.append(line)
            if options.list:
                print(f"{line}\n    {shown or completion.message}", flush=True)
    faulty = _with_errors([line for line in lost if line.path.suffix == ".py"])
    for line in (it for it in lost if it in faulty and options.list):
        print(f"{line.path}:{line.number + 1} has a Pyright error in the finished file.")
    yield Row("Lost", [len(lost) - len(faulty)])
    yield Row("Withheld, with a Pyright error in the finished file", [len(faulty)])
    yield from (Row(f"Shown, and passed `{name}`", [count]) for name, count in checks.items())


def _with_errors(lines: Sequence[TrueLine]) -> set[TrueLine]:
    """The lines on which Pyright reports an error in the finished file."""
    places: set[tuple[Path, int]] = set()
    for project in {it.project for it in lines}:
        files = [*{str(it.path) for it in lines if it.project == project}]
        site = Site("", path=Path(files[0]), workspace=Workspace(project, trusted=True))
        for error in pyright_errors(project, files, str(find_environment(site).interpreter)):
            first, last = (error["range"][end]["line"] for end in ("start", "end"))
            places.update((Path(error["file"]), n) for n in range(first, last + 1))
    return {it for it in lines if (it.path, it.number) in places}


def count_caught(lines: Sequence[TrueLine], options: argparse.Namespace) -> Iterator[Row]:
    every = [*with_faults(lines, options.seed)]
    drawn = random.Random(options.seed).sample(range(len(every)), min(len(every), options.faults))
    faults = [every[it] for it in sorted(drawn)]
    planted, caught = Counter(name for name, _ in faults), Counter[str]()
    for name, line in faults:
        if not is_shown(line, ask(line, options.settings)):
            caught[name] += 1
        elif options.list:
            print(f"{line}\n    It is shown, despite its {name}.")
    yield from (Row(f"Caught, of {n}: {name}", [caught[name]]) for name, n in planted.items())


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.oracle", description=__doc__)
    add = parser.add_argument
    add("projects", type=Path, nargs="+", help="folders, all in one language")
    add("--lines", type=int, default=1000)
    add("--faults", type=int, default=0, help="plant a fault in so many, and count those caught")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting, in TOML")
    add("--seed", type=int, default=0)
    add("--at", default="", metavar="PATTERN", help="only the lines whose FILE:LINE matches")
    add("--list", action="store_true", help="print the lost lines and the missed faults")
    options = parser.parse_args()
    options.settings = tomllib.loads("\n".join(options.set))
    projects = [it.resolve() for it in options.projects]
    language = language_of(projects[0])
    lines = draw(projects, language, options.lines, options.seed)
    lines = [it for it in lines if re.search(options.at, f"{it.path}:{it.number + 1}")]
    rows = (count_caught if options.faults else count_lost)(lines, options)
    print_table(f"{len(lines)} true lines", [language.title], rows)


if __name__ == "__main__":
    main()
