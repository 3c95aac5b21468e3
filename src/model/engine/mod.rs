//! The two ways of picking schedules, and the replay of one.

mod sampling;
mod systematic;

use std::sync::Arc;

pub(super) use sampling::{replay, sample};
pub(super) use systematic::search;

/// The program under test.
pub(super) type Body = Arc<dyn Fn() + Send + Sync>;

/// As much as std gives a thread. Only the pages that are used take memory.
const STACK_SIZE: usize = 2 << 20;

/// Which part of a search this process does: `index` counts from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shard {
    pub(super) index: usize,
    pub(super) count: usize,
}

/// How much an engine may do.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    pub(super) executions: usize,
    /// In all executions together.
    pub(super) steps: usize,
    /// In one execution.
    pub(super) faults: usize,
    pub(super) shard: Shard,
}

/// What an engine has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub(super) executions: usize,
    pub(super) steps: usize,
    /// The most in one execution.
    pub(super) threads: usize,
    pub(super) longest: usize,
    pub(super) backed_off: bool,
    pub(super) timers_held: bool,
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
