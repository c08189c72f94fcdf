"""The `treecoder` command. Each subcommand imports what it needs when it runs."""

import os

import typer

from .complete import complete
from .doctor import doctor
from .eval import evaluate
from .implement import implement
from .sample import sample
from .serve import serve
from .trust import trust
from .tune import tune

__all__ = ["main"]

app = typer.Typer(
    help="Local code completion that shows only what passes the language's checks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (complete, implement, sample, doctor, serve, trust):
    app.command()(command)
app.command("eval")(evaluate)
app.command()(tune)


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Or Windows would look for each program in the working directory first.
    os.environ.setdefault("NODEFAULTCURRENTDIRECTORYINEXEPATH", "1")
    app(prog_name="treecoder")
