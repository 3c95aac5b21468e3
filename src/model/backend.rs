//! The crate's own queue and pool on the model's primitives.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::panic::Location;
use std::rc::Rc;
use std::time::Duration;

use super::runtime::{self, Loop, OnPanic};
use super::sync::{Mutex, MutexGuard, unpoisoned};
use super::thread::{Builder, JoinHandle};
use super::watch::{self, Watched};
use crate::sync::{Backend, Guard, Local, Unlock};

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

/// Each model thread's [`Local`].
type Locals = RefCell<BTreeMap<runtime::ThreadIndex, Rc<Local>>>;

impl Backend for Model {
    type Lock = Mutex<()>;
    type Held<'a> = MutexGuard<'a, ()>;
    type Condvar = Watched;
    type JoinHandle = JoinHandle<()>;

    #[track_caller]
    fn new_lock() -> Mutex<()> {
        Mutex::new(())
    }

    #[track_caller]
    fn acquire(lock: &Mutex<()>) -> MutexGuard<'_, ()> {
        let held = unpoisoned(lock.lock());
        // The data is out of our sight, so any holder may change it.
        held.held.wrote(Location::caller());
        held
    }

    #[track_caller]
    fn new_condvar() -> Watched {
        Watched::new()
    }

    #[track_caller]
    fn wait<'a, T>(
        Watched { condvar, .. }: &Watched,
        guard: Guard<'a, T, Self>,
        timeout: Option<Duration>,
    ) -> Guard<'a, T, Self> {
        let site = Location::caller();
        guard.while_released(|held| condvar.sleep(held, timeout, Loop::Kernel, site).0)
    }

    #[track_caller]
    fn notify_one(watched: &Watched) {
        watched.condvar.notify_one();
        watched.note_notified();
    }

    #[track_caller]
    fn notify_all(watched: &Watched) {
        watched.condvar.notify_all();
        watched.note_notified();
    }

    #[track_caller]
    fn now() -> Duration {
        runtime::now(Location::caller())
    }

    #[track_caller]
    fn spawn(name: String, body: Box<dyn FnOnce() + Send>) -> io::Result<JoinHandle<()>> {
        Ok(Builder::new().name(name).start(OnPanic::Fail, body))
    }

    #[track_caller]
    fn join(thread: JoinHandle<()>) {
        drop(thread.join());
    }

    fn panicking() -> bool {
        runtime::panicking()
    }

    fn with_local<R>(f: impl FnOnce(&Local) -> R) -> R {
        if !runtime::is_active() {
            return f(&Local::new());
        }
        let me = runtime::with(|execution| execution.current);
        let locals = runtime::storage::<Locals>();
        let local = Rc::clone(locals.borrow_mut().entry(me).or_default());
        f(&local)
    }

    fn inspect(condvars: &[Watched; 5], unlock: impl FnOnce() -> Unlock) {
        watch::inspect(condvars, unlock());
    }
}
