//! The swappable primitives.

use std::{io, time::Duration};

use super::{Counts, Guard, Local, Outlet, Queued};

type Body = Box<dyn FnOnce() + Send>;

/// Locks, condition variables, threads and a clock.
///
/// A backend's lock carries no data: [`Mutex`](super::Mutex) pairs it with the value. That keeps `Send` and
/// `Sync` of every queue and pool type independent of the backend.
///
/// ```
/// use wakeproof::{Backend, Std, sync::Mutex};
///
/// fn count_once<B: Backend>() -> u32 {
///     let count = Mutex::<u32, B>::new(0);
///     *count.lock() += 1;
///     *count.lock()
/// }
/// assert_eq!(count_once::<Std>(), 1);
/// ```
pub trait Backend: Sized + 'static {
    /// The part of a [`Mutex`](super::Mutex) that the backend's scheduler sees.
    type Lock: Send + Sync;
    /// Proof that a [`Lock`](Self::Lock) is held. Dropping it unlocks.
    type Held<'a>;
    /// A condition variable.
    type Condvar: Send + Sync;
    /// A thread that can be joined.
    type JoinHandle: Send;

    /// Makes an unlocked lock.
    fn new_lock() -> Self::Lock;

    /// Blocks until the lock is free, and takes it. Poisoning is ignored.
    fn acquire(lock: &Self::Lock) -> Self::Held<'_>;

    /// Makes a condition variable.
    fn new_condvar() -> Self::Condvar;

    /// Unlocks and sleeps in one step, then locks again. It returns after a notify, after
    /// `timeout`, or for no reason. [`Guard::while_released`] does the handling of the data.
    fn wait<'a, T>(
        condvar: &Self::Condvar,
        guard: Guard<'a, T, Self>,
        timeout: Option<Duration>,
    ) -> Guard<'a, T, Self>;

    /// Wakes any one thread that is waiting, if there is one.
    fn notify_one(condvar: &Self::Condvar);

    /// Wakes every thread that is waiting.
    fn notify_all(condvar: &Self::Condvar);

    /// The time since some fixed moment. It never goes back.
    fn now() -> Duration;

    /// Starts a named thread, or fails and drops `body`.
    fn spawn(name: String, body: Box<dyn FnOnce() + Send>) -> io::Result<Self::JoinHandle>;

    /// [`spawn`](Self::spawn) with a stack of at least so many bytes. By default it is unsupported.
    fn spawn_with_stack(_: String, _: usize, _: Body) -> io::Result<Self::JoinHandle> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Waits until the thread has exited, by returning or by a panic.
    fn join(thread: Self::JoinHandle);

    /// Whether the calling thread is unwinding.
    fn panicking() -> bool;

    /// Calls `f` with the calling thread's own [`Local`], which starts as [`Local::new`].
    fn with_local<R>(f: impl FnOnce(&Local) -> R) -> R;

    /// How many threads a pool has by default.
    fn cores() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    /// For how many rounds a thread that is about to sleep should first [`pause`](Self::pause) and
    /// look again. This and the next four affect only speed: every answer is correct.
    fn patience() -> u32 {
        0
    }

    /// Lets a bounded time pass, with no lock held. Returns the next round, which must be higher.
    fn pause(pause: Pause) -> u32 {
        pause.round + 1
    }

    /// Lets a moment pass before a sender leaves the fast path. True if it should try that again.
    fn linger(_is_ready: &dyn Fn() -> bool) -> bool {
        false
    }

    /// Lets this many spins pass before a receiver leaves the fast path, so that more items gather.
    fn gather(_spins: u32) {}

    /// Tries a monitor's lock that is held a few more times, before the caller naps.
    fn retry<T>(_try_lock: impl Fn() -> Option<T>) -> Option<T> {
        None
    }

    /// Any number below `count`, for `select!`. Its arms have equal chances if the numbers do.
    fn pick(count: usize) -> usize {
        count - 1
    }

    /// Shows a monitor to a checker at the end of each round, before its locks are released.
    #[doc(hidden)]
    fn inspect(_view: impl FnOnce() -> View) {}
}

/// A request for [`Backend::pause`]. Its two questions are only hints.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Pause<'a> {
    /// How much of its patience the caller has used.
    pub round: u32,
    /// Whether it is worth looking again. Cheap.
    pub is_ready: &'a dyn Fn() -> bool,
    /// Whether little has got done since the pause began. It may take a lock.
    pub has_stalled: &'a dyn Fn() -> bool,
}

/// A monitor's counts, beside what its store and its wait list really hold.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// The counts under the intake lock.
    pub counts: Counts<u64>,
    /// Those under the outlet lock.
    pub outlet: Outlet<u64>,
    /// The items in each place, and the offers.
    pub stored: (Queued<u64>, u64),
    /// The sleepers in each counted role.
    pub listed: [u64; 4],
}
