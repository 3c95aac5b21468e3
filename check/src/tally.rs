//! How much an engine may do, and what it has done.

use crate::runtime::{Execution, Schedule, Site};

/// An engine that runs on OS threads is cut short once it has left this many parked.
const MOST_PARKED: usize = 200;

/// Which part of a search this process does: `index` counts from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    pub(crate) executions: usize,
    /// In all executions together.
    pub(crate) steps: usize,
    pub(crate) shard: Shard,
}

impl Budget {
    pub(crate) fn is_spent(&self, tally: &Tally) -> bool {
        tally.executions >= self.executions
            || tally.steps >= self.steps
            || tally.parked >= MOST_PARKED
    }

    /// One part in `parts`.
    pub(crate) fn part(self, parts: usize) -> Budget {
        Budget {
            executions: self.executions / parts,
            steps: self.steps / parts,
            ..self
        }
    }
}

/// A thread with some number, in any execution.
#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) name: String,
    pub(crate) spawned_at: Site,
    pub(crate) has_met: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) executions: usize,
    pub(crate) steps: usize,
    parked: usize,
    pub(crate) threads: Vec<Seen>,
    pub(crate) peeked: bool,
    pub(crate) backed_off: bool,
    pub(crate) held_a_timer: bool,
    pub(crate) weak_ordering: Option<Site>,
    /// The first panic that came after a long timer had fired early.
    pub(crate) excused: Option<String>,
    /// The first, second, fourth, eighth... execution, to be run again on OS threads.
    pub(crate) specimens: Vec<Schedule>,
}

impl Tally {
    pub(crate) fn add(&mut self, execution: &Execution) {
        self.executions += 1;
        self.steps += execution.steps;
        self.parked += execution.left_parked();
        for (index, thread) in execution.threads.iter().enumerate() {
            match self.threads.get_mut(index) {
                Some(seen) => seen.has_met |= thread.has_met,
                None => self.threads.push(Seen {
                    name: execution.thread_name(index),
                    spawned_at: execution.objects[thread.life].made_at,
                    has_met: thread.has_met,
                }),
            }
        }
        let notes = &execution.notes;
        self.peeked |= notes.peeked;
        self.backed_off |= notes.backed_off;
        self.held_a_timer |= notes.held_a_timer;
        self.weak_ordering = self.weak_ordering.or(notes.weak_ordering);
        if let Some(thread) = execution.excused {
            let panic = execution.threads[thread].panics.latest.as_deref();
            let place = panic
                .and_then(|it| it.split(": ").next())
                .unwrap_or_default();
            self.excused.get_or_insert_with(|| place.into());
        } else if self.executions.is_power_of_two() {
            self.specimens.push(execution.schedule.clone());
        }
    }
}
