//! The OS thread that a search runs on.
//!
//! A failed execution is never unwound: its threads hold locks and their `Drop`s would take more.
//! The search hands its state to the thread that started it and then stays parked for good.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{process, thread};

use super::pace::Pace;
use super::strays::{self, Family};
use super::{Execution, ObjectId, Verdict};
use crate::sync::unpoisoned;

/// Runs coroutines, and picks among those that can run.
pub(crate) trait Engine {
    /// Adds a thread, which does not run yet.
    fn spawn(&self, stack_size: Option<usize>, thread: Box<dyn FnOnce() + Send>);
    /// May run other threads before the caller's operation on `conflict`.
    fn offer(&self, conflict: ObjectId);
    /// Runs other threads until the caller can run again.
    fn suspend(&self);
    /// The caller is about to end.
    fn exit(&self);
}

/// An execution that was given up, as it was at that moment.
pub(crate) struct Stop {
    pub(crate) verdict: Verdict,
    pub(crate) execution: Box<Execution>,
}

struct Session {
    execution: Arc<Mutex<Execution>>,
    ended: mpsc::Sender<()>,
    busy: Cell<bool>,
}

thread_local! {
    static SESSION: OnceCell<Session> = const { OnceCell::new() };
    static ENGINE: RefCell<Option<Rc<dyn Engine>>> = const { RefCell::new(None) };
    static STORAGE: RefCell<Vec<Rc<dyn Any>>> = const { RefCell::new(Vec::new()) };
    /// Operations since the latest panic "used outside a check".
    static CLEANUP_STEPS: Cell<u32> = const { Cell::new(0) };
}

const MOST_CLEANUP_STEPS: u32 = 1_000_000;
/// The exit code of a test binary in which a test has failed.
const FAILED_TEST: i32 = 101;

const OUTSIDE: &str = "a wakeproof::model primitive was used outside a check. It works only in \
    the body given to model::check or Checker::run, and on threads started there with \
    model::thread, not std::thread";

#[cold]
fn refuse() -> ! {
    strays::blame_parent();
    CLEANUP_STEPS.set(0);
    panic!("{OUTSIDE}");
}

fn lock(execution: &Mutex<Execution>) -> MutexGuard<'_, Execution> {
    unpoisoned(execution.lock())
}

/// Whether the caller is inside a check.
pub(crate) fn is_active() -> bool {
    SESSION.try_with(|session| session.get().is_some()) == Ok(true)
}

/// Whether the caller is a `Drop` that runs because of the panic "used outside a check". A second
/// such panic would abort the process, so the operation must return at once.
///
/// Nothing can end a loop of such operations, so that ends the process, with the message.
pub(crate) fn is_cleaning_up_outside() -> bool {
    if !thread::panicking() || is_active() {
        return false;
    }
    if CLEANUP_STEPS.replace(CLEANUP_STEPS.get() + 1) > MOST_CLEANUP_STEPS {
        // Past the test harness's capture, which the exit would lose.
        let _ = writeln!(
            io::stderr(),
            "In thread {:?}, {OUTSIDE}.\nAs it unwound, a Drop began to wait for ever.",
            thread::current().name().unwrap_or("<unnamed>"),
        );
        process::exit(FAILED_TEST);
    }
    true
}

/// Changes the running execution. If that gives it a verdict, this never returns.
pub(crate) fn with<R>(change: impl FnOnce(&mut Execution) -> R) -> R {
    SESSION.with(|session| {
        let session = session.get().unwrap_or_else(|| refuse());
        let mut execution = lock(&session.execution);
        if execution.verdict.is_none() {
            session.busy.set(true);
            let result = change(&mut execution);
            session.busy.set(false);
            if execution.verdict.is_none() {
                return result;
            }
        }
        drop(execution);
        // Nobody listens any more if the watchdog gave the verdict.
        let _ = session.ended.send(());
        loop {
            thread::park();
        }
    })
}

/// As [`with`], but it always returns. `None` outside a check, and from inside `with`.
pub(super) fn peek<R>(change: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    let outcome = SESSION.try_with(|session| {
        let session = session.get().filter(|session| !session.busy.get())?;
        Some(change(&mut lock(&session.execution)))
    });
    outcome.ok()?
}

pub(crate) fn use_engine(engine: Rc<dyn Engine>) {
    ENGINE.set(Some(engine));
}

pub(super) fn engine() -> Rc<dyn Engine> {
    ENGINE
        .with_borrow(Option::clone)
        .unwrap_or_else(|| refuse())
}

/// The running execution's one value of type `T`, which starts as `T::default()`.
pub(crate) fn storage<T: Default + 'static>() -> Rc<T> {
    if !is_active() {
        refuse();
    }
    STORAGE.with_borrow_mut(|values| {
        let found = values.iter().find_map(|it| it.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let value = Rc::new(T::default());
            values.push(value.clone());
            value
        })
    })
}

pub(super) fn clear_storage() {
    drop(STORAGE.take());
}

/// Runs `search` on an OS thread of its own, until it returns, one of its executions is given up,
/// or it has taken next to no steps for `stall_timeout`.
pub(crate) fn supervise<R: Send + 'static>(
    execution: Execution,
    stall_timeout: Duration,
    search: impl FnOnce() -> R + Send + 'static,
) -> Result<R, Stop> {
    let (rules, is_for_report) = (execution.rules, execution.record_stacks.is_some());
    let execution = Arc::new(Mutex::new(execution));
    let family = Family::of(&execution);
    let (ended, has_ended) = mpsc::channel();
    let session = Session {
        execution: execution.clone(),
        ended: ended.clone(),
        busy: Cell::new(false),
    };
    let searcher = thread::Builder::new()
        .name(family.name().into())
        .spawn(move || {
            super::install_hook();
            SESSION.with(|cell| drop(cell.set(session)));
            let result = panic::catch_unwind(AssertUnwindSafe(search));
            let _ = ended.send(());
            result
        })
        .expect("the model checker could not start its thread");

    let mut pace = Pace::new(stall_timeout);
    while has_ended.recv_timeout(pace.interval()) == Err(RecvTimeoutError::Timeout) {
        let mut execution = lock(&execution);
        if pace.has_stalled(execution.pulse) {
            execution.give_up(Verdict::Stalled(stall_timeout));
            break;
        }
    }

    if is_for_report {
        family.await_strays();
    }
    let mut execution = lock(&execution);
    if let Some(verdict) = execution.verdict.clone() {
        // What is left behind keeps the verdict, so that a stalled thread parks if it comes back.
        let mut husk = Execution::new(rules);
        husk.give_up(verdict.clone());
        let execution = Box::new(std::mem::replace(&mut *execution, husk));
        return Err(Stop { verdict, execution });
    }
    drop(execution);
    match searcher.join().and_then(|result| result) {
        Ok(result) => Ok(result),
        Err(payload) => panic!("the model checker broke: {}", super::message_of(&*payload)),
    }
}
