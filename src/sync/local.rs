//! What the crate keeps for each thread.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The state that the crate keeps for each thread. A backend stores one and never looks inside.
///
/// It has no destructor, so it is still there while a thread's other locals are being dropped.
///
/// ```
/// thread_local!(static LOCAL: wakeproof::sync::Local = const { wakeproof::sync::Local::new() });
/// assert!(!std::mem::needs_drop::<wakeproof::sync::Local>());
/// ```
#[derive(Default)]
pub struct Local {
    /// The pool that started this thread.
    pub(crate) owner: Cell<Option<PoolId>>,
    /// The same pool, for as long as the thread is one of its workers.
    pub(crate) employer: Cell<Option<PoolId>>,
    /// How many tasks that a full pool turned away are running on this thread's stack.
    pub(crate) depth: Cell<u32>,
    /// Raised by `shutdown_now` on the pool of the innermost running task.
    pub(crate) pool_signal: SignalSlot,
    /// Raised by `cancel` on the innermost running task.
    pub(crate) task_signal: SignalSlot,
}

impl Local {
    /// The state of a new thread.
    #[must_use]
    pub const fn new() -> Self {
        Local {
            owner: Cell::new(None),
            employer: Cell::new(None),
            depth: Cell::new(0),
            pool_signal: SignalSlot(Cell::new(None)),
            task_signal: SignalSlot(Cell::new(None)),
        }
    }
}

/// Tells a pool from every other, past or present.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PoolId(u64);

impl PoolId {
    pub(crate) fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        PoolId(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A request to stop, as a running task sees it.
pub(crate) trait Signal: Send + Sync {
    fn is_raised(&self) -> bool;
}

/// Holds a [`Signal`] without dropping it: whoever puts one in takes it out again.
#[derive(Default)]
pub(crate) struct SignalSlot(Cell<Option<ManuallyDrop<Arc<dyn Signal>>>>);

impl SignalSlot {
    #[inline]
    pub(crate) fn replace(&self, signal: Option<Arc<dyn Signal>>) -> Option<Arc<dyn Signal>> {
        let previous = self.0.replace(signal.map(ManuallyDrop::new));
        previous.map(ManuallyDrop::into_inner)
    }
}
