"""The flags that several commands share, and how a command refuses its input."""

import tomllib
from typing import Annotated, Any, NoReturn

import typer

ModelFlag = Annotated[
    str | None, typer.Option("--model", metavar="ID|FOLDER", help="The model to load.")
]
SetFlag = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting, such as inline.width=4."),
]
TrustFlag = Annotated[bool, typer.Option("--trust", help="Trust the workspace for this run.")]
SeedFlag = Annotated[
    int | None, typer.Option("--seed", min=0, help="Seed the strategies that sample.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def refuse(problem: object) -> NoReturn:
    typer.echo(f"treecoder: {problem}", err=True)
    raise typer.Exit(2)


def overrides(model: str | None, assignments: list[str] | None) -> dict[str, Any]:
    """The flags as settings tables, each under the name that an error should give it."""
    tables: dict[str, Any] = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            refuse(f"--set {assignment}: expected KEY=VALUE, such as inline.width=4")
        tables.pop(source := f"--set {assignment}", None)  # The last mention decides its rank.
        tables[source] = {key.strip(): _value(value)}
    return tables if model is None else tables | {"--model": {"model": model}}


def _value(text: str) -> Any:
    """What is not TOML is a string, since shells take the quotes off."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()
