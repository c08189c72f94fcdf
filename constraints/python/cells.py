"""A notebook's cell as plain Python: IPython's own syntax becomes comments."""

import re

from ..brackets import unpaired
from .layout import LEXICON

_MAGIC = re.compile(
    r"([ \t]*)(?:([\w.]+(?: *, *[\w.]+)* *= *)(?=[%!])|(?=[%!?]|[\w.*]+\?\??\s*$))(.*)"
)
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!(?:time|timeit|capture|prun|debug|python3?)\b)")


def as_python(cell: str) -> str | None:
    """Line for line. None if a cell magic hands the cell to another language."""
    if _OTHER_LANGUAGE.match(cell):
        return None
    lines: list[str] = []
    is_continued = False
    for line in cell.split("\n"):
        if is_continued:
            lines.append(f"# {line}")
        elif (magic := _MAGIC.match(line)) and _is_between_statements("\n".join([*lines, ""])):
            indent, targets, command = magic.groups()
            # A block needs a statement, and an assignment a value of unknown type.
            code = f'{targets}eval("")  ' if targets else "pass  " if indent else ""
            lines.append(f"{indent}{code}# {command}")
        else:
            lines.append(line)
            continue
        is_continued = line.endswith("\\")
    return "\n".join(lines)


def _is_between_statements(text: str) -> bool:
    masked = LEXICON.mask(text)
    return not (masked.literal or unpaired(masked.code)[1] or masked.code.endswith("\\\n"))
