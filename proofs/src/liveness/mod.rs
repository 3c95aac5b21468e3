//! Liveness under fairness, by a search of every state at small sizes.
//!
//! It assumes that a thread which can move eventually does, and that it gets each lock that it asks
//! for; that tasks end; that they submit finitely many subtasks; and that priorities are equal.
//! Timeouts, spurious wakeups, failed spawns, resizes and shutdowns may come at any moment or never.
//!
//! It leaves out the runs in which a spawn begins while a thread that has ended still owes a notify,
//! since those have no bound on their threads.

mod families;
mod search;
mod system;
pub mod textbook;
mod threads;

use wakeproof::protocol::{Growth, Limits};

pub use families::{FAMILIES, Family};
pub use search::Stall;
pub use system::Setup;

use crate::machine;
use search::Space;
use threads::{Job, Thread};

/// What must eventually happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// While anything is queued or offered, another take comes. Items leave in order, so each
    /// accepted one is eventually taken, unless it is removed.
    WorkIsTaken = 1,
    /// After a close or a shutdown, every call returns and every thread ends.
    ShutdownEnds = 2,
    /// Thread 1's wait ends. This is not promised, and does not hold.
    FirstThreadIsServed = 4,
}

impl Goal {
    /// The goals that wakeproof promises.
    pub const PROMISED: [Goal; 2] = [Goal::WorkIsTaken, Goal::ShutdownEnds];

    fn bit_if(self, condition: bool) -> u8 {
        if condition { self as u8 } else { 0 }
    }
}

impl Setup {
    /// A queue whose senders and receivers loop until another thread closes it, if it ever does.
    pub fn queue(senders: usize, receivers: usize, capacity: u64) -> Setup {
        let limits = Limits {
            capacity,
            core: 0,
            max: 0,
            growth: Growth::default(),
        };
        let jobs = [
            (senders, Job::Sender),
            (receivers, Job::Receiver),
            (1, Job::Closer),
        ];
        Setup::new(limits, &jobs)
    }

    /// A pool whose submitters loop until its owner shuts it down and joins it, if it ever does.
    pub fn pool(submitters: usize, limits: Limits<u64>) -> Setup {
        Setup::new(limits, &[(submitters, Job::Submitter), (1, Job::Owner)])
    }

    /// Adds a sender that never makes a standing offer.
    pub fn with_try_sender(mut self) -> Setup {
        self.threads.push(Thread::new(0, Job::TrySender));
        self
    }

    /// Adds a thread that may set these limits.
    pub fn with_resize(mut self, core: u64, max: u64) -> Setup {
        self.threads.push(Thread::new(0, Job::Resizer));
        self.resize = (core, max);
        self
    }

    /// Lets tasks submit this many subtasks in all.
    pub fn with_subtasks(mut self, subtasks: u8) -> Setup {
        self.subtasks = subtasks;
        self
    }

    /// The most threads that are ever alive.
    pub fn most_threads(&self) -> usize {
        self.threads.len() + self.limits.max.max(self.resize.1) as usize
    }

    /// Checks the invariant in every state, and [`Goal::PROMISED`]. Gives the number of states.
    pub fn check(&self) -> Result<usize, String> {
        let failed = |error| format!("{self}\n{error}");
        let space = Space::explore(self).map_err(failed)?;
        for goal in Goal::PROMISED {
            if !space.is_ever_pending(goal as u8) {
                return Err(failed(format!("{goal:?} never comes into question")));
            } else if let Some(stall) = space.find_stall(goal as u8) {
                return Err(failed(format!("{goal:?} fails on this fair run:\n{stall}")));
            }
        }
        Ok(space.states())
    }

    fn new(limits: Limits<u64>, jobs: &[(usize, Job)]) -> Setup {
        let threads = jobs
            .iter()
            .flat_map(|&(count, job)| vec![Thread::new(0, job); count]);
        Setup {
            limits,
            threads: threads.collect(),
            is_restless: true,
            subtasks: 0,
            resize: (0, 0),
            settle: machine::shipped,
        }
    }
}

/// A fair run on a queue of capacity 1 in which the first sender waits for ever, with no timeout or
/// spurious wakeup. Each thread has its own number, so the run is fair to each one.
pub fn starvation(senders: usize, receivers: usize) -> Result<Option<Stall>, String> {
    let mut setup = Setup::queue(senders, receivers, 1);
    setup.is_restless = false;
    setup.threads.retain(|thread| thread.job != Job::Closer);
    for (number, thread) in (1..).zip(&mut setup.threads) {
        thread.number = number;
    }
    Ok(Space::explore(&setup)?.find_stall(Goal::FirstThreadIsServed as u8))
}
