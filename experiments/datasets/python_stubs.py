"""Write the Python files of an exercise."""

import ast
import re
import textwrap
import warnings

from .exercise import File

STUB_FILE, TEST_FILE = "solution.py", "test_solution.py"


def parse(code: str, field: str) -> ast.Module:
    """Raises `ValueError`, which names the record's field."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except SyntaxError as error:
        cause = f"{error.msg}, on its line {error.lineno}" if error.lineno else error.msg
        raise ValueError(f"`{field}` is not valid Python ({cause}). Mend it.") from None


def docstring(text: str, indent: str = "    ") -> str:
    """Whole lines. Nothing in the text can close the string, and it is escaped only if need be."""
    lines = (line.rstrip() for line in text.strip().splitlines())
    text = re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]", " ", "\n".join(lines))
    if '"""' in text:
        prefix, text = "", text.replace("\\", "\\\\").replace('"', '\\"')
    else:
        prefix = "r" if "\\" in text else ""
    needs_a_line = "\n" in text or text.endswith(('"', "\\"))
    return textwrap.indent(f'{prefix}"""{text}' + "\n" * needs_a_line + '"""\n', indent)


def public_tests(*parts: str) -> File:
    """The parts are asserts or test functions, and what they need."""
    return File(TEST_FILE, "\n".join(["from solution import *", "", *filter(None, parts), ""]))
