//! The worker pool: admission, growth, the worker loop and shutdown, on one monitor.
//!
//! Lock order: growth or reaping, outlet, intake, a task's own lock or the stop flag's, the agenda.

#![forbid(unsafe_code)]

mod admission;
mod agenda;
mod builder;
mod client;
mod context;
mod control;
mod error;
mod home;
mod spawn;
mod stats;
mod submit;
mod worker;

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

pub(crate) use admission::Options;
pub(crate) use agenda::AgendaKey;
pub use builder::{Builder, OnFull};
pub use client::{Client, Pool};
pub use context::cancel_requested;
pub(crate) use context::{is_worker, with_task_signal};
pub use error::{BuildError, Reason, Rejected, WaitError};
pub use stats::Stats;
pub use submit::Task;

use crate::job::{Home, Request};
use crate::monitor::{Annex, Monitor};
use crate::panic::Panic;
use crate::protocol::Place;
use crate::store::{Entry, Ranked};
use crate::sync::{Backend, Flag, Mutex, PoolId};
use crate::trace::Span;
use agenda::Agenda;
use stats::Tally;

type Body = Box<dyn FnOnce() + Send>;
type Factory<B> = Box<dyn Fn(String, Body) -> io::Result<<B as Backend>::JoinHandle> + Send + Sync>;
type PanicHook = Box<dyn Fn(&Panic) + Send + Sync>;
type Section<'a, R, B> = crate::monitor::Section<'a, Books<R, B>>;

/// What a pool's owner, clients and threads share.
pub(crate) struct Shared<R: Request, B: Backend> {
    monitor: Monitor<Books<R, B>, B>,
    /// Held across each spawn and each change of the limits. Counts the workers ever spawned.
    growth: Mutex<u64, B>,
    /// Held by the `join` that is waiting for the threads to exit, so that the others wait too.
    reaping: Mutex<(), B>,
    /// Raised by `shutdown_now`.
    stopping: Arc<Flag<B>>,
    pub(crate) agenda: Agenda<B>,
    pub(crate) home: Weak<dyn Home>,
    id: PoolId,
    settings: Settings<R, B>,
}

/// The settings that never change.
struct Settings<R, B: Backend> {
    keep_alive: Duration,
    on_full: OnFull<R>,
    name: String,
    on_panic: PanicHook,
    spawn: Factory<B>,
}

/// A request that the pool has accepted.
struct Accepted<R> {
    request: R,
    span: Span,
}

/// What a pool keeps under the intake lock, besides the counts and the buffer.
struct Books<R, B: Backend> {
    ranked: Ranked<Accepted<R>>,
    /// For each surplus worker, since when the pool has done without it. The oldest comes first.
    spare_since: VecDeque<Duration>,
    /// The threads that have left, and that nobody is joining yet.
    exited: Vec<B::JoinHandle>,
    tally: Tally,
}

impl<R, B: Backend> Annex for Books<R, B> {
    type Item = Entry<Accepted<R>>;

    fn is_counted(entry: &Self::Item) -> bool {
        entry.is_live()
    }

    fn ranked(&self, place: Place) -> usize {
        self.ranked.count(place)
    }
}
