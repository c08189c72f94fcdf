"""Write the Rust files of an exercise."""

STUB_FILE, TEST_FILE = "solution.rs", "public_tests.rs"


def as_tests(code: str) -> str:
    """Test functions stay as they are, and bare statements become one."""
    return code if "#[test]" in code else f"#[test]\nfn example() {{\n    {code.strip()}\n}}\n"
