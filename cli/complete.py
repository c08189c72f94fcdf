"""`treecoder complete`"""

import json
import os
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .flags import JsonFlag, ModelFlag, SeedFlag, SetFlag, TrustFlag, overrides, refuse

if TYPE_CHECKING:
    from ..completion import Completion

MAX_EXPLAINED = 10


def complete(
    place: Annotated[str, typer.Argument(metavar="FILE:LINE:COL", help="Counted from 1.")],
    explain: Annotated[
        bool, typer.Option("--explain", help="Also show the alternatives and the rejected.")
    ] = False,
    model: ModelFlag = None,
    assignments: SetFlag = None,
    trust: TrustFlag = False,
    seed: SeedFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Suggest what to insert at a place in a file."""
    path, before, after = _read(place)

    from rich.console import Console
    from rich.text import Text

    from .. import completion
    from ..completion.document import locate
    from ..completion.loading import ModelRecipe
    from ..completion.workspace import find_workspace
    from ..engine import ModelError

    cursor = completion.Cursor(before, after, path)
    try:
        flags = overrides(model, assignments)
        configuration = completion.configure([find_workspace(path)], flags, trusted=trust)
        _tell(*configuration.notes)
        locate(cursor, configuration)  # Refuse before the slow load.
        with Console(stderr=True).status("Starting") as spinner:
            report = spinner.update if spinner.console.is_terminal else _tell
            loaded = ModelRecipe.of(configuration.settings).load(lambda it: report(Text(it)))
        _tell(*loaded.notes)
        inline = configuration.settings.inline
        budget_ms = inline.budget_ms if "budget_ms" in inline.model_fields_set else None
        result = completion.complete(loaded, cursor, configuration, budget_ms=budget_ms, seed=seed)
    except (completion.SettingsError, completion.NothingToComplete, ModelError) as error:
        refuse(error)

    if as_json:
        typer.echo(json.dumps(asdict(result)))
    elif explain:
        _explain(result)
    elif result.suggestions:
        typer.echo(result.suggestions[0].text)
    if not result.suggestions:
        _tell(result.message)
        raise typer.Exit(1)


def _read(place: str) -> tuple[Path, str, str]:
    """The file, and its text on both sides of the cursor."""
    if not (match := re.fullmatch(r"(.+):(\d+):(\d+)", place)):
        refuse(f"Expected FILE:LINE:COL, such as main.py:12:5, not {place}")
    name, number, column = match[1], int(match[2]), int(match[3])
    try:
        lines = Path(name).read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        refuse(f"{name} is not UTF-8. Save it as UTF-8.")
    except OSError as error:
        refuse(f"{name} cannot be read: {error.strerror}.")
    if not 1 <= number <= len(lines):
        refuse(f"{name} has lines 1 to {len(lines)}, and no line {number}.")
    line = lines[number - 1]
    if not 1 <= column <= len(line) + 1:
        refuse(f"Line {number} of {name} has columns 1 to {len(line) + 1}, and no column {column}.")
    before = "\n".join([*lines[: number - 1], line[: column - 1]])
    after = "\n".join([line[column - 1 :], *lines[number:]])
    return Path(os.path.abspath(name)), before, after  # noqa: PTH100 (a link keeps its name)


def _explain(result: "Completion") -> None:
    for suggestion in result.suggestions:
        checks = ", ".join(suggestion.checks) or "no check"
        typer.echo(f"✓ {suggestion.text!r}  log p {suggestion.logprob:.2f}, passed {checks}")
    for rejected in result.rejected[:MAX_EXPLAINED]:
        typer.echo(f"✗ {rejected.text!r}  {rejected.constraint}: {rejected.reason}")


def _tell(*messages: object) -> None:
    for message in messages:
        typer.echo(str(message), err=True)
