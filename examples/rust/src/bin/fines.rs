//! A stub to try deep mode on: `treecoder implement examples/rust/src/bin/fines.rs:4 --trust`.

/// The sum of the fines that are larger than `waived`.
fn total_due(fines: &[u32], waived: u32) -> u32 {
    todo!()
}

fn main() {
    println!("{}", total_due(&[20, 60, 500], 20));
}

#[test]
fn small_fines_are_waived() {
    assert_eq!(total_due(&[20, 60, 500], 20), 560);
    assert_eq!(total_due(&[], 20), 0);
}
