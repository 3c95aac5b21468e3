//! What the crate keeps for each thread. Only the pool reads it.

use std::any::Any;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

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
    /// The id of the pool that started this thread.
    pub(crate) started_by: Cell<Option<u64>>,
    /// The same pool, for as long as the thread is one of its workers.
    pub(crate) worker_of: Cell<Option<u64>>,
    /// The address past which no more tasks may be nested on this thread's stack.
    pub(crate) stack_limit: Cell<Option<usize>>,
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
            started_by: Cell::new(None),
            worker_of: Cell::new(None),
            stack_limit: Cell::new(None),
            pool_signal: Cell::new(None),
            task_signal: Cell::new(None),
        }
    }
}

/// A request to stop, as a running task sees it.
pub(crate) trait Signal: Any + Send + Sync {
    fn is_raised(&self) -> bool;
}

/// Holds a [`Signal`] without dropping it: whoever puts one in takes it out again.
pub(crate) type SignalSlot = Cell<Option<ManuallyDrop<Arc<dyn Signal>>>>;
