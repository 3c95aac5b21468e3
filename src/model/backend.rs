//! The crate's own queue and pool on the model's primitives.

use std::io;
use std::panic::Location;
use std::time::Duration;

use wakeproof_check::adapter;

use super::sync::{Condvar, Mutex, MutexGuard};
use super::thread::{self, JoinHandle};
use super::watch;
use crate::kernel::{Backend, Guard, Local, View};

/// The [`Backend`] that a [`Checker`](super::Checker) explores. It works only inside a check.
///
/// A panic that ends a thread started by [`Backend::spawn`] fails the check, since
/// [`Backend::join`] would swallow it.
///
/// ```
/// use wakeproof::model::{self, Model};
///
/// model::check(|| {
///     let count = wakeproof::sync::Mutex::<u32, Model>::new(0);
///     *count.lock() += 1;
/// });
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Model;

/// The directory of this crate's sources.
const SOURCES: &str = file!().split_at(file!().len() - "model/backend.rs".len()).0;

impl Backend for Model {
    type Lock = Mutex<()>;
    type Held<'a> = MutexGuard<'a, ()>;
    type Condvar = Condvar;
    type JoinHandle = JoinHandle<()>;

    #[track_caller]
    fn new_lock() -> Mutex<()> {
        adapter::set_library_sources(SOURCES);
        adapter::new_lock()
    }

    #[track_caller]
    fn acquire(lock: &Mutex<()>) -> MutexGuard<'_, ()> {
        adapter::acquire(lock)
    }

    #[track_caller]
    fn new_condvar() -> Condvar {
        adapter::new_condvar()
    }

    #[track_caller]
    fn wait<'a, T>(
        condvar: &Condvar,
        guard: Guard<'a, T, Self>,
        timeout: Option<Duration>,
    ) -> Guard<'a, T, Self> {
        let site = Location::caller();
        guard.while_released(|held| adapter::wait(condvar, held, timeout, site))
    }

    #[track_caller]
    fn notify_one(condvar: &Condvar) {
        condvar.notify_one();
    }

    #[track_caller]
    fn notify_all(condvar: &Condvar) {
        condvar.notify_all();
    }

    #[track_caller]
    fn now() -> Duration {
        adapter::now()
    }

    #[track_caller]
    fn spawn(name: String, body: Box<dyn FnOnce() + Send>) -> io::Result<JoinHandle<()>> {
        Ok(adapter::spawn(name, body))
    }

    /// The checker chooses the stacks.
    #[track_caller]
    fn spawn_with_stack(
        name: String,
        _bytes: usize,
        body: Box<dyn FnOnce() + Send>,
    ) -> io::Result<JoinHandle<()>> {
        Self::spawn(name, body)
    }

    #[track_caller]
    fn join(thread: JoinHandle<()>) {
        drop(thread.join());
    }

    fn panicking() -> bool {
        thread::panicking()
    }

    fn with_local<R>(f: impl FnOnce(&Local) -> R) -> R {
        adapter::with_local(Local::new, f)
    }

    fn cores() -> usize {
        thread::available_parallelism().map_or(1, usize::from)
    }

    fn pick(count: usize) -> usize {
        // The checker's default answer, 0, leaves the arms as they are written.
        count - 1 - adapter::pick(count)
    }

    fn inspect(view: impl FnOnce() -> View) {
        if !adapter::is_repeating() {
            watch::inspect(view());
        }
    }
}
