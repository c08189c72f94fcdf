import math

import pytest

from treecoder.constraints import LANGUAGES, PLAIN, language_for_id, language_for_path


@pytest.mark.parametrize(
    ("language_id", "name"),
    [("Python", "python"), ("py", "python"), ("RS", "rust"), ("jinja-sql", "sql")],
)
def test_editors_ids_name_a_language(language_id, name):
    assert language_for_id(language_id) is LANGUAGES[name]


def test_file_names_name_a_language():
    assert language_for_path("db/Schema.SQL") is LANGUAGES["sql"]
    assert language_for_path("rs.py/notes.txt") is None
    assert language_for_id("markdown") is None


def test_plain_text_ends_with_its_line(site):
    assert PLAIN.ending(site("Dear ‸\n"))(b"it's (me {\n", final=False).text == b"it's (me {"
    assert PLAIN.ending(site("(see ‸) now"))(b"it's here)", final=False).text == b"it's here"


@pytest.mark.parametrize("written", [b"caf\xc3\n", b"a\0\n", b"a\rb\n"])
def test_what_is_not_text_cannot_be_offered(site, written):
    assert PLAIN.ending(site("‸"))(written, final=False).logw == -math.inf
