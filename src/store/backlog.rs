//! A pool's tasks: priorities, and removal from the middle.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, VecDeque};
use std::hint::black_box;
use std::mem;

use super::memory::{before_pop, release_spare};
use super::{Buffers, COUNTED, push};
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

    /// Where the task is put.
    #[inline]
    pub(crate) fn place(self) -> Place {
        match self.priority.0.cmp(&0) {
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

#[inline]
fn touch<T>(entries: &mut [Entry<T>], index: usize) {
    entries[index].number = black_box(entries[index].number);
}

/// Pops a task that the counts say is there, and the tombstones before it.
#[inline]
pub(crate) fn pop_task<T>(buffer: &mut VecDeque<Entry<T>>) -> T {
    loop {
        before_pop(buffer, 1, touch);
        if let Some(task) = buffer.pop_front().expect(COUNTED).task {
            return task;
        }
    }
}

/// Leaves a tombstone in the place of a task, and sweeps once those outnumber the `live` tasks.
fn bury<T>(buffer: &mut VecDeque<Entry<T>>, live: u64, ticket: Ticket) -> Option<T> {
    // Numbers are mostly consecutive, and then no search is needed.
    let guess = ticket.number.checked_sub(buffer.front()?.number)? as usize;
    let position = match buffer.get(guess) {
        Some(entry) if entry.number == ticket.number => guess,
        _ => (buffer.binary_search_by_key(&ticket.number, |entry| entry.number)).ok()?,
    };
    let task = buffer[position].task.take()?;
    if buffer.len() as u64 > 2 * live {
        buffer.retain(Entry::is_live);
        release_spare(buffer);
    }
    Some(task)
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
            push(buffers.intake, || Entry::new(ticket, task));
        } else {
            self.0.insert(ticket, task);
        }
    }

    /// The task that a take from `place` was granted.
    #[inline]
    pub(crate) fn take(&mut self, buffers: &mut Entries<T>, place: Place) -> T {
        match place {
            Place::Outlet | Place::Intake => pop_task(buffers.front_with(place, touch)),
            Place::Urgent | Place::Deferred => self.0.pop_first().expect(COUNTED).1,
        }
    }

    /// The lowest priority that is queued, given the place of its tasks.
    pub(crate) fn lowest_priority(&self, place: Place) -> i32 {
        match place {
            Place::Outlet | Place::Intake => 0,
            Place::Urgent | Place::Deferred => self.0.last_key_value().expect(COUNTED).0.priority.0,
        }
    }

    /// Takes the oldest task of the lowest priority, given its place.
    pub(crate) fn evict(&mut self, buffers: &mut Entries<T>, place: Place) -> T {
        match self.lowest_priority(place) {
            0 => self.take(buffers, place),
            lowest => {
                let oldest = self.0.range(Ticket::new(lowest, 0)..).next();
                let ticket = *oldest.expect(COUNTED).0;
                self.0.remove(&ticket).expect(COUNTED)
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
        if (buffers.intake.first()).is_none_or(|first| ticket.number < first.number) {
            return Some((Place::Outlet, bury(buffers.outlet, queued.outlet, ticket)?));
        }
        let mut intake = VecDeque::from(mem::take(buffers.intake));
        let task = bury(&mut intake, queued.intake, ticket);
        *buffers.intake = intake.into();
        Some((Place::Intake, task?))
    }

    /// Empties the store, in the order the tasks would have started.
    pub(crate) fn take_all(&mut self, buffers: &mut Entries<T>) -> Vec<T> {
        let deferred = self.0.split_off(&Ticket::new(0, 0));
        let urgent = mem::take(&mut self.0).into_values();
        let plain = buffers.take_all().filter_map(|entry| entry.task);
        urgent.chain(plain).chain(deferred.into_values()).collect()
    }
}
