import pytest


@pytest.mark.parametrize(
    ("snippet", "written", "inserted"),
    [
        ("fn f() {\n    let x = ‸\n}\n", "1;\n", "1;"),
        ("fn f() {\n    g(‸);\n}\n", "')', h(a))", "')', h(a)"),
        ("fn f() {\n    let x = ‸;\n}\n", "[0; 3];", "[0; 3]"),
        ("fn f() -> u8 {\n    ‸\n}\n", "1\n}", "1"),
        ("fn f() -> u8 {‸}\n", " 1 }", " 1 "),
        ("fn f() {‸}\n", "\n    a();\n    b();\n}", "\n    a();\n    b();\n"),
        ("fn f() {‸\n}\n", "\n    a();\n}", "\n    a();"),
        ("fn f() {‸\n", "\n    a();\n}\n", "\n    a();\n}"),
        ("fn f() {\n    if ‸\n}\n", "a {\n        b();\n    }\n", "a {\n        b();\n    }"),
        ("fn f() {\n\tif ‸\n}\n", "a {\n        b();\n    }\n", "a {\n\t\tb();\n\t}"),
        ("fn f() {\n    if ‸\n        b();\n    }\n}\n", "a {\n", "a {"),
        ("fn f() ‸\n", "{\n" + "    a();\n" * 6, "{" + "\n    a();" * 6 + "\n}"),
        ("fn f() {\n    let x = ‸\n}\n", "a\n        .b();\n", "a\n        .b();"),
        ("fn f() {\n    let x = ‸\n        .b();\n}\n", "a\n", "a"),
        ("// It‸\nfn f() {}\n", " opens {\n", " opens {"),
    ],
)
def test_ends_with_the_statement_or_its_block(suggests, snippet, written, inserted):
    assert suggests(snippet, written) == inserted


def test_headers_are_the_enclosing_items(language, site):
    snippet = """
        mod a {
            impl<T> B<T> {
                fn c() {}
                pub(crate) async fn d()
                where
                    T: Copy,
                {
                    loop {
                        ‸
        """
    assert language.headers(site(snippet)) == [0, 1, 3]
