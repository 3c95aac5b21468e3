//! What the proof takes as given, tested of the real thing, at sizes that no scenario reaches.
//!
//! The proof runs on its own numbers, store and wait list. These tests hold `u64`, the two stores
//! and the real list to the same rules, and drive the library's other lists until they are long.
//! Each panics if it fails, and says how many cases it tried.

mod backend;
mod long_lists;
mod pool_store;
mod queue_store;
mod sleepers;

use wakeproof::kernel::Count;

pub use long_lists::*;
pub use pool_store::pool_store_is_a_sorted_list;
pub use queue_store::queue_store_is_a_list;
pub use sleepers::*;

/// `Count` for `u64`, against wider integers, around each power of two.
pub fn counts_are_plain_arithmetic() -> usize {
    let around = |bits: u32| [(1u128 << bits) - 1, 1 << bits, (1 << bits) + 1];
    let edges = (0..=64)
        .flat_map(around)
        .filter_map(|n| u64::try_from(n).ok());
    let edges = Vec::from_iter(edges.chain([u64::MAX - 1]));
    assert_eq!(u64::all(), u64::MAX);
    for (&a, &b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
        let (wide_a, wide_b) = (i128::from(a), i128::from(b));
        let computed = [
            u64::of(a),
            a.if_at_most(b, 1, 2),
            a.if_zero(1, 2),
            a.is_zero().into(),
            a.at_most(b),
            a.at_least(b),
            a.capped_add(b),
            a.capped_sub(b),
        ];
        let expected = [
            wide_a,
            if a <= b { 1 } else { 2 },
            if a == 0 { 1 } else { 2 },
            (a == 0).into(),
            wide_a.min(wide_b),
            wide_a.max(wide_b),
            (wide_a + wide_b).min(u64::MAX.into()),
            (wide_a - wide_b).max(0),
        ];
        assert_eq!(computed.map(i128::from), expected, "for {a} and {b}");
    }
    edges.len().pow(2)
}

/// A size from 0 to `2^bits`, as likely to be small as large.
fn any_size(random: &mut fastrand::Rng, bits: u32) -> usize {
    let bits = random.u32(..=bits);
    random.usize(..=1 << bits)
}
