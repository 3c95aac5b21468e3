//! A pool's tasks. The store carries out what the kernel has granted.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use smallbox::{SmallBox, space::S8};

use super::Accepted;
use super::backlog::{self, Entry, Tombstones};
use super::roster::Roster;
use super::slot::Slot;
use super::stats::Tally;
use crate::buffer::{self, COUNTED};
use crate::job::{Cancelled, RunResult, Ticket};
use crate::kernel::{Backend, Contents, Extra, Place, Queued, Store};

/// What a pool keeps under the intake lock, besides the counts and the buffer.
pub(super) struct PoolState<R, B: Backend> {
    /// The tasks whose priority is not 0. A large one is on the heap, since a map moves its values.
    ranked: BTreeMap<Ticket, SmallBox<Accepted<R>, S8>>,
    /// Those in the intake.
    tombstones: Tombstones,
    /// When each queued task was queued, by its number. `None` unless the pool times its tasks.
    queued_at: Option<BTreeMap<u64, Duration>>,
    /// One for each worker, by its index.
    pub(super) slots: BTreeMap<u64, Arc<Slot<B>>>,
    pub(super) roster: Roster<B>,
    /// How many relief threads are alive.
    pub(super) reliefs: u64,
    pub(super) tally: Tally,
}

impl<R, B: Backend> PoolState<R, B> {
    pub(super) fn new(times_tasks: bool) -> Self {
        PoolState {
            queued_at: times_tasks.then(BTreeMap::new),
            ranked: BTreeMap::new(),
            tombstones: Tombstones::default(),
            slots: BTreeMap::new(),
            roster: Roster::new(),
            reliefs: 0,
            tally: Tally::default(),
        }
    }
}

impl<R, B: Backend> Extra for PoolState<R, B> {
    type Item = Entry<Accepted<R>>;
    type Outlet = Tombstones;

    fn census<H>(contents: &Contents<Self, H>) -> (Queued<u64>, u64) {
        let mut stored = Queued::default();
        for ticket in contents.extra.ranked.keys() {
            *stored.at(Ticket::place(ticket.priority())) += 1;
        }
        stored.outlet = contents.outlet.iter().filter(|e| e.is_live()).count() as u64;
        stored.intake = contents.intake.iter().filter(|e| e.is_live()).count() as u64;
        (stored, 0)
    }
}

/// Builds a request once it will not be handed back, with its ticket if it is entering the queue.
pub(super) type Build<'a, R> = &'a mut dyn FnMut(Option<Ticket>) -> Accepted<R>;

/// What a caller brings to a round, and takes away.
pub(super) struct Hand<'a, R, B: Backend> {
    pub(super) brings: Brings<'a, R, B>,
    /// The tasks that left the queue, in order.
    pub(super) taken: Vec<Accepted<R>>,
    /// When the last of those was queued, if the pool times its tasks.
    pub(super) queued_at: Option<Duration>,
}

pub(super) enum Brings<'a, R, B: Backend> {
    Nothing,
    /// A new task, and its priority.
    Task(Build<'a, R>, i32),
    /// A worker's slot, and how its last task ended.
    Worker(&'a Slot<B>, RunResult),
    /// The name of a task to remove.
    Ticket(Ticket),
    /// A place for the lowest number that a queued task of priority 0 has. Nothing is removed.
    Oldest(&'a mut Option<u64>),
    /// A task to cancel, and then remove.
    Cancel(&'a mut dyn FnMut() -> Option<Cancelled>),
}

impl<'a, R, B: Backend> Hand<'a, R, B> {
    #[inline]
    pub(super) fn new(brings: Brings<'a, R, B>) -> Self {
        Hand {
            brings,
            taken: Vec::new(),
            queued_at: None,
        }
    }

    pub(super) fn empty() -> Self {
        Hand::new(Brings::Nothing)
    }

    /// Builds the new task. It is given the number if the task is entering the queue.
    fn build(&mut self, number: Option<u64>) -> Accepted<R> {
        let Brings::Task(build, priority) = &mut self.brings else {
            unreachable!("a submitter brings a task")
        };
        build(number.map(|number| Ticket::new(*priority, number)))
    }

    /// Builds the new task, which the pool has declined, and holds it.
    pub(super) fn keep_unqueued(&mut self) {
        let task = self.build(None);
        self.taken.push(task);
    }

    /// The one task that it holds.
    #[inline]
    pub(super) fn take(&mut self) -> Accepted<R> {
        self.taken.pop().expect("the hand holds a task")
    }

    fn priority(&self) -> i32 {
        match self.brings {
            Brings::Task(_, priority) => priority,
            _ => unreachable!("a submitter brings a task"),
        }
    }
}

type PoolContents<'a, 'h, R, B> = Contents<'a, PoolState<R, B>, Hand<'h, R, B>>;

impl<R, B: Backend> PoolContents<'_, '_, R, B> {
    /// The tickets of the queued tasks from `first` on, in the order that they will start. `first`
    /// has the number 0.
    fn tickets_from(&self, first: Ticket) -> impl DoubleEndedIterator<Item = Ticket> {
        let (ranked, plain) = (&self.extra.ranked, Ticket::new(0, 0));
        let has_plain = first <= plain;
        let entries = has_plain.then(|| self.outlet.iter().chain(self.intake.iter()));
        let live = entries.into_iter().flatten().filter(|e| e.is_live());
        let urgent = ranked.range(first.min(plain)..plain).map(|(&key, _)| key);
        let deferred = ranked.range(first.max(plain)..).map(|(&key, _)| key);
        urgent
            .chain(live.map(|entry| Ticket::new(0, entry.number)))
            .chain(deferred)
    }

    /// Moves a task to the hand if it is queued, and says where it was.
    fn remove_ticket(&mut self, ticket: Ticket) -> Option<Place> {
        let mut place = Ticket::place(ticket.priority());
        let task = if place != Place::Intake {
            self.extra.ranked.remove(&ticket).map(SmallBox::into_inner)
        } else if self.intake.first().is_none_or(|e| ticket.number < e.number) {
            place = Place::Outlet;
            backlog::remove(self.outlet, self.outlet_extra, ticket.number)
        } else {
            let mut intake = VecDeque::from(mem::take(self.intake));
            let task = backlog::remove(&mut intake, &mut self.extra.tombstones, ticket.number);
            *self.intake = intake.into();
            task
        };
        self.hand.taken.push(task?);
        self.note_taken(ticket.number);
        Some(place)
    }

    #[inline]
    fn note_taken(&mut self, number: u64) {
        if let Some(queued_at) = &mut self.extra.queued_at {
            self.hand.queued_at = queued_at.remove(&number);
        }
    }
}

impl<R, B: Backend> Store<u64> for PoolContents<'_, '_, R, B> {
    fn push(&mut self, place: Place, _one: u64, number: u64) {
        if let Some(queued_at) = &mut self.extra.queued_at {
            queued_at.insert(number, B::now());
        }
        let priority = self.hand.priority();
        let mut build = || self.hand.build(Some(number));
        if place == Place::Intake {
            buffer::push(self.intake, || Entry::new(number, build()));
        } else {
            let ticket = Ticket::new(priority, number);
            self.extra.ranked.insert(ticket, SmallBox::new(build()));
        }
    }

    #[inline]
    fn pop(&mut self, place: Place, count: u64) {
        for _ in 0..count {
            let (number, task) = if place == Place::Outlet {
                backlog::pop(self.outlet, self.outlet_extra)
            } else {
                let (ticket, task) = self.extra.ranked.pop_first().expect(COUNTED);
                (ticket.number, task.into_inner())
            };
            if let Brings::Worker(slot, _) = self.hand.brings {
                slot.hold(number);
            }
            self.hand.taken.push(task);
            self.note_taken(number);
        }
    }

    #[inline]
    fn swap(&mut self) {
        self.swap_buffers();
        mem::swap(self.outlet_extra, &mut self.extra.tombstones);
        backlog::fetch(self.outlet);
    }

    fn post_offer(&mut self, _: u64) {
        unreachable!("nobody offers to a pool")
    }

    fn withdraw_offer(&mut self, _: u64) -> bool {
        unreachable!("nobody offers to a pool")
    }

    fn take_offers(&mut self, _: u64) -> u64 {
        unreachable!("nobody offers to a pool")
    }

    fn remove(&mut self) -> Option<Place> {
        let cancel = match &mut self.hand.brings {
            &mut Brings::Ticket(ticket) => return self.remove_ticket(ticket),
            Brings::Cancel(cancel) => cancel,
            Brings::Oldest(number) => {
                let mut entries = self.outlet.iter().chain(self.intake.iter());
                **number = entries.find(|e| e.is_live()).map(|entry| entry.number);
                return None;
            }
            _ => unreachable!("a remover names a task"),
        };
        let Cancelled(ticket) = cancel()?;
        self.extra.tally.cancelled += 1;
        let ticket = ticket?;
        let place = self.remove_ticket(ticket);
        if place.is_none() {
            // A worker may have taken its job, and not yet found it cancelled.
            let mut slots = self.extra.slots.values();
            let holder = slots.find(|slot| slot.holds(ticket.number));
            holder.inspect(|slot| slot.resolve());
        }
        place
    }

    fn evict(&mut self, spared: u64) -> Option<Place> {
        backlog::trim_front(self.outlet, self.outlet_extra);
        let all = || self.tickets_from(Ticket::new(i32::MAX, 0));
        let (first_unspared, last) = (all().nth(spared as usize)?, all().next_back()?);
        if self.hand.priority() < last.priority() {
            return None;
        }
        let oldest_of_lowest = self.tickets_from(Ticket::new(last.priority(), 0)).next()?;
        self.remove_ticket(oldest_of_lowest.max(first_unspared))
    }

    #[inline]
    fn finish(&mut self) {
        if let Brings::Worker(slot, result) = self.hand.brings {
            slot.clear();
            self.extra.tally.note_worker_run(result);
        }
    }

    fn resolved(&mut self) -> u64 {
        let slots = self.extra.slots.values();
        slots.filter(|slot| slot.is_resolved()).count() as u64
    }
}
