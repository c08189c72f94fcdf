"""`treecoder serve`"""

from typing import Annotated

import typer

from .flags import ModelFlag, SetFlag, TrustFlag, overrides


def serve(
    model: ModelFlag = None,
    assignments: SetFlag = None,
    trust: TrustFlag = False,
    _stdio: Annotated[bool, typer.Option("--stdio", help="Accepted; always the case.")] = False,
) -> None:
    """Run the language server on stdio."""
    from .. import server

    server.serve(overrides(model, assignments), trusted=trust)
