//! How a pool's calls fail.

use std::error::Error;
use std::{fmt, io};

use crate::sync::{Mutex, Std};

/// Why a pool could not be built or resized.
///
/// ```
/// use wakeproof::{BuildError, Pool};
///
/// assert!(matches!(Pool::fixed(0), Err(BuildError::InvalidThreads)));
/// ```
#[derive(Debug)]
pub enum BuildError {
    /// The maximum number of threads is 0, or below the core number.
    InvalidThreads,
    /// The thread name holds a NUL.
    InvalidName,
    /// A thread did not start.
    Spawn(io::Error),
}

/// Why a wait for a pool gave up.
///
/// ```
/// let pool = wakeproof::Pool::fixed(1)?;
/// let client = pool.client();
/// let waited = pool.submit(move || client.wait_idle())?.join()?;
/// assert_eq!(waited, Err(wakeproof::WaitError::FromWorker));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaitError {
    /// Tasks remain. They keep running.
    Timeout,
    /// The caller is one of the pool's own threads, and would have waited for itself.
    FromWorker,
}

/// Why a submission was refused. See [`Rejected`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// Every thread is busy and the queue has no room.
    Full,
    /// The pool has been shut down.
    ShutDown,
    /// A thread was needed and did not start.
    NoThread,
}

/// A task that was refused, unrun, and why.
///
/// ```
/// let pool = wakeproof::Pool::fixed(1)?;
/// pool.shutdown();
/// let refused = pool.submit(|| 7).unwrap_err();
/// assert_eq!(refused.reason(), wakeproof::Reason::ShutDown);
/// assert_eq!(refused.into_inner()(), 7);
/// # Ok::<(), wakeproof::BuildError>(())
/// ```
pub struct Rejected<T> {
    /// Never locked: the mutex makes the error `Sync`, so that `?` can box it. The box keeps a
    /// large task out of every `Result` on the way.
    task: Box<Mutex<T, Std>>,
    reason: Reason,
}

impl<T> Rejected<T> {
    pub(crate) fn new(task: T, reason: Reason) -> Self {
        let task = Box::new(Mutex::new(task));
        Rejected { task, reason }
    }

    pub(crate) fn map<U>(self, convert: impl FnOnce(T) -> U) -> Rejected<U> {
        let reason = self.reason;
        Rejected::new(convert(self.into_inner()), reason)
    }

    /// Why the task was refused.
    #[must_use]
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The task, unrun.
    pub fn into_inner(self) -> T {
        self.task.into_inner()
    }
}

impl<T> Rejected<Box<T>> {
    pub(crate) fn unboxed(self) -> Rejected<T> {
        self.map(|task| *task)
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::InvalidThreads => "a pool needs a maximum of at least 1 thread, and core <= max",
            Self::InvalidName => "a thread name must not contain a NUL",
            Self::Spawn(_) => "a thread of the pool could not be started",
        })
    }
}

impl Error for BuildError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Spawn(cause) => Some(cause),
            Self::InvalidThreads | Self::InvalidName => None,
        }
    }
}

impl fmt::Display for WaitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Timeout => "the pool still had tasks when the time ran out",
            Self::FromWorker => "a pool's own thread cannot wait for that pool",
        })
    }
}

impl Error for WaitError {}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Full => "the pool is full",
            Self::ShutDown => "the pool is shut down",
            Self::NoThread => "no thread could be started",
        })
    }
}

impl Error for Reason {}

impl<T> fmt::Debug for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Rejected");
        fields.field("reason", &self.reason).finish_non_exhaustive()
    }
}

impl<T> fmt::Display for Rejected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task rejected: {}", self.reason)
    }
}

impl<T> Error for Rejected<T> {}
