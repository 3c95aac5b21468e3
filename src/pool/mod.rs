//! The worker pool: admission, growth, workers and shutdown, on one monitor.
//!
//! Lock order: growth or reaping, outlet, intake, a task's own lock, the timer queue.

#![forbid(unsafe_code)]

mod admission;
mod backlog;
mod builder;
mod client;
mod context;
mod control;
mod error;
mod future;
mod hooks;
mod in_place;
mod options;
mod relief;
mod roster;
mod slot;
mod spawn;
mod stats;
mod store;
mod submit;
mod timer_heap;
mod timer_queue;
mod worker;

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

pub use builder::{Builder, OnFull};
pub use client::{Client, Pool};
pub use context::cancel_requested;
pub(crate) use context::{is_worker, with_task_signal};
pub use error::{BuildError, Reason, Rejected, WaitError};
pub(crate) use future::{Polling, RoomWaiter};
pub use hooks::TaskTimes;
pub(crate) use options::Options;
pub use stats::Stats;
pub use submit::Task;
pub use timer_heap::{TimerHeap, TimerKey};

use crate::job::{OwningPool, Request};
use crate::kernel::{Backend, Call, Counts, Deadline, Flag, Mutex, Outcome};
use crate::monitor::Monitor;
use crate::pacing::spent::SpentBoxes;
use crate::trace::TaskTrace;
use hooks::Hooks;
use store::{Hand, PoolState};
pub(crate) use timer_queue::Timer;
use timer_queue::TimerQueue;

type Body = Box<dyn FnOnce() + Send>;
type Factory<B> = Box<dyn Fn(String, Body) -> io::Result<<B as Backend>::JoinHandle> + Send + Sync>;

/// What a pool's owner, clients and threads share.
#[repr(C, align(128))] // The monitor shares no cache line with the `Arc`'s counts or the settings.
pub(crate) struct Shared<R: Request, B: Backend> {
    monitor: Monitor<PoolState<R, B>, B>,
    /// Held across each spawn and each change of the limits. Counts the workers ever spawned.
    growth: Mutex<u64, B>,
    /// Held by the `join` that is waiting for the threads to exit, so that the others wait too.
    reaping: Mutex<(), B>,
    /// Set by `shutdown_now`.
    stopping: Arc<Flag<B>>,
    /// Set when a `join_timeout` gives up.
    join_timed_out: Flag<B>,
    pub(crate) timers: TimerQueue<B>,
    pub(crate) owning_pool: Weak<dyn OwningPool>,
    spent: SpentBoxes,
    id: u64,
    settings: Settings<R, B>,
}

/// The settings that never change.
struct Settings<R, B: Backend> {
    keep_alive: Duration,
    on_full: OnFull<R>,
    name: String,
    hooks: Hooks,
    factory: Option<Factory<B>>,
    stack_size: Option<usize>,
}

impl<R, B: Backend> Settings<R, B> {
    /// How many bytes of a worker's stack may go to tasks that run inside one another.
    fn stack_budget(&self) -> usize {
        match (self.stack_size, &self.factory) {
            (Some(bytes), _) => bytes / 4,
            (None, Some(_)) => context::SMALL_STACK_BUDGET,
            (None, None) => context::STACK_BUDGET,
        }
    }
}

/// A request that the pool has accepted.
struct Accepted<R> {
    request: R,
    trace: TaskTrace,
}

impl<R: Request, B: Backend> Shared<R, B> {
    /// Runs a call that moves no task and never waits.
    fn control(&self, call: Call<u64>) -> Outcome {
        self.wait(call, Deadline::Now)
    }

    /// Runs a call that moves no task.
    fn wait(&self, call: Call<u64>, mut deadline: Deadline) -> Outcome {
        let caller = (call, &mut Hand::empty());
        self.monitor.enter().block(caller, &mut deadline)
    }

    /// Reads the exact counts.
    fn look<T>(&self, read: impl FnOnce(&Counts<u64>, &mut PoolState<R, B>) -> T) -> T {
        self.monitor.look(read)
    }
}
