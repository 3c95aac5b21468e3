//! A pool's tasks: priorities, and removal from the middle.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, VecDeque};
use std::mem;

use super::{Buffers, pop, release_spare};
use crate::protocol::{Place, Queued};

/// Names a queued task. Tickets sort in the order their tasks start.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    priority: Reverse<i32>,
    number: u64,
}

/// A task of priority 0. Numbers rise along each buffer, so a binary search finds it; removing it
/// leaves a tombstone with no task.
pub(crate) struct Entry<T> {
    number: u64,
    task: Option<T>,
}

/// The tasks of every other priority, and the operations that span them and the buffers.
pub(crate) struct Ranked<T>(BTreeMap<Ticket, T>);

type Entries<'a, T> = Buffers<'a, Entry<T>>;

impl Ticket {
    #[inline]
    pub(crate) fn new(priority: i32, number: u64) -> Self {
        let priority = Reverse(priority);
        Ticket { priority, number }
    }

    pub(crate) fn priority(self) -> i32 {
        self.priority.0
    }

    /// Where the task is put.
    #[inline]
    pub(crate) fn place(self) -> Place {
        match self.priority().cmp(&0) {
            Ordering::Greater => Place::Urgent,
            Ordering::Equal => Place::Intake,
            Ordering::Less => Place::Deferred,
        }
    }
}

impl<T> Entry<T> {
    #[inline]
    pub(crate) fn new(ticket: Ticket, task: T) -> Self {
        let (number, task) = (ticket.number, Some(task));
        Entry { number, task }
    }

    pub(crate) fn is_live(&self) -> bool {
        self.task.is_some()
    }
}

/// Pops a task that the counts say is there, and the tombstones before it.
#[inline]
pub(crate) fn pop_task<T>(buffer: &mut VecDeque<Entry<T>>) -> T {
    loop {
        if let Some(task) = pop(buffer).task {
            return task;
        }
    }
}

impl<T> Ranked<T> {
    pub(crate) fn new() -> Self {
        Ranked(BTreeMap::new())
    }

    pub(crate) fn count(&self, place: Place) -> usize {
        let tickets = self.0.keys();
        tickets.filter(|ticket| ticket.place() == place).count()
    }

    #[inline]
    pub(crate) fn put(&mut self, buffers: &mut Entries<T>, ticket: Ticket, task: T) {
        if ticket.place() == Place::Intake {
            buffers.intake.push_back(Entry::new(ticket, task));
        } else {
            self.0.insert(ticket, task);
        }
    }

    /// The task that a take from `place` was granted.
    #[inline]
    pub(crate) fn take(&mut self, buffers: &mut Entries<T>, place: Place) -> T {
        match place {
            Place::Urgent | Place::Deferred => {
                let first = self.0.pop_first();
                first.expect("a counted task is in the store").1
            }
            Place::Outlet => pop_task(buffers.outlet),
            Place::Intake => {
                // Tombstones left in the outlet would otherwise go round for ever.
                buffers.outlet.clear();
                pop_task(buffers.front(place))
            }
        }
    }

    /// Removes a task if it is still queued, in amortised logarithmic time.
    pub(crate) fn remove(
        &mut self,
        buffers: &mut Entries<T>,
        queued: &Queued<u64>,
        ticket: Ticket,
    ) -> Option<(Place, T)> {
        if ticket.place() != Place::Intake {
            return Some((ticket.place(), self.0.remove(&ticket)?));
        }
        let (place, live) = match buffers.intake.front() {
            Some(first) if first.number <= ticket.number => (Place::Intake, queued.intake),
            _ => (Place::Outlet, queued.outlet),
        };
        let buffer = buffers.at(place);
        let position = buffer.binary_search_by_key(&ticket.number, |entry| entry.number);
        let task = buffer[position.ok()?].task.take()?;
        // No tombstone stays at the front, where each eviction would have to pass it.
        while buffer.front().is_some_and(|entry| !entry.is_live()) {
            buffer.pop_front();
        }
        if buffer.len() as u64 > 2 * live {
            buffer.retain(Entry::is_live);
        }
        release_spare(buffer);
        Some((place, task))
    }

    /// The oldest task of the lowest priority.
    pub(crate) fn least(&self, buffers: &Entries<T>) -> Option<Ticket> {
        let ranked = self.0.last_key_value().and_then(|(last, _)| {
            let mut lowest = self.0.range(Ticket::new(last.priority(), 0)..);
            lowest.next().map(|(&ticket, _)| ticket)
        });
        let mut entries = buffers.outlet.iter().chain(buffers.intake.iter());
        let oldest = entries.find(|entry| entry.is_live());
        ranked.max(oldest.map(|entry| Ticket::new(0, entry.number)))
    }

    /// Empties the store, in the order the tasks would have started.
    pub(crate) fn take_all(&mut self, buffers: &mut Entries<T>) -> Vec<T> {
        let deferred = self.0.split_off(&Ticket::new(0, 0));
        let urgent = mem::take(&mut self.0).into_values();
        let plain = buffers.take_all().filter_map(|entry| entry.task);
        urgent.chain(plain).chain(deferred.into_values()).collect()
    }
}
