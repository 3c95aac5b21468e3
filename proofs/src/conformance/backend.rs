//! Real threads, with the proof's invariant tested at the end of each round.

use std::sync::{Condvar, Mutex};
use std::time::Duration;
use std::{io, process};

use wakeproof::invariant::{World, first_broken};
use wakeproof::kernel::{Guard, Local, View};
use wakeproof::{Backend, Std};

/// Nothing here takes so long, unless it hangs.
pub const WATCHDOG: Duration = Duration::from_secs(60);

/// How many threads are in [`Backend::wait`].
static ASLEEP: Mutex<usize> = Mutex::new(0);
static CHANGED: Condvar = Condvar::new();

/// It never pauses, so a thread that waits is on the wait list.
pub struct Inspected;

/// Returns once exactly `threads` are asleep.
pub fn await_asleep(threads: usize) {
    let asleep = ASLEEP.lock().unwrap();
    let (asleep, _) = CHANGED
        .wait_timeout_while(asleep, WATCHDOG, |n| *n != threads)
        .unwrap();
    assert_eq!(*asleep, threads, "threads are asleep");
}

fn count_asleep(change: isize) {
    let mut asleep = ASLEEP.lock().unwrap();
    *asleep = asleep.wrapping_add_signed(change);
    CHANGED.notify_all();
}

fn fail(reason: &str) -> ! {
    // A pool would catch a panic.
    eprintln!("{reason}");
    process::exit(1)
}

impl Backend for Inspected {
    type Lock = ();
    type Held<'a> = ();
    /// How many notifies there have been.
    type Condvar = (Mutex<u64>, Condvar);
    type JoinHandle = <Std as Backend>::JoinHandle;

    fn new_lock() {}

    fn acquire((): &()) {}

    fn new_condvar() -> Self::Condvar {
        Default::default()
    }

    fn wait<'a, T>(
        (notifies, changed): &Self::Condvar,
        guard: Guard<'a, T, Self>,
        timeout: Option<Duration>,
    ) -> Guard<'a, T, Self> {
        let seen = *notifies.lock().unwrap();
        guard.while_released(|()| {
            count_asleep(1);
            let limit = timeout.unwrap_or(WATCHDOG);
            let waited =
                changed.wait_timeout_while(notifies.lock().unwrap(), limit, |n| *n == seen);
            if waited.unwrap().1.timed_out() && timeout.is_none() {
                fail("a thread was never woken");
            }
            count_asleep(-1);
        })
    }

    fn notify_one(condvar: &Self::Condvar) {
        Self::notify_all(condvar);
    }

    fn notify_all((notifies, changed): &Self::Condvar) {
        *notifies.lock().unwrap() += 1;
        changed.notify_all();
    }

    fn now() -> Duration {
        Std::now()
    }

    fn spawn(name: String, body: Box<dyn FnOnce() + Send>) -> io::Result<Self::JoinHandle> {
        Std::spawn(name, body)
    }

    fn join(thread: Self::JoinHandle) {
        Std::join(thread);
    }

    fn panicking() -> bool {
        Std::panicking()
    }

    fn with_local<R>(f: impl FnOnce(&Local) -> R) -> R {
        Std::with_local(f)
    }

    fn inspect(view: impl FnOnce() -> View) {
        let world = World::from(view());
        if let Some(broken) = first_broken(&world) {
            fail(&format!("The invariant is broken: {broken}\n{world:?}"));
        }
    }
}
