use std::fmt;

use super::{Condvar, Mutex, unpoisoned};

/// Stands in for [`std::sync::Barrier`].
///
/// ```
/// use wakeproof::model::sync::{Arc, Barrier};
/// use wakeproof::model::{check, thread};
///
/// check(|| {
///     let barrier = Arc::new(Barrier::new(2));
///     let theirs = barrier.clone();
///     let other = thread::spawn(move || theirs.wait().is_leader());
///     assert_ne!(barrier.wait().is_leader(), other.join().unwrap());
/// });
/// ```
pub struct Barrier {
    /// How many threads have arrived, in all rounds together.
    arrivals: Mutex<usize>,
    opened: Condvar,
    parties: usize,
}

/// What [`Barrier::wait`] returns.
#[derive(Debug)]
pub struct BarrierWaitResult {
    is_leader: bool,
}

impl BarrierWaitResult {
    /// True for one thread of each round. As in std, that is the last to arrive.
    #[must_use]
    pub fn is_leader(&self) -> bool {
        self.is_leader
    }
}

impl Barrier {
    /// Makes a barrier for `n` threads.
    #[must_use]
    #[track_caller]
    pub const fn new(n: usize) -> Barrier {
        Barrier {
            arrivals: Mutex::new(0),
            opened: Condvar::new(),
            parties: n,
        }
    }

    /// Blocks until `n` threads have called it. It can then be used again.
    #[track_caller]
    pub fn wait(&self) -> BarrierWaitResult {
        let mut arrivals = unpoisoned(self.arrivals.lock());
        *arrivals += 1;
        let opens_at = arrivals.next_multiple_of(self.parties.max(1));
        let is_leader = *arrivals == opens_at;
        if is_leader {
            self.opened.notify_all();
        }
        while *arrivals < opens_at {
            arrivals = self.opened.wait_in_stand_in(arrivals, None).0;
        }
        BarrierWaitResult { is_leader }
    }
}

impl fmt::Debug for Barrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Barrier").finish_non_exhaustive()
    }
}
