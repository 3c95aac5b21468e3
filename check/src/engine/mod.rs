//! The two ways of picking schedules, and the replay of one.

mod sampling;
mod systematic;

use std::sync::Arc;

pub(crate) use sampling::{replay, sample};
pub(crate) use systematic::search;

/// The program under test.
pub(crate) type Body = Arc<dyn Fn() + Send + Sync>;

/// As much as std gives a thread. Only the pages that are used take memory.
const STACK_SIZE: usize = 2 << 20;

/// Which part of a search this process does: `index` counts from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

/// How much an engine may do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    pub(crate) executions: usize,
    /// In all executions together.
    pub(crate) steps: usize,
    /// In one execution.
    pub(crate) faults: usize,
    pub(crate) shard: Shard,
}

/// What an engine has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) executions: usize,
    pub(crate) steps: usize,
    /// The most in one execution.
    pub(crate) threads: usize,
    pub(crate) longest: usize,
    pub(crate) backed_off: bool,
    pub(crate) timers_held: bool,
}

impl Tally {
    fn add(&mut self, execution: &super::runtime::Execution) {
        self.executions += 1;
        self.steps += execution.steps;
        self.threads = self.threads.max(execution.threads.len());
        self.longest = self.longest.max(execution.steps);
        self.backed_off |= execution.backed_off;
        self.timers_held |= execution.clock.held_a_timer;
    }
}
