//! What a search with a preemption bound remembers of the executions that it has run.
//!
//! Both tables are keyed by 64-bit digests of [`History`](super::history::History), and forget or
//! overstate when they are full. That costs executions, and hides none.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::history::Step;
use crate::runtime::{ThreadIndex, mix};

/// About 100 MB in all.
const MOST_ENTRIES: usize = 3_500_000;

type Table<V> = HashMap<u64, V, BuildHasherDefault<Unchanged>>;

/// A key is a digest already.
#[derive(Default)]
struct Unchanged(u64);

impl Hasher for Unchanged {
    fn write(&mut self, _: &[u8]) {
        unreachable!("every key is a u64")
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// What it could change to preempt a thread just before some step, and not just after.
#[derive(Clone, Copy, PartialEq)]
enum Stake {
    /// This thread would block, and so give way for free. But the step ends a run, so the
    /// preemption that is saved by taking it first pays for stopping that one thread.
    OneBlocked(u32),
    Outcome,
}

#[derive(Default)]
pub(super) struct Memory {
    /// By state and step: the most preemptions that were left when it was taken.
    taken: Table<u8>,
    /// By the name of a step. One that is missing commutes with all that could come before it.
    stakes: Table<Stake>,
}

impl Memory {
    /// Notes that `step` is about to be searched from `state`. False if it has been, with as many
    /// preemptions left.
    pub(super) fn is_new(&mut self, state: u64, step: u64, preemptions_left: usize) -> bool {
        if self.taken.len() >= MOST_ENTRIES {
            self.taken.clear();
        }
        let (key, left) = (mix(state, step), preemptions_left as u8);
        let mut is_new = true;
        let entry = self.taken.entry(key);
        entry
            .and_modify(|most| (is_new, *most) = (left > *most, left.max(*most)))
            .or_insert(left);
        is_new
    }

    /// A later step of `rival` conflicts with `step`, or `only_lets_run` has had to wait for it.
    pub(super) fn note_conflict(&mut self, step: &Step, rival: ThreadIndex, only_lets_run: bool) {
        let stake = match only_lets_run && step.ends_a_run {
            true => Stake::OneBlocked(rival as u32),
            false => Stake::Outcome,
        };
        if self.stakes.len() < MOST_ENTRIES {
            let known = self.stakes.entry(step.name).or_insert(stake);
            if *known != stake {
                *known = Stake::Outcome;
            }
        }
    }

    /// Whether a preemption before this step may lead to something that a later one does not.
    ///
    /// Ask once all that follows the step has been searched. If a preemption here let another
    /// thread conflict with the step, then the same preemption one step later has shown it.
    pub(super) fn is_worth_preempting(&self, step: u64) -> bool {
        self.stakes.len() >= MOST_ENTRIES || self.stakes.get(&step) == Some(&Stake::Outcome)
    }
}
