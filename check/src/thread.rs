//! Stands in for `std::thread`. Its functions panic outside a check.
//!
//! There is no `scope`. To check code that needs it, run `cargo wakeproof test`.

use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::{self, Arc};
pub use std::thread::Result;
use std::time::Duration;
use std::{fmt, io};

pub use super::local::{AccessError, LocalKey};
use super::runtime::{self, Loop, OnPanic, ThreadIndex};
use super::sync::{Condvar, Mutex, unpoisoned};

/// Always 2, so that a check and its replay token are the same on every machine.
///
/// # Errors
///
/// None.
///
/// ```
/// assert_eq!(wakeproof::model::thread::available_parallelism().unwrap().get(), 2);
/// ```
pub fn available_parallelism() -> io::Result<NonZero<usize>> {
    Ok(const { NonZero::new(2).unwrap() })
}

/// Starts a thread. A panic in it fails the check, unless panics are
/// [allowed](crate::Checker::allow_panics).
///
/// ```
/// use wakeproof::model::{check, thread};
/// check(|| assert_eq!(thread::spawn(|| 6 * 7).join().unwrap(), 42));
/// ```
#[track_caller]
pub fn spawn<F, T>(f: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    Builder::new().start(OnPanic::TellJoiner, f)
}

/// Lets virtual time pass. A short sleep may end before any other thread has run, or end late.
///
/// ```
/// use wakeproof::model::{check, thread, time::Duration};
/// check(|| thread::sleep(Duration::from_secs(86_400)));
/// ```
#[track_caller]
pub fn sleep(duration: Duration) {
    runtime::sleep(duration, Location::caller());
}

/// Lets another thread run. One that keeps yielding is made to wait for the others.
///
/// ```
/// use wakeproof::model::{check, thread};
///
/// check(|| {
///     let other = thread::spawn(|| ());
///     while !other.is_finished() {
///         thread::yield_now();
///     }
/// });
/// ```
#[track_caller]
pub fn yield_now() {
    runtime::yield_now(Location::caller());
}

/// Whether the calling model thread is unwinding.
///
/// ```
/// wakeproof::model::check(|| assert!(!wakeproof::model::thread::panicking()));
/// ```
#[must_use]
pub fn panicking() -> bool {
    runtime::panicking()
}

/// The calling thread.
///
/// ```
/// use wakeproof::model::{check, thread};
/// check(|| assert_eq!(thread::current().name(), Some("main")));
/// ```
#[must_use]
#[track_caller]
pub fn current() -> Thread {
    if runtime::is_cleaning_up_outside() {
        return Thread::new(0, None);
    }
    Thread::of(runtime::with(|execution| execution.current))
}

/// Blocks until [`Thread::unpark`] has been called, or for no reason.
///
/// ```
/// use wakeproof::model::{check, thread};
///
/// check(|| {
///     let parked = thread::spawn(|| thread::park());
///     parked.thread().unpark();
/// });
/// ```
#[track_caller]
pub fn park() {
    current().park(None);
}

/// As [`park`], for at most `timeout`.
///
/// ```
/// use wakeproof::model::{check, thread, time::Duration};
/// check(|| thread::park_timeout(Duration::from_secs(5)));
/// ```
#[track_caller]
pub fn park_timeout(timeout: Duration) {
    current().park(Some(timeout));
}

/// Tells the threads of one execution apart.
///
/// ```
/// use wakeproof::model::{check, thread};
/// check(|| assert_ne!(thread::spawn(|| ()).thread().id(), thread::current().id()));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(ThreadIndex);

/// A handle to a thread, from [`current`] or [`JoinHandle::thread`].
///
/// ```
/// use wakeproof::model::{check, thread};
///
/// check(|| {
///     thread::current().unpark();
///     thread::park();
/// });
/// ```
#[derive(Clone, Debug)]
pub struct Thread(Arc<Identity>);

#[derive(Debug)]
struct Identity {
    id: ThreadId,
    name: Option<String>,
    unparked: Mutex<bool>,
    on_unpark: Condvar,
}

impl Thread {
    #[track_caller]
    fn new(index: ThreadIndex, name: Option<String>) -> Thread {
        Thread(Arc::new(Identity {
            id: ThreadId(index),
            name,
            unparked: Mutex::new(false),
            on_unpark: Condvar::new(),
        }))
    }

    #[track_caller]
    fn of(index: ThreadIndex) -> Thread {
        let known = runtime::with(|execution| {
            let thread = &execution.threads[index];
            thread.handle.clone().ok_or_else(|| thread.name.clone())
        });
        let name = match known {
            Ok(known) => return known,
            Err(name) => name,
        };
        let new = Thread::new(index, name);
        runtime::with(|execution| execution.threads[index].handle.insert(new).clone())
    }

    /// Its identity.
    #[must_use]
    pub fn id(&self) -> ThreadId {
        self.0.id
    }

    /// The name from [`Builder::name`]. The body's thread is `main`.
    #[must_use]
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// Ends its current or next [`park`].
    #[track_caller]
    pub fn unpark(&self) {
        *unpoisoned(self.0.unparked.lock()) = true;
        self.0.on_unpark.notify_one();
    }

    #[track_caller]
    fn park(&self, timeout: Option<Duration>) {
        let mut unparked = unpoisoned(self.0.unparked.lock());
        if !*unparked {
            let site = Location::caller();
            unparked = (self.0.on_unpark)
                .sleep(unparked, timeout, Loop::Handwritten, site)
                .0;
        }
        *unparked = false;
    }
}

/// Starts a thread with a name, which reports use, or a larger stack.
///
/// ```
/// use wakeproof::model::{check, thread};
///
/// check(|| {
///     let builder = thread::Builder::new().name("writer".into()).stack_size(8 << 20);
///     let writer = builder.spawn(|| ()).unwrap();
///     assert_eq!(writer.thread().name(), Some("writer"));
/// });
/// ```
#[derive(Debug, Default)]
#[must_use = "a builder does nothing until `spawn`"]
pub struct Builder {
    name: Option<String>,
    stack_size: Option<usize>,
}

impl Builder {
    /// No name, and a stack of 2 MiB, or of `RUST_MIN_STACK` bytes.
    pub fn new() -> Builder {
        Builder::default()
    }

    /// Names the thread.
    pub fn name(mut self, name: String) -> Builder {
        self.name = Some(name);
        self
    }

    /// Gives the thread a stack of at least `size` bytes.
    pub fn stack_size(mut self, size: usize) -> Builder {
        self.stack_size = Some(size);
        self
    }

    /// As [`spawn`].
    ///
    /// # Errors
    ///
    /// None: in the model a thread always starts.
    #[track_caller]
    pub fn spawn<F, T>(self, f: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        Ok(self.start(OnPanic::TellJoiner, f))
    }

    #[track_caller]
    pub(crate) fn start<T: Send + 'static>(
        self,
        on_panic: OnPanic,
        f: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        if runtime::is_cleaning_up_outside() {
            let outcome = panic::catch_unwind(AssertUnwindSafe(f));
            return JoinHandle {
                thread: Thread::new(1, self.name),
                outcome: Arc::new(sync::Mutex::new(Some(outcome))),
            };
        }
        let outcome = Arc::new(sync::Mutex::new(None));
        let theirs = Arc::clone(&outcome);
        let deliver = move |it| *unpoisoned(theirs.lock()) = Some(it);
        let site = Location::caller();
        let index = runtime::spawn(self.name, self.stack_size, on_panic, site, f, deliver);
        JoinHandle {
            thread: Thread::of(index),
            outcome,
        }
    }
}

/// The right to join a thread. Dropping it detaches the thread, which still has to end.
///
/// ```
/// use wakeproof::model::{check, thread};
/// check(|| assert_eq!(thread::spawn(|| 7).join().ok(), Some(7)));
/// ```
pub struct JoinHandle<T> {
    thread: Thread,
    outcome: Arc<sync::Mutex<Option<Result<T>>>>,
}

impl<T> JoinHandle<T> {
    /// Waits for the thread to end.
    ///
    /// # Errors
    ///
    /// The payload, if it panicked. A caller that is itself unwinding gets an opaque one.
    #[track_caller]
    pub fn join(self) -> Result<T> {
        let take_outcome = || unpoisoned(self.outcome.lock()).take();
        if runtime::is_cleaning_up_outside() {
            return take_outcome().unwrap_or_else(|| Err(Box::new("joined outside a check")));
        }
        runtime::join(self.index(), Location::caller());
        take_outcome()
            .expect("a thread that has ended has an outcome")
            .map_err(runtime::joined_payload)
    }

    /// Whether the thread has ended.
    #[must_use]
    #[track_caller]
    pub fn is_finished(&self) -> bool {
        runtime::is_cleaning_up_outside() || runtime::is_finished(self.index(), Location::caller())
    }

    /// The thread.
    #[must_use]
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    fn index(&self) -> ThreadIndex {
        self.thread.id().0
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}
