//! Programs that do not recurse, and so must not overflow a stack. An overflow aborts the process.

use crate::support::*;
use wakeproof::{Client, Handle, Pool};

/// Submits tasks that each join the one before, and joins the last.
fn join_a_chain(pool: Client, length: u32) -> u32 {
    let link = |last: Handle<u32>, _| pool.submit(move || last.join().unwrap() + 1).unwrap();
    let last = (0..length).fold(pool.submit(|| 0).unwrap(), link);
    last.join().unwrap()
}

#[test]
fn a_task_joins_the_end_of_a_long_chain() {
    alone(|| {
        let pool = Pool::fixed(1).unwrap();
        assert_eq!(on_worker(&pool, |pool| join_a_chain(pool, 20_000)), 20_000);
    });
}

#[test]
fn a_task_holds_and_returns_64_kib() {
    alone(|| {
        let (pool, block) = (Pool::fixed(1).unwrap(), [1u8; 65536]);
        assert_eq!(pool.submit(move || block).unwrap().join().unwrap()[0], 1);
    });
}
