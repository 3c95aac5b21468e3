//! What the calling thread is doing for a pool.

use std::hint::black_box;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use crate::kernel::{Backend, Flag, Local, Signal, SignalSlot};

/// How many bytes may go to tasks that run inside one another, on a stack of unknown size.
pub(super) const SMALL_STACK_BUDGET: usize = 64 << 10;
/// The same on a thread of the backend's own, which on `Std` has 2 MiB.
pub(super) const STACK_BUDGET: usize = 256 << 10;

/// An id that no other pool of this process has. Only equality of ids matters, so no checker need
/// see the counter.
#[allow(clippy::disallowed_types)]
pub(super) fn new_pool_id() -> u64 {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    static MADE: AtomicU64 = AtomicU64::new(0);
    MADE.fetch_add(1, Relaxed)
}

/// A pool's flags only say yes or no.
impl<B: Backend> Flag<B> {
    pub(crate) fn get(&self) -> bool {
        self.load() != 0
    }

    pub(crate) fn set(&self, value: bool) {
        self.store(value.into());
    }
}

impl<B: Backend> Signal for Flag<B> {
    fn is_raised(&self) -> bool {
        self.get()
    }
}

/// [`cancel_requested`](crate::cancel_requested) on any backend.
///
/// ```
/// assert!(!wakeproof::generic::cancel_requested::<wakeproof::Std>());
/// ```
#[must_use]
pub fn cancel_requested<B: Backend>() -> bool {
    is_raised::<B>(|local| &local.task_signal) || is_raised::<B>(|local| &local.pool_signal)
}

#[inline]
fn replace_signal<B: Backend>(
    slot: impl Fn(&Local) -> &SignalSlot,
    signal: Option<Arc<dyn Signal>>,
) -> Option<Arc<dyn Signal>> {
    let old = B::with_local(|local| slot(local).replace(signal.map(ManuallyDrop::new)));
    old.map(ManuallyDrop::into_inner)
}

fn is_raised<B: Backend>(slot: fn(&Local) -> &SignalSlot) -> bool {
    // Borrowed by taking it out: a clone would make polling workers fight over one count.
    let signal = replace_signal::<B>(slot, None);
    let raised = signal.as_ref().is_some_and(|signal| signal.is_raised());
    replace_signal::<B>(slot, signal);
    raised
}

/// `body` must not panic, here and in the other scopes below.
#[inline]
fn with_signal<B: Backend, T>(
    slot: impl Fn(&Local) -> &SignalSlot,
    signal: Option<Arc<dyn Signal>>,
    body: impl FnOnce() -> T,
) -> T {
    let outer = replace_signal::<B>(&slot, signal);
    let result = body();
    replace_signal::<B>(&slot, outer);
    result
}

/// Runs a task that can be asked to stop. Its signal is lent and given back, which saves a clone.
#[inline]
pub(crate) fn with_task_signal<B: Backend, T>(
    task: Arc<dyn Signal>,
    body: impl FnOnce() -> T,
) -> (T, Arc<dyn Signal>) {
    let outer = replace_signal::<B>(|local| &local.task_signal, Some(task));
    let result = body();
    let task = replace_signal::<B>(|local| &local.task_signal, outer);
    (
        result,
        task.expect("whoever replaces a signal puts it back"),
    )
}

/// Runs tasks of the pool that `stopping` belongs to, hiding any task that is below on the stack.
pub(super) fn in_pool<B: Backend, T>(stopping: Arc<dyn Signal>, body: impl FnOnce() -> T) -> T {
    with_signal::<B, T>(
        |local| &local.pool_signal,
        Some(stopping),
        || with_signal::<B, T>(|local| &local.task_signal, None, body),
    )
}

/// Runs a worker's loop.
pub(super) fn as_worker<B: Backend>(pool: u64, stack_budget: usize, body: impl FnOnce()) {
    B::with_local(|local| local.worker_of.set(Some(pool)));
    with_stack_budget::<B, _>(stack_budget, body);
    B::with_local(|local| local.worker_of.set(None));
}

/// Marks this thread as the pool's, for good: its thread-local destructors must not join it either.
pub(super) fn adopt<B: Backend>(pool: u64) {
    B::with_local(|local| local.started_by.set(Some(pool)));
}

pub(super) fn was_started_by<B: Backend>(pool: u64) -> bool {
    B::with_local(|local| local.started_by.get() == Some(pool))
}

/// Whether this thread is a worker of any pool.
pub(crate) fn is_worker<B: Backend>() -> bool {
    B::with_local(|local| local.worker_of.get().is_some())
}

#[inline]
pub(super) fn is_worker_of<B: Backend>(pool: u64) -> bool {
    B::with_local(|local| local.worker_of.get() == Some(pool))
}

/// Roughly the top of this thread's stack, which grows down.
fn stack_address() -> usize {
    let on_the_stack = 0u8;
    black_box(&raw const on_the_stack).addr()
}

/// Whether one more task may run inside those that this thread is running.
pub(super) fn has_stack_room<B: Backend>() -> bool {
    let limit = B::with_local(|local| local.stack_limit.get());
    limit.is_none_or(|limit| stack_address() > limit)
}

/// Runs a task inside whatever this thread is doing.
pub(super) fn nested<B: Backend, T>(body: impl FnOnce() -> T) -> T {
    with_stack_budget::<B, T>(SMALL_STACK_BUDGET, body)
}

/// The outermost budget stands.
fn with_stack_budget<B: Backend, T>(bytes: usize, body: impl FnOnce() -> T) -> T {
    let outer = B::with_local(|local| local.stack_limit.get());
    let limit = outer.unwrap_or_else(|| stack_address().saturating_sub(bytes));
    B::with_local(|local| local.stack_limit.set(Some(limit)));
    let result = body();
    B::with_local(|local| local.stack_limit.set(outer));
    result
}
