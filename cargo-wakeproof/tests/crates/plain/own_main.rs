//! A test that is only a `main`. With the feature `extra`, it can lose an update.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;

static COUNT: AtomicU32 = AtomicU32::new(0);

fn add() {
    match cfg!(feature = "extra") {
        true => COUNT.store(COUNT.load(SeqCst) + 1, SeqCst),
        false => _ = COUNT.fetch_add(1, SeqCst),
    }
}

fn main() {
    let other = thread::spawn(add);
    add();
    other.join().unwrap();
    assert_eq!(COUNT.load(SeqCst), 2);
}
