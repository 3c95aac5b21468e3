//! What scenarios are built from.
//!
//! Records are kept behind std's locks, which no checker sees: keeping them adds no scheduling
//! point, and orders no threads that the code under test leaves unordered.

mod desk;
mod future;
mod latch;
mod ledger;
mod log;
mod queue;
mod rig;
mod thread;

use std::time::Duration;

pub use desk::{Desk, Stop};
pub use future::{block_on, pending};
pub use latch::Latch;
pub use ledger::Fate;
pub use log::Log;
pub use queue::{End, Put, Queue, Take};
pub use rig::{Rig, SpawnFault, deliberate_panic, pool};
pub use thread::spawn;

/// A timeout on the model backend's clock. It is short enough for that backend to let it expire
/// while other threads can still run.
pub const TICK: Duration = Duration::from_millis(1);

/// Asserts that `parts`, together, hold each of `0..count` once.
#[track_caller]
pub fn assert_each_once(parts: impl IntoIterator<Item: IntoIterator<Item = usize>>, count: usize) {
    let mut items = Vec::from_iter(parts.into_iter().flatten());
    items.sort_unstable();
    assert_eq!(items, Vec::from_iter(0..count), "lost or repeated items");
}
