"""Read a project's text and YAML files, which may be saved in any way and hold anything."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

_LEADING_STRAY_NUL = re.compile(rb"\A([^\0]?)\0(?=[\t-~]{8})")
"""The decoder tells UTF-16 with no byte order mark by a NUL in the first two bytes."""


def read_text(path: Path, max_bytes: int = 200_000) -> str:
    """A file's start, with LF line ends and no byte order mark. Empty if it cannot be read.

    It may be UTF-8, UTF-16 or UTF-32. Other bytes become U+FFFD.
    """
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes)
    except OSError:
        return ""
    is_cut = len(data) == max_bytes
    data = _LEADING_STRAY_NUL.sub(rb"\1 ", data)
    text = data.decode(json.detect_encoding(data), errors="replace")
    text = text.removesuffix("\ufffd") if is_cut else text  # The cut may split a character.
    return re.sub(r"\r\n?", "\n", text)


def read_yaml(text: str) -> Any:
    """The document, with every scalar a string, so that `no` can be a name. None if it is bad."""
    import yaml  # Most projects never need it.

    with suppress(yaml.YAMLError, RecursionError):
        return yaml.load(text, yaml.BaseLoader)


def at(document: Any, *keys: str) -> Any:
    """The value under a path of keys, or None."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def items_of(value: Any) -> Iterable[tuple[str, Any]]:
    return value.items() if isinstance(value, dict) else ()


def list_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
