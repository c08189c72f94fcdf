"""Write a file that several commands may be writing at once."""

from pathlib import Path
from uuid import uuid4

from ..problem import ExperimentError


def replace_text(file: Path, text: str) -> None:
    draft = file.with_name(f".{file.name}.{uuid4().hex}")
    try:
        try:
            draft.write_text(text, encoding="utf-8", errors="replace")
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ExperimentError(
            f"{file} cannot be written: {error.strerror}. Mend that or change --out."
        ) from None
