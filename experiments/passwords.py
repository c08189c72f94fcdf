"""Keep the passwords of URLs out of results, studies and messages."""

import re
from typing import Any

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

_SECRET_KEY = re.compile("(?i)pass|pwd|secret|token|key|odbc")


def read_url(text: str) -> URL | None:
    """None unless it is certain which part is the password."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        return None
    # After a bare @, the rest of a password would be taken for the host, and shown.
    return None if url.password and "@" in f"{url.host}{url.database}" else url


def secrets_of(url: URL) -> list[str]:
    asked = [
        it for key, its in url.normalized_query.items() if _SECRET_KEY.search(key) for it in its
    ]
    return [it for it in (url.password, *asked) if it]


def may_hold_password(value: Any) -> bool:
    """Of a setting's value."""
    if isinstance(value, list):
        return any(map(may_hold_password, value))
    if not isinstance(value, str) or "://" not in value:
        return False
    return bool(secrets_of(url)) if (url := read_url(value)) else "@" in value


def without_passwords(value: Any) -> Any:
    """Of a table of settings."""
    match value:
        case dict():
            return {key: without_passwords(it) for key, it in value.items()}
        case list():
            return [*map(without_passwords, value)]
        case str() if "://" in value:
            url = read_url(value)
            return str(url.set(query={})) if url else "a URL that cannot be read"
        case _:
            return value
