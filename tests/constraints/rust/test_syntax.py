import pytest


def test_prunes_a_statement_that_nothing_can_mend(check):
    check(
        "fn f() {\n    let x = ‸\n    g(x);\n}\n",
        accepts=["a.b::<u8>()?;", "'(';", 'r#"a "b" é"#;', "b'\\'';", "&'a' as &'static T;"],
        rejects=["a", "(a;", "a; }", '"a;', "if a {"],
        prunes=["a b ", "a + ; ", "a); "],
    )


def test_a_statement_must_fit_the_lines_below(check):
    check("fn f() {\n    let x = ‸\n        .len();\n}\n", accepts=["a"], rejects=["a;"])
    check("fn f() {\n    ‸\n        g();\n    }\n}\n", accepts=["if a {"], rejects=["if a"])
    check("fn f() -> u8 {\n    ‸\n}\n", accepts=["1", "return 1;"], rejects=["1 +", "let a = 1"])
    check("fn f() {\n    if a {\n    ‸\n    }\n}\n", accepts=["} else {"], rejects=["}"])


def test_each_kind_of_block_has_its_own_grammar(check):
    check("struct S {\n    a: u8,\n    ‸\n}\n", accepts=["pub b: Vec<u8>,"], rejects=["let b = 1;"])
    check("fn f() {\n    match a {\n        0 => {}\n        ‸\n    }\n}\n", accepts=["_ => g(),"])
    check("fn f() {\n    if a {\n    }\n    ‸\n}\n", accepts=["else { b }", "g();"])


def test_an_argument_fits_a_line_that_the_user_has_not_finished(check):
    for below in ("", "    let y = 1;\n"):
        check(f"fn f() {{\n    let x = g(‸)\n{below}}}\n", accepts=["a, b"], rejects=["a +", "h(a"])
    check("fn f(‸)", accepts=["a: u8"], rejects=["a: u8 b"])


def test_at_the_end_of_the_file(check):
    check("fn f() {\n    let x = ‸", accepts=["1;"], rejects=["1", "1 +"])
    check("use ‸", accepts=["std::fmt;"], rejects=["std::fmt"])


@pytest.mark.parametrize(
    "snippet",
    [
        "fn e( {}\nfn f() {\n    let x = ‸\n}\n",
        "fn f() {\n    let a = = 1;\n    let x = ‸\n    let b = = 2;\n}\n",
        "fn f() {\n    g()\n    let x = ‸\n}\n",
        "fn f() ~ {\n    let x = ‸\n}\n",
    ],
)
def test_an_error_elsewhere_neither_counts_nor_excuses(check, snippet):
    check(snippet, accepts=["a + 1;"], rejects=["a + ;", "(a;"])


def test_abstains_in_a_statement_that_the_grammar_cannot_read(check):
    check("fn f() {\n    let x = a ?? b ‸\n}\n", tolerates=["c;"], rejects=["(c;"])


def test_strings_and_comments_hold_any_words(check):
    check('fn f() { g("‸"); }\n', accepts=["it's ("], rejects=['a"'])
    check("/* a /* b */ ‸ */\nfn f() {}\n", accepts=["it's ("], rejects=["*/"])
    check('fn f() {\n    g(‸\n        b");\n}\n', accepts=['"a ('])
    check("/// It‸\nfn f() {}\n", accepts=["'s \"("])


def test_blocks_that_start_out_of_reach(check):
    methods = "    fn f(&self) -> u8 {\n        1\n    }\n" * 2000
    snippet = f"impl A {{\n{methods}    fn g() {{\n        ‸\n    }}\n{methods}}}\n"
    check(snippet, accepts=["h();"], rejects=["h(;", "if a {"])
    check(f"impl A {{\n{methods}    fn g() {{\n    ‸\n}}\n", accepts=["}"])
    arms = "        0 => 1,\n" * 2000
    check(f"fn f() {{\n    match a {{\n{arms}        ‸\n    }}\n}}\n", accepts=["_ => 2,"])
    check(f"{'fn f() {}' * 2000}\nfn g()\nwhere\n    A: B,\n    ‸\n{{}}\n", accepts=["C: D,"])
    numbers = "    1, // One.\n" * 2000
    check(f"const A: &[u8] = &[\n{numbers}    ‸\n];\n", accepts=["2, 3,"], rejects=["2 3,"])


def test_a_macro_call_needs_its_semicolon(check):
    body = "fn f() {\n    ‸\n    BELOW\n}\n"
    calls = ['println!("a")', "vec![1, 2]"]
    for below in ("let x = 1;", "if x { g(); }"):
        check(body.replace("BELOW", below), accepts=['println!("a");', "m! { a }"], rejects=calls)
    for below in ("", ".len();", "as u8;"):
        check(body.replace("BELOW", below), accepts=calls)
    check("fn f() {\n    quote! {\n        ‸\n        x\n    }\n}\n", accepts=calls)


def test_an_item_is_offered_in_a_bracket_that_the_user_has_yet_to_close(check):
    check(
        "fn f() {\n    g(\n        ‸\n}\n",
        accepts=["a,\n    );"],
        tolerates=["a,"],
        rejects=["a", "a b,", "h(a,"],
    )
    check(
        "fn f() {\n    let a = match b {\n        ‸\n\n    if a {}\n}\n",
        tolerates=["Ok(it) => it,"],
        rejects=["Ok(it) it,"],
    )
    check("fn f() {\n    ‸\n    g();\n}\n", rejects=["a,"])


def test_a_block_below_needs_its_opener(check):
    snippet = "fn f() {\n    ‸\n        g();\n    }\n}\n"
    check(snippet, accepts=["if x {"], rejects=["if x {}", "h();"])
