//! The name of a queued task.

#![forbid(unsafe_code)]

use std::cmp::{Ordering, Reverse};

use crate::kernel::Place;

/// Tickets sort in the order that their tasks start.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    priority: Reverse<i32>,
    /// How many tasks the pool had accepted before this one.
    pub(crate) number: u64,
}

impl Ticket {
    #[inline]
    pub(crate) fn new(priority: i32, number: u64) -> Self {
        let priority = Reverse(priority);
        Ticket { priority, number }
    }

    #[inline]
    pub(crate) fn priority(self) -> i32 {
        self.priority.0
    }

    /// Where a task of this priority is put.
    #[inline]
    pub(crate) fn place(priority: i32) -> Place {
        match priority.cmp(&0) {
            Ordering::Greater => Place::Urgent,
            Ordering::Equal => Place::Intake,
            Ordering::Less => Place::Deferred,
        }
    }
}
