"""`treecoder trust`"""

from pathlib import Path
from typing import Annotated

import typer

from .flags import refuse


def trust(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", show_default=False)] = Path(),
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the trust back.")] = False,
) -> None:
    """Let a folder's tests run, and its settings files choose the model."""
    from ..completion.workspace import set_trust, trusting_folder

    if not revoke and not folder.is_dir():
        refuse(f"{folder} is not a folder.")
    try:
        set_trust(folder, trusted=not revoke)
    except (OSError, ValueError) as error:
        refuse(f"The list of trusted folders could not be saved: {error}")
    if revoke and (outer := trusting_folder(folder)):
        refuse(f"{folder} is still trusted through {outer}. Run: treecoder trust --revoke {outer}")
    typer.echo(f"{folder.resolve()} is {'not trusted' if revoke else 'trusted'}.")
