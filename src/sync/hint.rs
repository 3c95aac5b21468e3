//! What a pausing thread may look at without a lock.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A guess that a pause can end. A wrong one makes a pause shorter or longer, and nothing else:
/// every decision is still taken under the locks.
#[derive(Default)]
pub(crate) struct Hint(AtomicBool);

impl Hint {
    #[inline]
    pub(crate) fn get(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Writes only a change, so that readers keep their copy of the cache line.
    #[inline]
    pub(crate) fn set(&self, value: bool) {
        if self.get() != value {
            self.0.store(value, Relaxed);
        }
    }
}

/// A request for [`Backend::pause`](super::Backend::pause). Its two questions are only hints.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Pause<'a> {
    /// How much of its patience the caller has used.
    pub round: u32,
    /// Whether it is worth looking again. Cheap.
    pub is_ready: &'a dyn Fn() -> bool,
    /// Whether little has got done since the pause began. It may take a lock.
    pub has_stalled: &'a dyn Fn() -> bool,
}
