"""`no-hard-coding`: bodies that copy a test's answer, and right ones that only look so."""

import pytest

from treecoder.constraints import LANGUAGES, Site, Workspace
from treecoder.engine import Outcome

REJECTED, DOUBTED, FREE = "rejected", "doubted", "free"
DOC = '''"""The initials.

    >>> initials("ursula le guin"), initials("größe 42"), initials([1, 2, 3])
    ('U.L.G.', [7, 9], 28)
    """'''
PYTHON = f"é = 1\ndef initials(name: str, *, dot='.'):\n    {DOC}\n    ‸\n\nafter = 'U.L.G.'\n"
METHOD = f"class Person(Base):\n  def initials(self, dot):\n    {DOC}\n    ‸\n"
RUST = """\
/// The initials, é.
/// ```
/// assert_eq!(initials("ursula le guin"), "U.L.G.");
/// ```
#[inline]
pub fn initials(mut name: &str) -> String {
    ‸
}
fn after() {}
"""


def verdict(language, file, body, **site):
    stub = {"python": "pass", "rust": "todo!()"}[language]
    site = Site(*file.split("‸"), **{"stub": stub, **site})
    constraint = LANGUAGES[language].constraints["no-hard-coding"](site)
    return constraint.finish(body.replace("\n", "\n    ").encode())


def judged(*arguments, **site):
    found = verdict(*arguments, **site)
    assert found.is_relevant == (found.logw < 0)
    return REJECTED if found.outcome is Outcome.REJECTED else DOUBTED if found.logw else FREE


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return 'U.L.G.'", REJECTED),
        ("return True", REJECTED),
        ("return", REJECTED),
        ("import re\nreturn dict(a=Decimal('4.50'), b='{\"c\": 4}')", REJECTED),
        ("return list((7, 9))  # Done.", REJECTED),
        ("return '.'.join(['U', 'L', 'G', ''])", REJECTED),
        ("return f'u.l.g.'.upper()", REJECTED),
        ("words = [it[0] for it in name.split()]\nreturn 'U.L.G.'", REJECTED),
        ("result: str = 'U.L.G.'\nreturn result", REJECTED),
        ("return ('U.L.G.' if name else '')", DOUBTED),
        ("print(name)\nreturn [7, 9]", DOUBTED),
        ("if name == [1, 2, 3]:\n    return True\nreturn False", DOUBTED),
        ("for word in name:\n    print(word)\nreturn 'U.L.G.'", DOUBTED),
        ("if name == 'ursula le guin':\n    return 'U.L.G.'\nreturn name.title()", DOUBTED),
        ("match name:\n    case 'ursula le guin':\n        return [7, 9]\nreturn name", DOUBTED),
        ("return ''.join(it[0].upper() + dot for it in name.split())", FREE),
        ("return f'{name}'", FREE),
        ("return f'{1:{dot}}'", FREE),
        ("return 'U.L.G.' if name.islower() else 'another label'", FREE),
        ("if name.islower():\n    return 'U.L.G.'\nreturn None", FREE),
        ("if name == 'ursula le guin':\n    return name.title()\nreturn ''", FREE),
        ("if name == 'none':\n    return 'N.'\nreturn name", FREE),
        ("if name == 2:\n    return 28\nreturn 30", FREE),
        ("return 0 if len(name) >= 50 else 28", FREE),
        ("old = cache.pop(name, None)\nreturn True", FREE),
        ("save(name)\nreturn True", FREE),
        ("_ = save(name)\nreturn True", FREE),
        ("name.saved = 1\nreturn True", FREE),
        ("sent = await send(name)\nreturn True", FREE),
        ("if name:\n    return True", FREE),
        ("with open(name):\n    return True", FREE),
        ("result = []\nresult += name\nreturn result", FREE),
        ("list = name.split()\nreturn list[0]", FREE),
        ("def inner():\n    return 'U.L.G.'\nreturn name + inner()", FREE),
        ("print(name)", FREE),
        ("return (", FREE),
    ],
)
def test_python(body, expected):
    assert judged("python", PYTHON, body) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('"U.L.G.".to_string()', REJECTED),
        ('return String::from("U.L.G.");', REJECTED),
        ('return format!("U.L.G.")', REJECTED),
        ('Some(vec!["U".to_owned(), 2])', REJECTED),
        ("None", REJECTED),
        ('let words = name.split(" ");\nlet result = "U.L.G.";\nresult', REJECTED),
        ('if name.is_empty() { String::new() } else { "U.L.G.".into() }', DOUBTED),
        ('if name == "ursula le guin" { return "U.L.G.".into(); }\nname.into()', DOUBTED),
        ('match name {\n"ursula le guin" => "U.L.G.".into(),\n_ => name.into(),\n}', DOUBTED),
        ('format!("{name}.")', FREE),
        ('format!("{}.", name)', FREE),
        ('format!("{name:>3}")', FREE),
        ('format!("{:name$}", 1)', FREE),
        ("let last = name.pop();\ntrue", FREE),
        ("(0..name).sum()", FREE),
        ("let vec = name;\nvec.data", FREE),
        ('if name.len() > 3 { "U.L.G." } else { "short" }', FREE),
        ('if name.len() > 3 { Err("U.L.G.") } else { Ok(()) }', FREE),
        ("if name.is_empty() { 0 } else { name.parse()? }", FREE),
        ("let n: u8 = name.parse()?;\nOk(())", FREE),
        ("let _ = send(name);\ntrue", FREE),
        ("{ send(name); true }", FREE),
        ("*name = 1;", FREE),
    ],
)
def test_rust(body, expected):
    assert judged("rust", RUST, body) == expected


@pytest.mark.parametrize(
    "file",
    [METHOD, PYTHON.replace("def ", "@route\ndef "), PYTHON.replace("name: str, *, dot", "_name")],
)
def test_a_function_that_may_have_no_use_for_its_parameters_is_only_doubted(file):
    assert judged("python", file, "return 'U.L.G.'") == DOUBTED
    assert judged("python", file, "return 'in no test'") == FREE
    assert judged("python", file, "return False") == FREE


def test_a_value_that_the_documentation_asks_for_is_not_copied():
    file = METHOD.replace("The initials.", "Always `U.L.G.`, for now.")
    assert judged("python", file, "return 'U.L.G.'") == FREE


def test_the_tests_of_other_files_count(tmp_path):
    file = "class Point:\n  def __repr__(self):\n    ‸\n"
    (tmp_path / "test_point.py").write_text(
        "from point import Point\ndef test_it():\n    assert repr(Point(1, 2)) == 'Point(1, 2)'\n"
    )
    site = {"path": tmp_path / "point.py", "workspace": Workspace(tmp_path)}
    found = verdict("python", file, "return 'Point(1, 2)'", **site)
    assert found.reason == "it only returns a value that may be copied from a test, 'Point(1, 2)'"
    assert judged("python", file, "return f'Point({self.x}, {self.y})'", **site) == FREE


def test_a_rejection_names_the_parameter_and_the_remedy():
    assert verdict("python", PYTHON, "return 'U.L.G.'").explanation == (
        "whatever `name` is, it ends with `return 'U.L.G.'`. "
        "If that is right, leave `no-hard-coding` out of `deep.constraints`."
    )


def test_a_line_that_the_user_types_is_left_alone():
    assert judged("python", PYTHON, "return 'U.L.G.'", stub="") == FREE
