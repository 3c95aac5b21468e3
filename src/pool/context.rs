//! What the calling thread is doing for a pool.

use std::sync::Arc;

use crate::protocol::Origin;
use crate::sync::{Backend, Local, PoolId, Signal, SignalSlot};

/// How many tasks that a full pool turned away may run inside one another on one thread.
const MAX_DEPTH: u32 = 64;

/// [`cancel_requested`](crate::cancel_requested) on any backend.
///
/// ```
/// assert!(!wakeproof::generic::cancel_requested::<wakeproof::Std>());
/// ```
#[must_use]
pub fn cancel_requested<B: Backend>() -> bool {
    is_raised::<B>(|local| &local.task_signal) || is_raised::<B>(|local| &local.pool_signal)
}

fn is_raised<B: Backend>(slot: fn(&Local) -> &SignalSlot) -> bool {
    // Borrowed by taking it out: a clone would make polling workers fight over one count.
    let signal = B::with_local(|local| slot(local).replace(None));
    let raised = signal.as_ref().is_some_and(|signal| signal.is_raised());
    B::with_local(|local| slot(local).replace(signal));
    raised
}

/// `body` must not panic, here and in the other scopes below.
#[inline]
fn with_signal<B: Backend, T>(
    slot: impl Fn(&Local) -> &SignalSlot,
    signal: Option<Arc<dyn Signal>>,
    body: impl FnOnce() -> T,
) -> T {
    let outer = B::with_local(|local| slot(local).replace(signal));
    let result = body();
    drop(B::with_local(|local| slot(local).replace(outer)));
    result
}

/// Runs a task that has a handle.
#[inline]
pub(crate) fn with_task_signal<B: Backend, T>(
    task: Arc<dyn Signal>,
    body: impl FnOnce() -> T,
) -> T {
    with_signal::<B, T>(|local| &local.task_signal, Some(task), body)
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
pub(super) fn as_worker<B: Backend, T>(
    pool: PoolId,
    stopping: Arc<dyn Signal>,
    body: impl FnOnce() -> T,
) -> T {
    B::with_local(|local| local.employer.set(Some(pool)));
    let result = in_pool::<B, T>(stopping, body);
    B::with_local(|local| local.employer.set(None));
    result
}

/// Marks this thread as the pool's, for good: its thread-local destructors must not join it either.
pub(super) fn adopt<B: Backend>(pool: PoolId) {
    B::with_local(|local| local.owner.set(Some(pool)));
}

pub(super) fn is_owned_by<B: Backend>(pool: PoolId) -> bool {
    B::with_local(|local| local.owner.get() == Some(pool))
}

/// Whether this thread is a worker of any pool.
pub(crate) fn is_worker<B: Backend>() -> bool {
    B::with_local(|local| local.employer.get().is_some())
}

pub(super) fn origin<B: Backend>(pool: PoolId) -> Origin {
    if B::with_local(|local| local.employer.get() == Some(pool)) {
        Origin::Worker
    } else {
        Origin::Outside
    }
}

/// Whether this thread's stack may take one more task that a full pool turned away.
pub(super) fn may_nest<B: Backend>() -> bool {
    B::with_local(|local| local.depth.get() < MAX_DEPTH)
}

/// Runs such a task.
pub(super) fn nested<B: Backend>(body: impl FnOnce()) {
    let depth = B::with_local(|local| local.depth.get());
    B::with_local(|local| local.depth.set(depth + 1));
    body();
    B::with_local(|local| local.depth.set(depth));
}
