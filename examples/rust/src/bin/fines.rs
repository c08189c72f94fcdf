//! A stub to try deep mode on: `treecoder implement examples/rust/src/bin/fines.rs:4 --trust`.

/// The largest fine, or 0 if there is none.
fn largest(fines: &[u32]) -> u32 {
    todo!()
}

fn main() {
    println!("{}", largest(&[20, 60]));
}

#[test]
fn finds_the_largest() {
    assert_eq!(largest(&[20, 500, 60]), 500);
    assert_eq!(largest(&[]), 0);
}
