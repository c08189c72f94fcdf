"""Fills the page's template."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...completion.branches import printable_lines
from ..results import read_runs
from . import plots
from .files import replace_text
from .marks import read_marks
from .tables import tabulate

REPORT = "report.html"


def write_report(folder: Path) -> Path:
    """Write `report.html` into the folder, for all the runs in it. Raises `ExperimentError`."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": "{:.1%}".format, "code": _visible, "flat": _flat}
    tables = tabulate(read_runs(folder), read_marks(folder))
    file = folder / REPORT
    replace_text(file, templates.get_template("page.html.jinja").render(tables=tables, plots=plots))
    return file


def _visible(text: str) -> str:
    return printable_lines(text.encode(errors="replace"))


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flat(value, "" if key == "settings" else f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {json.dumps(value, ensure_ascii=False)}"
